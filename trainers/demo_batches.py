"""Minibatches of demonstrations, in the form that the policy network takes."""

from collections.abc import Iterator

import numpy as np

from mlagents_wrapper.brain import BrainParameters
from mlagents_wrapper.errors import UserError
from trainers.buffer import Buffer
from trainers.observations import Column, action_column, require_fit


class DemoBatches:
    """An entry of the buffer is one step, or one sequence. A sequence starts with a blank memory."""

    def __init__(self, buffer: Buffer, brain: BrainParameters, layout: dict[str, Column]) -> None:
        self._fields = fields = buffer.update_buffer
        self.entries = fields.length()
        if not self.entries:
            raise UserError("There are no demonstrations to learn from: the Buffer is empty.")
        self._memory = layout.get("memory")
        self._columns = {key: column for key, column in layout.items() if key != "memory"}
        self._columns["actions"] = action_column(brain)
        if len(fields.get("action_mask", ())):
            self._columns["action_mask"] = Column((sum(brain.vector_action_space_size),), bool)
        self._axes = len(fields["actions"].shape) - 1
        self._length = fields["actions"].shape[1] if self._axes > 1 else 1
        for key, column in self._columns.items():
            require_fit(key, fields[key].shape[self._axes :], fields[key].dtype, column, "demonstration")

    def entries_for(self, batch_size: int) -> int:
        return max(batch_size // self._length, 1)

    def take(self, entries: np.ndarray) -> dict[str, np.ndarray]:
        batch = {
            key: self._fields[key]
            .take(entries)
            .reshape(len(entries) * self._length, *shape)
            .astype(dtype, copy=False)
            for key, (shape, dtype) in self._columns.items()
        }
        padded = self._axes > 1 and len(self._fields.get("masks", ()))
        batch["masks"] = (
            self._fields["masks"].take(entries).ravel()
            if padded
            else np.ones(len(batch["actions"]), np.float32)
        )
        if self._memory:
            batch["memory"] = np.zeros((len(entries), *self._memory.shape), np.float32)
        return batch

    def split(self, held_out_share: float, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """Entries to train on, and those of whole episodes held out. One episode alone is all trained on."""
        ended = self._fields["done"][:].reshape(self.entries, -1)[:, -1].astype(bool)
        episodes = np.cumsum(ended, dtype=np.int32) - ended
        count = episodes[-1] + 1
        held = min(max(round(held_out_share * count), int(held_out_share > 0)), count - 1)
        is_held = np.isin(episodes, rng.choice(count, held, replace=False))
        return np.flatnonzero(~is_held), np.flatnonzero(is_held)

    def shuffled(
        self, entries: np.ndarray, batch_size: int, rng: np.random.Generator
    ) -> Iterator[dict[str, np.ndarray]]:
        """Full batches without end, in a new order for each pass."""
        size = min(self.entries_for(batch_size), len(entries))
        while True:
            order = rng.permutation(entries)
            for start in range(0, len(order) - size + 1, size):
                yield self.take(order[start : start + size])
