"""The agent interface of the 2020 and 2021 competition kits."""

from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

import trainers
from mlagents_wrapper.support.errors import UserError
from mlagents_wrapper.wrapper import MineRLToMLAgentWrapper

if TYPE_CHECKING:
    from trainers.policy import Policy


class MineRLAgent:
    """Several threads may play on one agent at once, each with its own env."""

    def __init__(self, train_dir: str | Path = "train") -> None:
        self._train_dir = train_dir
        self._policy: Policy | None = None
        self._episode_numbers = count()

    def load_agent(self) -> None:
        self._policy = trainers.Policy.load(self._train_dir)

    def run_agent_on_episode(self, single_episode_env: Any) -> float:
        """Play to the end and return the score. The kit ends an episode by raising; that passes through."""
        if self._policy is None:
            raise UserError("Call load_agent() before run_agent_on_episode().")
        number = next(self._episode_numbers)
        brain = self._policy.brain
        rng = np.random.default_rng(number)
        env = MineRLToMLAgentWrapper(
            single_episode_env, brain.wrapper_settings, env_id=brain.brain_name, agent_id=number
        )
        info = env.reset()
        while not info.local_done[0]:
            info = env.step(self._policy.get_action(info, rng).action)
        return env.episode.score
