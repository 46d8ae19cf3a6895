"""A Buffer's views of the frame cache. Each pickles as its streams do, which is by reference."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from mlagents_wrapper.dataset.cache import CachedStream
from mlagents_wrapper.dataset.planes import to_rgb
from trainers.data.fields import Field, JoinedField


class RowsField(JoinedField):
    def __init__(self, streams: Sequence[CachedStream], key: str) -> None:
        super().__init__([stream.rows[key] for stream in streams])
        self._arguments = streams, key

    def __reduce__(self) -> tuple[Any, ...]:
        return RowsField, self._arguments


class FramesField(Field):
    """The frames at each stream's ticks, which become RGB only when they are taken."""

    def __init__(self, streams: Sequence[CachedStream]) -> None:
        self._streams = streams
        self._frames = [stream.frames for stream in streams]
        self._ticks = [stream.rows["tick"] for stream in streams]
        self._starts = np.cumsum([0, *map(len, self._ticks)])

    def __len__(self) -> int:
        return int(self._starts[-1])

    def _gather(self, rows: np.ndarray) -> np.ndarray:
        streams = np.searchsorted(self._starts, rows, side="right") - 1
        places = zip(streams.tolist(), (rows - self._starts[streams]).tolist(), strict=True)
        return to_rgb([self._frames[stream][self._ticks[stream][row]] for stream, row in places])

    def __reduce__(self) -> tuple[Any, ...]:
        return FramesField, (self._streams,)
