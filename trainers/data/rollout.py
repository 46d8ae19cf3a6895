"""Gathers each agent's steps into trajectories for an on-policy update."""

from collections.abc import Hashable, Iterable, Iterator, Mapping
from itertools import pairwise

import numpy as np

from mlagents_wrapper.brain import BrainInfo
from trainers.data.buffer import AgentBuffer, Buffer
from trainers.data.fields import PADDING, ArrayField, sequence_indices
from trainers.data.outcomes import NEXT

INFERENCE_BATCH = 512


def transitions(current: BrainInfo, following: BrainInfo) -> Iterator[tuple[Hashable, int, int]]:
    """Each agent that acted, with its row in both. A step that starts an episode is no transition."""
    rows = {agent: row for row, agent in enumerate(current.agents) if not current.local_done[row]}
    starts = following.episode_start
    for row, agent in enumerate(following.agents):
        if agent in rows and (starts is None or not starts[row]):
            yield agent, rows[agent], row


def split(rows: np.ndarray, steps: int) -> list[np.ndarray]:
    """Rows, or sequences of them, in near-equal parts, so that no gradient step rests on a few leftovers."""
    parts = max(rows.size // steps, 1)
    return np.array_split(rows, min(parts, len(rows)))


class Rollout:
    """Closed trajectories lie end to end in the update buffer, one row a step.

    `ends` has a row for each: the observation after its last step, whether it `ends_episode`, and whether
    that state was `terminal`.
    """

    def __init__(self) -> None:
        self.buffer = Buffer()
        self.ends = AgentBuffer()
        self.steps = 0
        self.first_step = 0
        """The trainer's step when it began."""
        self._following: dict[Hashable, tuple[Mapping[str, np.ndarray], int]] = {}

    def __getitem__(self, key: str) -> np.ndarray:
        """A copy of a field, with a row for each step."""
        if key not in self.buffer.update_buffer:
            raise KeyError(f"The rollout has no {key!r}, only {', '.join(self.buffer.update_buffer)}.")
        return self.buffer.update_buffer[key][:]

    def __setitem__(self, key: str, values: np.ndarray) -> None:
        self.buffer.update_buffer[key] = ArrayField(np.asarray(values, np.float32))

    @property
    def is_last(self) -> np.ndarray:
        """Whether each step is the last of its trajectory."""
        return np.isin(np.arange(self.steps), self.ends["stop"][:] - 1)

    @property
    def is_terminal(self) -> np.ndarray:
        """Whether each step led to a terminal state. Other last steps were truncated."""
        last_rows = self.ends["stop"][:] - 1
        return np.isin(np.arange(self.steps), last_rows[self.ends["terminal"][:]])

    def add(
        self,
        agent: Hashable,
        step: Mapping[str, np.ndarray],
        row: int,
        following: Mapping[str, np.ndarray],
        next_row: int,
    ) -> None:
        fields = self.buffer[agent]
        for key, values in step.items():
            fields[key].extend(values[row : row + 1])
        self._following[agent] = following, next_row
        self.steps += 1

    def open_length(self, agent: Hashable) -> int:
        return len(self.buffer[agent]["actions"])

    def close(self, agent: Hashable, terminal: bool = False, ends_episode: bool = False) -> None:
        if agent not in self._following:
            return
        self.buffer.append_update_buffer(agent)
        self.buffer[agent].reset_agent()
        observation, row = self._following.pop(agent)
        for key, values in observation.items():
            self.ends[key].append(values[row])
        self.ends["terminal"].append(terminal)
        self.ends["ends_episode"].append(ends_episode)
        self.ends["stop"].append(len(self.buffer.update_buffer["actions"]))

    def close_all(self) -> None:
        for agent in list(self._following):
            self.close(agent)

    def clear(self) -> None:
        self.buffer.reset_update_buffer()
        self.ends.reset_agent()
        self.steps = 0

    def sequences(self, length: int) -> np.ndarray:
        """(n, length) row indices. No sequence joins two trajectories."""
        stops = [0, *self.ends["stop"][:].tolist()]
        return np.concatenate([sequence_indices(*span, length) for span in pairwise(stops)])

    def following(self, rows: np.ndarray, keys: Iterable[str]) -> dict[str, np.ndarray]:
        """The observations after these steps."""
        stops = self.ends["stop"][:]
        trajectories = np.searchsorted(stops, rows, side="right")
        is_last = stops[trajectories] == rows + 1
        batch = self.buffer.update_buffer.take(np.where(is_last, rows, rows + 1), keys)
        for key, values in batch.items():
            values[is_last] = self.ends[key].take(trajectories[is_last])
        return batch

    def batch(self, sequences: np.ndarray, keys: Iterable[str]) -> dict[str, np.ndarray]:
        """Each sequence starts from the memory that its agent had at its first real step."""
        fields = self.buffer.update_buffer
        rows = sequences.ravel()
        first_rows = sequences[np.arange(len(sequences)), (sequences != PADDING).argmax(axis=1)]
        batch = {}
        for key in keys:
            if key.startswith(NEXT) and key not in fields:
                (batch[key],) = self.following(rows, [key.removeprefix(NEXT)]).values()
            else:
                batch[key] = fields[key].take(first_rows if key == "memory" else rows)
        return batch | {"masks": (rows != PADDING).astype(np.float32)}
