"""A replay buffer of whole episodes."""

from collections import defaultdict, deque
from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from trainers.data.buffer import Buffer
from trainers.data.fields import ArrayField
from trainers.data.from_episodes import episode_buffer


@dataclass
class ReplayedEpisode:
    agent: Hashable
    fields: dict[str, ArrayField]
    file: Path | None = None
    is_saved: bool = False


class EpisodeReplay:
    """Holds at most `capacity` steps, by dropping the episodes that began first. Unfinished ones count."""

    def __init__(self, capacity: int) -> None:
        self._capacity = capacity
        self._steps = 0
        self.episodes: deque[ReplayedEpisode] = deque()
        self._open: dict[Hashable, ReplayedEpisode] = {}

    def __len__(self) -> int:
        return self._steps

    def add(self, agent: Hashable, steps: Mapping[str, np.ndarray]) -> None:
        """Append rows to the agent's episode, which goes on until `end`."""
        if agent not in self._open:
            self._open[agent] = ReplayedEpisode(agent, defaultdict(ArrayField))
            self.episodes.append(self._open[agent])
        self._open[agent].is_saved = False
        for key, rows in steps.items():
            self._open[agent].fields[key].extend(rows)
        self._steps += len(steps["actions"])
        while self._steps > self._capacity and len(self.episodes) > 1:
            oldest = self.episodes.popleft()
            self._steps -= len(oldest.fields["actions"])
            if self._is_open(oldest):
                self.end(oldest.agent)
        if self._steps > self._capacity:  # one episode fills it, and loses its oldest steps
            only = self.episodes[0].fields
            kept = np.arange(self._steps - self._capacity, self._steps)
            only.update({key: ArrayField(field.take(kept)) for key, field in only.items()})
            self._steps = self._capacity

    def _is_open(self, episode: ReplayedEpisode) -> bool:
        return self._open.get(episode.agent) is episode

    def end(self, agent: Hashable) -> None:
        self._open.pop(agent, None)

    def newest(self, count: int, finished: bool = False) -> list[dict[str, np.ndarray]]:
        """The fields of the `count` episodes that began last, newest first; if asked, only finished ones."""
        latest = [each for each in reversed(self.episodes) if not (finished and self._is_open(each))]
        return [{key: field[:] for key, field in each.fields.items()} for each in latest[:count]]

    def as_buffer(self, sequence_length: int) -> Buffer:
        """A view, which holds until the next `add`."""
        episodes = [{key: field.view() for key, field in each.fields.items()} for each in self.episodes]
        return episode_buffer(episodes, sequence_length)
