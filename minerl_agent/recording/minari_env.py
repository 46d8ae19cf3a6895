"""The env that Minari's `recover_environment()` makes. Datasets name this module, so it must not move."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium.envs.registration import EnvSpec

import minerl_sim
from mlagents_wrapper.brain import BrainInfo, rows_of
from mlagents_wrapper.envs.action_spaces import to_row
from mlagents_wrapper.envs.gymnasium_adapter import GymnasiumWrapper
from mlagents_wrapper.envs.making import make
from mlagents_wrapper.formats.minari_dataset import action_space, observation_space, observations_of
from mlagents_wrapper.settings import WrapperSettings
from mlagents_wrapper.tasks import is_minerl
from mlagents_wrapper.wrapper import MineRLToMLAgentWrapper


class RecordedEnv(gymnasium.Env):
    """An env as a policy saw it, in the dataset's spaces. One step is one decision."""

    metadata = {"render_modes": ["human", "rgb_array"]}  # noqa: RUF012

    def __init__(self, env_id: str, wrapper: dict[str, Any], render_mode: str | None = None) -> None:
        self._adapter = _adapter(env_id, WrapperSettings.parse(wrapper), render_mode)
        self._brain = self._adapter.brain_parameters
        self.observation_space = observation_space(self._brain)
        self.action_space = action_space(self._brain)
        self.metadata = self._adapter.env.metadata
        self.render_mode = render_mode

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        first = self._adapter.reset(seed)
        return observations_of(first, self._brain, 0), _info(first)

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        step = self._adapter.step(to_row(self.action_space, action))
        truncated = bool(step.max_reached[0])
        terminated = bool(step.local_done[0]) and not truncated
        observation = observations_of(step, self._brain, 0)
        return observation, float(step.rewards[0]), terminated, truncated, _info(step)

    def render(self) -> Any:
        return self._adapter.env.render()

    def close(self) -> None:
        self._adapter.close()


def _adapter(env_id: str, wrapper: WrapperSettings, render_mode: str | None = None) -> Any:
    if is_minerl(env_id):
        return MineRLToMLAgentWrapper(minerl_sim.make(env_id, render_mode), wrapper, env_id=env_id)
    options = {"render_mode": render_mode} if render_mode else {}
    return GymnasiumWrapper(make(env_id, wrapper, **options), wrapper, env_id=env_id)


def _info(step: BrainInfo) -> dict[str, Any]:
    if step.action_masks is None:
        return {}
    return {"action_mask": step.action_masks[0].astype(np.int8)}


def recorded_spec(env_id: str, wrapper: WrapperSettings) -> EnvSpec:
    arguments = {"env_id": env_id, "wrapper": wrapper.model_dump(mode="json")}
    return EnvSpec("minerl_mlagents/Recorded-v0", f"{__name__}:{RecordedEnv.__name__}", kwargs=arguments)


def replays(env_id: str, wrapper: WrapperSettings, seed: int, episode: BrainInfo) -> bool:
    """Whether a new env, given the seed and the episode's actions, gives its observations and rewards.

    A burn-in prevents that. So do the teacher's ticks, and an env that remembers earlier episodes.
    """
    env = _adapter(env_id, wrapper)
    try:
        for row, action in enumerate(episode.previous_vector_actions):
            step = env.step(action) if row else env.reset(seed)
            if not _is_same(step, rows_of(episode, slice(row, row + 1))):
                return False
        return True
    finally:
        env.close()


def _is_same(step: BrainInfo, stored: BrainInfo) -> bool:
    return (
        all(map(np.array_equal, step.visual_observations, stored.visual_observations))
        and np.array_equal(step.vector_observations, stored.vector_observations)
        and np.array_equal(step.rewards, stored.rewards)
    )
