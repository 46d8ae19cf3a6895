"""Random shifts, colours and gaps for demonstrated frames, so that a clone leans less on one look."""

from typing import NamedTuple

import numba
import numpy as np

_GREY = np.full((3, 3), 1 / 3)
_CELLS_ACROSS = 12


class Jitter(NamedTuple):
    offsets: np.ndarray
    """(entries, 2) pixels down and right."""
    colours: np.ndarray
    """(entries, 3, 3) matrices on red, green and blue."""


def draw_jitter(entries: int, shift: int, strength: float, rng: np.random.Generator) -> Jitter:
    """`strength` is the spread of the hues and of the log brightness. Saturation varies twice as much."""
    saturation = rng.normal(0, 2 * strength, (entries, 1, 1))
    hues = rng.normal(0, strength, (entries, 3, 3))
    brightness = rng.normal(0, strength, (entries, 1, 1))
    tint = rng.normal(0, strength / 4, (entries, 3, 1))
    chroma = (np.exp(saturation) * np.eye(3) + hues) @ (np.eye(3) - _GREY)
    colours = (_GREY + chroma) * np.exp(brightness + tint)
    return Jitter(rng.integers(-shift, shift + 1, (entries, 2)), colours.astype(np.float32))


def jittered(frames: np.ndarray, jitter: Jitter) -> np.ndarray:
    """The frames of a sequence share their entry's jitter. Only a camera of three channels is recoloured."""
    length = len(frames) // len(jitter.offsets)
    shifted = _shifted(frames, jitter.offsets.repeat(length, axis=0))
    if frames.shape[-1] == 3:
        _recolour(shifted.reshape(len(frames), -1), jitter.colours.repeat(length, axis=0))
    return shifted


def _shifted(frames: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    _, height, width, _ = frames.shape
    most = np.abs(offsets).max()
    padded = np.pad(frames, ((0, 0), (most, most), (most, most), (0, 0)), "edge")
    corners = (most - offsets).tolist()
    return np.stack(
        [each[y : y + height, x : x + width] for each, (y, x) in zip(padded, corners, strict=True)]
    )


@numba.njit(nogil=True, fastmath=True)
def _recolour(frames: np.ndarray, colours: np.ndarray) -> None:
    """In place. Compiled, since numpy's float copies would slow cloning by a tenth."""
    for index in range(len(frames)):
        values = frames[index]
        matrix = colours[index]
        for first in range(0, len(values), 3):
            red, green, blue = values[first], values[first + 1], values[first + 2]
            for channel in range(3):
                mixed = matrix[channel, 0] * red + matrix[channel, 1] * green + matrix[channel, 2] * blue
                clipped = min(max(mixed + np.float32(0.5), np.float32(0)), np.float32(255))
                values[first + channel] = int(clipped)


class Gaps(NamedTuple):
    hidden: np.ndarray
    """(steps, rows, columns): which cells of a grid are hidden. It is one cell larger than a frame."""
    corner: np.ndarray
    """Where the frames begin in the grid's first cell, as shares of its height and width."""


def draw_gaps(steps: int, share: float, rng: np.random.Generator) -> Gaps:
    return Gaps(rng.random((steps, _CELLS_ACROSS + 1, _CELLS_ACROSS + 1)) < share, rng.random(2))


def with_gaps(frames: np.ndarray, gaps: Gaps) -> np.ndarray:
    """A hidden cell shows the batch's mean frame, which for a fixed camera is the empty scene."""
    steps, height, width, channels = frames.shape
    lines = frames.reshape(steps, height, width * channels)  # numpy is slow over a short last axis
    mean = (lines.sum(axis=0, dtype=np.uint32) // steps).astype(np.uint8)
    cell_of_row = (np.arange(height) * _CELLS_ACROSS / height + gaps.corner[0]).astype(int)
    cell_of_column = (np.arange(width) * _CELLS_ACROSS / width + gaps.corner[1]).astype(int)
    hidden = gaps.hidden[:, :, cell_of_column.repeat(channels)][:, cell_of_row]
    return np.where(hidden, mean, lines).reshape(frames.shape)
