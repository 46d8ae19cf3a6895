"""Stands between a player and the embedded world, and notes every tick."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

import minerl_sim
from mlagents_wrapper.encoding.ticks import (
    Episode,
    actions_from_dicts,
    plain_ticks,
    read_compass,
    read_inventory,
)
from mlagents_wrapper.tasks import get_task


class TickLog:
    def __init__(self, env_id: str, draws: bool = True) -> None:
        self.world = minerl_sim.make(env_id)
        self.task = get_task(env_id)
        self.draws = draws

    def reset(self, seed: int) -> Any:
        self._observation, _ = self.world.reset(seed=seed)
        self.ended = False
        self.timed_out = False
        self.begin(lambda _: None)
        return self._observation

    def begin(self, on_frame: Callable[[np.ndarray], None]) -> None:
        """Forget what came before the present observation."""
        self._on_frame = on_frame
        self._actions: list[dict[str, Any]] = []
        self._inventories: list[list[int]] = []
        self._angles: list[float] = []
        self.rewards: list[float] = []
        self.hands: list[dict[str, Any]] = []
        self._note(changed=True)

    def step(self, action: dict[str, Any]) -> Any:
        step = self.world.step if self.draws else self.world.step_unseen
        result = step(action)
        self._observation, reward, terminated, truncated, _ = result
        self.ended = terminated or truncated
        self.timed_out = truncated and not terminated
        self._actions.append(action)
        self.rewards.append(reward)
        self._note(self.world.game["inventory_changed"])
        return result

    def _note(self, changed: bool) -> None:
        if changed:
            true = self.world.true_inventory()
            self._counts = read_inventory(true, self.task)
            self._held = true.get("equipped_items")
        self._inventories.append(self._counts)
        self._angles.append(read_compass(self._observation, self.task))
        if self._held:
            self.hands.append(self._held["mainhand"])
        self._on_frame(self._observation["pov"])

    @contextmanager
    def drawing_later(self) -> Iterator[Callable[[Episode], Iterator[np.ndarray]]]:
        """Begin, and draw nothing for now. Yields a function that replays the episode for its frames."""
        start = self.world.save_state()
        draws = self.draws

        def frames(episode: Episode) -> Iterator[np.ndarray]:
            yield self.world.restore_state(start)[0]["pov"]
            self.world.lift_time_limit()
            for tick in plain_ticks(episode.actions):
                yield self.world.step_ticks([tick]).pov

        self.begin(lambda _: None)
        self.draws = False
        try:
            yield frames
        finally:
            self.draws = draws

    def episode(self) -> Episode:
        actions = actions_from_dicts(self._actions)
        return Episode(actions, np.array(self.rewards), np.array(self._inventories), np.array(self._angles))
