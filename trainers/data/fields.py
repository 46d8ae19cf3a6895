"""The columns of a Buffer: growable arrays, or read-only views that copy only the rows asked for."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from mlagents_wrapper.support.errors import UserError

PADDING = -1
"""The index of a row of zeros."""
_ROWS_WORTH_GROUPING = 16  # for each array; fewer are quicker to copy one by one


class BufferException(UserError):
    """A Buffer was asked for more than it holds, or given fields that do not fit together."""


def sequence_indices(start: int, stop: int, length: int) -> np.ndarray:
    """The rows from `start` to `stop` as (n, length); a short first sequence is padded in front."""
    padding = np.full((start - stop) % length, PADDING)
    return np.append(padding, np.arange(start, stop)).reshape(-1, length)


class Field(ABC):
    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def _gather(self, rows: np.ndarray) -> np.ndarray:
        """A copy of the given rows: a flat list, without padding."""

    def take(self, rows: np.ndarray) -> np.ndarray:
        """The rows at an index array of any shape."""
        flat = rows.ravel()
        values = self._gather(flat.clip(0))
        values[flat == PADDING] = 0
        return values.reshape(rows.shape + values.shape[1:])

    def select(self, rows: np.ndarray) -> "Field":
        """A field of the same kind that holds just these rows."""
        return ViewField(self, rows)

    @property
    def shape(self) -> tuple[int, ...]:
        return len(self), *self._gather(np.arange(0)).shape[1:]

    @property
    def dtype(self) -> np.dtype:
        return self._gather(np.arange(0)).dtype

    def __getitem__(self, key: Any) -> Any:
        if isinstance(key, tuple):
            first, *rest = key
            if np.isscalar(first):
                return self[first][tuple(rest)]
            return self[first][(slice(None), *rest)]
        if isinstance(key, int | np.integer | slice):
            rows = np.asarray(range(len(self))[key], int)  # a range does not list every row
        else:
            rows = np.arange(len(self))[key]
        return self.take(rows)[()]  # [()] turns an array with no axes into a number

    def __iter__(self) -> Iterator[Any]:
        return (self[row] for row in range(len(self)))

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.asarray(self[:], dtype)

    def get_batch(
        self, batch_size: int | None = None, training_length: int | None = 1, sequential: bool = True
    ) -> np.ndarray:
        """The last `batch_size` sequences, or all. Unless `sequential`, they overlap, one step apart."""
        length = training_length or 1
        if sequential:
            rows = sequence_indices(0, len(self), length)
        else:
            starts = np.arange(len(self) - length + 1)
            rows = starts[:, None] + np.arange(length)
        if batch_size is not None:
            if not 0 <= batch_size <= len(rows):
                raise BufferException(
                    f"Asked for {batch_size} sequences of {length}; the field holds {len(rows)}."
                )
            rows = rows[len(rows) - batch_size :]
        return self.take(rows if length > 1 else rows[:, 0])

    def extend(self, rows: ArrayLike) -> None:
        raise BufferException("This field is a read-only view. Copy it with np.array(field).")

    def append(self, row: ArrayLike) -> None:
        self.extend(np.asarray(row)[None])


class ArrayField(Field):
    def __init__(self, rows: ArrayLike = ()) -> None:
        self._storage = np.zeros(0)
        self._length = 0
        self.extend(rows)

    def __len__(self) -> int:
        return self._length

    def _gather(self, rows: np.ndarray) -> np.ndarray:
        return self.view()[rows]

    def view(self) -> np.ndarray:
        return self._storage[: self._length]

    def select(self, rows: np.ndarray) -> Field:
        return ArrayField(self.take(rows))

    def extend(self, rows: ArrayLike) -> None:
        rows = np.asarray(rows)
        if not len(rows):
            return
        storage = self._storage
        start = self._length
        stop = start + len(rows)
        if rows.shape[1:] != storage.shape[1:] and start:
            raise BufferException(
                f"Cannot add rows of shape {rows.shape[1:]} to rows of {storage.shape[1:]}."
            )
        dtype = rows.dtype
        if start and dtype != storage.dtype:
            dtype = np.result_type(storage, rows)
        if stop > len(storage) or dtype != storage.dtype or rows.shape[1:] != storage.shape[1:]:
            self._storage = np.empty((max(stop, 2 * start), *rows.shape[1:]), dtype)
            if start:
                self._storage[:start] = storage[:start]
        self._storage[start:stop] = rows
        self._length = stop

    def set(self, rows: ArrayLike) -> None:
        rows = np.array(rows)
        self.reset_field()
        self.extend(rows)

    def reset_field(self) -> None:
        """Empties it, and keeps the storage for the next rows."""
        self._length = 0


class ViewField(Field):
    """Another field's rows in a new order, or as sequences if `index` has two axes."""

    def __init__(self, source: Field, index: np.ndarray) -> None:
        self._source = source
        self._index = index

    def __len__(self) -> int:
        return len(self._index)

    def _gather(self, rows: np.ndarray) -> np.ndarray:
        return self._source.take(self._index[rows])

    def select(self, rows: np.ndarray) -> Field:
        return ViewField(self._source, self._index[rows])


class JoinedField(Field):
    """Arrays, usually memory-mapped, laid end to end."""

    def __init__(self, arrays: Sequence[np.ndarray]) -> None:
        self._arrays = arrays
        self._starts = np.cumsum([0, *map(len, arrays)])

    def __len__(self) -> int:
        return int(self._starts[-1])

    def _gather(self, rows: np.ndarray) -> np.ndarray:
        arrays = self._arrays
        parts = np.searchsorted(self._starts, rows, side="right") - 1
        rows_in_part = rows - self._starts[parts]
        values = np.empty((len(rows), *arrays[0].shape[1:]), arrays[0].dtype)
        if len(rows) > _ROWS_WORTH_GROUPING * len(arrays):
            order = np.argsort(parts, kind="stable")
            edges = np.searchsorted(parts[order], range(1, len(arrays)))
            for array, places in zip(arrays, np.split(order, edges), strict=True):
                values[places] = array[rows_in_part[places]]
        else:
            for place, (part, row) in enumerate(zip(parts.tolist(), rows_in_part.tolist(), strict=True)):
                values[place] = arrays[part][row]
        return values


class StackedField(Field):
    """Episodes' frames, laid end to end. A row has its frame and those before it as channels, oldest first.

    An episode's first frame stands in for those before it, as it does in live play.
    """

    def __init__(self, episodes: Sequence[np.ndarray], stack: int) -> None:
        self._frames = JoinedField(episodes)
        self._starts = np.cumsum([0, *map(len, episodes)])
        self._stack = stack

    def __len__(self) -> int:
        return len(self._frames)

    def _gather(self, rows: np.ndarray) -> np.ndarray:
        first_rows = self._starts[np.searchsorted(self._starts, rows, side="right") - 1]
        ages = reversed(range(self._stack))
        return np.concatenate(
            [self._frames.take(np.maximum(rows - age, first_rows)) for age in ages], axis=-1
        )
