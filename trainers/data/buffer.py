"""ML-Agents' Buffer, backed by arrays."""

from collections.abc import Hashable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from mlagents_wrapper.brain import BrainInfo
from trainers.data.fields import ArrayField, BufferException, Field


class Source(NamedTuple):
    """The MineRL stream behind an episode."""

    name: str
    env_id: str
    ticks: int
    is_extra: bool = False


class AgentBuffer(dict[str, Field]):
    """Named fields, each made on first use."""

    last_brain_info: BrainInfo | None = None
    sources: Sequence[Source] = ()
    """By `episode` number, if the rows are of MineRL streams."""
    ticks_and_offsets: Field | None = None
    """Each demonstrated step's tick (without `sources`, its number) and offset. Aligned with `actions`."""
    gained: Field | None = None
    """For streams, which of the inventory's counts rose during each step. Aligned with `actions` too."""

    def __missing__(self, key: str) -> Field:
        self[key] = ArrayField()
        return self[key]

    def reset_agent(self) -> None:
        for key, field in self.items():
            if isinstance(field, ArrayField):
                field.reset_field()
            else:
                self[key] = ArrayField()
        self.last_brain_info = None
        self.sources = ()
        self.ticks_and_offsets = None
        self.gained = None

    def length(self, key_list: Iterable[str] | None = None) -> int:
        """The number of rows, which the fields must agree on."""
        keys = self.field_names(key_list)
        lengths = {key: len(self.get(key, ())) for key in keys}
        if len(set(lengths.values())) > 1:
            raise BufferException(f"The fields have unequal lengths: {lengths}.")
        return lengths[keys[0]] if keys else 0

    def take(self, rows: np.ndarray, key_list: Iterable[str] | None = None) -> dict[str, np.ndarray]:
        return {key: self[key].take(rows) for key in self.field_names(key_list)}

    def make_mini_batch(self, start: int, end: int) -> dict[str, np.ndarray]:
        if not 0 <= start <= end <= self.length():
            raise BufferException(f"Asked for rows {start} to {end}; the buffer holds {self.length()}.")
        return self.take(np.arange(start, end))

    def sample_mini_batch(
        self, batch_size: int, rng: np.random.Generator | None = None
    ) -> dict[str, np.ndarray]:
        """Distinct random entries; each is a whole sequence if the buffer holds sequences."""
        if batch_size > self.length():
            raise BufferException(f"Asked for {batch_size} rows; the buffer holds {self.length()}.")
        return self.take(np.random.default_rng(rng).choice(self.length(), batch_size, replace=False))

    def shuffle(self, key_list: Iterable[str] | None = None, rng: np.random.Generator | None = None) -> None:
        keys = self.field_names(key_list)
        self.select(np.random.default_rng(rng).permutation(self.length(keys)), keys)

    def select(self, rows: np.ndarray, key_list: Iterable[str] | None = None) -> None:
        """Keeps just these rows, in this order."""
        keys = self.field_names(key_list)
        if "actions" in keys:
            self.ticks_and_offsets = self._select_aligned(self.ticks_and_offsets, rows)
            self.gained = self._select_aligned(self.gained, rows)
        self.update({key: self[key].select(rows) for key in keys})

    def _select_aligned(self, field: Field | None, rows: np.ndarray) -> Field | None:
        """None if `actions` was changed by hand, so that the field no longer lines up with it."""
        if field is None or len(field) != len(self["actions"]):
            return None
        return field.select(rows)

    def field_names(self, key_list: Iterable[str] | None) -> list[str]:
        """Merely looking at a field makes it, so by default the empty ones are left out."""
        return [key for key, field in self.items() if len(field)] if key_list is None else list(key_list)


class Buffer(dict[Hashable, AgentBuffer]):
    """Each agent's unfinished experience, and the `update_buffer` that training reads."""

    def __init__(self) -> None:
        super().__init__()
        self.update_buffer = AgentBuffer()

    def __missing__(self, agent_id: Hashable) -> AgentBuffer:
        self[agent_id] = AgentBuffer()
        return self[agent_id]

    def append_update_buffer(
        self,
        agent_id: Hashable,
        key_list: Iterable[str] | None = None,
        batch_size: int | None = None,
        training_length: int | None = None,
    ) -> None:
        agent = self[agent_id]
        keys = agent.field_names(key_list)
        agent.length(keys)  # raises if they differ
        batches: dict[str, Any] = {key: agent[key].get_batch(batch_size, training_length) for key in keys}
        for key, rows in batches.items():
            self.update_buffer[key].extend(rows)

    def shuffle(self, key_list: Iterable[str] | None = None, rng: np.random.Generator | None = None) -> None:
        self.update_buffer.shuffle(key_list, rng)

    def sample_mini_batch(
        self, batch_size: int, rng: np.random.Generator | None = None
    ) -> dict[str, np.ndarray]:
        return self.update_buffer.sample_mini_batch(batch_size, rng)

    def reset_local_buffers(self) -> None:
        for agent in self.values():
            agent.reset_agent()

    def reset_update_buffer(self) -> None:
        self.update_buffer.reset_agent()

    def truncate_update_buffer(self, max_length: int) -> None:
        """Keeps the newest `max_length` entries."""
        update = self.update_buffer
        update.select(np.arange(max(update.length() - max_length, 0), update.length()))
