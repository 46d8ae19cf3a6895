"""A replay buffer of whole episodes."""

from collections import defaultdict, deque
from collections.abc import Hashable, Mapping

import numpy as np

from trainers.data.buffer import Buffer
from trainers.data.fields import ArrayField
from trainers.data.from_episodes import episode_buffer


class EpisodeReplay:
    """Holds at most `capacity` steps, by dropping the episodes that began first. Unfinished ones count."""

    def __init__(self, capacity: int) -> None:
        self._capacity = capacity
        self._steps = 0
        self._episodes: deque[tuple[Hashable, dict[str, ArrayField]]] = deque()
        self._open: dict[Hashable, dict[str, ArrayField]] = {}

    def __len__(self) -> int:
        return self._steps

    def add(self, agent: Hashable, steps: Mapping[str, np.ndarray]) -> None:
        """Append rows to the agent's episode, which goes on until `end`."""
        if agent not in self._open:
            self._open[agent] = defaultdict(ArrayField)
            self._episodes.append((agent, self._open[agent]))
        for key, rows in steps.items():
            self._open[agent][key].extend(rows)
        self._steps += len(steps["actions"])
        while self._steps > self._capacity and len(self._episodes) > 1:
            owner, oldest = self._episodes.popleft()
            self._steps -= len(oldest["actions"])
            if self._open.get(owner) is oldest:
                self.end(owner)
        if self._steps > self._capacity:  # one episode fills it, and loses its oldest steps
            _, only = self._episodes[0]
            kept = np.arange(self._steps - self._capacity, self._steps)
            only.update({key: ArrayField(field.take(kept)) for key, field in only.items()})
            self._steps = self._capacity

    def end(self, agent: Hashable) -> None:
        self._open.pop(agent, None)

    def newest(self, count: int, finished: bool = False) -> list[dict[str, np.ndarray]]:
        """The fields of the `count` episodes that began last, newest first; if asked, only finished ones."""
        latest = []
        for agent, episode in reversed(self._episodes):
            is_open = self._open.get(agent) is episode
            if not (finished and is_open):
                latest.append(episode)
        return [{key: field[:] for key, field in episode.items()} for episode in latest[:count]]

    def as_buffer(self, sequence_length: int) -> Buffer:
        """A view, which holds until the next `add`."""
        episodes = [{key: field.view() for key, field in episode.items()} for _, episode in self._episodes]
        return episode_buffer(episodes, sequence_length)
