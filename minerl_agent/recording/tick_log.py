"""Stands between a player and the embedded world, and notes every tick."""

from collections.abc import Callable
from typing import Any

import numpy as np

import minerl_sim
from mlagents_wrapper.encoding.ticks import Episode, actions_from_dicts, read_compass, read_inventory
from mlagents_wrapper.tasks import get_task


class TickLog:
    def __init__(self, env_id: str, draws: bool = True) -> None:
        self.world, self.task = minerl_sim.make(env_id), get_task(env_id)
        self._step = self.world.step if draws else self.world.step_unseen

    def reset(self, seed: int) -> Any:
        self._observation, self.ended, self.timed_out = self.world.reset(seed=seed)[0], False, False
        self.begin(lambda _: None)
        return self._observation

    def begin(self, on_frame: Callable[[np.ndarray], None]) -> None:
        """Forget what came before the present observation."""
        self._on_frame = on_frame
        self._actions: list[dict[str, Any]] = []
        self._seen: list[tuple[list[int], float]] = []
        self.rewards: list[float] = []
        self.hands: list[dict[str, Any]] = []
        self._note()

    def step(self, action: dict[str, Any]) -> Any:
        self._observation, reward, terminated, truncated, _ = result = self._step(action)
        self.ended, self.timed_out = terminated or truncated, truncated and not terminated
        self._actions.append(action)
        self.rewards.append(reward)
        self._note()
        return result

    def _note(self) -> None:
        observation = self._observation | self.world.true_inventory()
        self._seen.append((read_inventory(observation, self.task), read_compass(observation, self.task)))
        if "equipped_items" in observation:
            self.hands.append(observation["equipped_items"]["mainhand"])
        self._on_frame(observation["pov"])

    def episode(self) -> Episode:
        inventories, angles = map(np.array, zip(*self._seen, strict=True))
        return Episode(actions_from_dicts(self._actions), np.array(self.rewards), inventories, angles)
