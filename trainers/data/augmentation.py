"""Random shifts and colours for demonstrated frames, so that a clone leans less on one look."""

from typing import NamedTuple

import numba
import numpy as np

_GREY = np.full((3, 3), 1 / 3)


class Jitter(NamedTuple):
    offsets: np.ndarray
    """(entries, 2) pixels down and right."""
    colours: np.ndarray
    """(entries, 3, 3) matrices on red, green and blue."""


def draw_jitter(entries: int, shift: int, strength: float, rng: np.random.Generator) -> Jitter:
    """`strength` is the spread of the hues and of the log brightness. Saturation varies twice as much."""
    spreads = (2 * strength, (1, 1)), (strength, (3, 3)), (strength, (1, 1)), (strength / 4, (3, 1))
    saturation, hues, brightness, tint = (rng.normal(0, size, (entries, *shape)) for size, shape in spreads)
    chroma = (np.exp(saturation) * np.eye(3) + hues) @ (np.eye(3) - _GREY)
    colours = (_GREY + chroma) * np.exp(brightness + tint)
    return Jitter(rng.integers(-shift, shift + 1, (entries, 2)), colours.astype(np.float32))


def jittered(frames: np.ndarray, jitter: Jitter) -> np.ndarray:
    """The frames of a sequence share their entry's jitter. Only a camera of three channels is recoloured."""
    offsets, colours = (each.repeat(len(frames) // len(each), axis=0) for each in jitter)
    shifted = _shifted(frames, offsets)
    if frames.shape[-1] == 3:
        _recolour(shifted.reshape(len(frames), -1), colours)
    return shifted


def _shifted(frames: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    most, (_, height, width, _) = np.abs(offsets).max(), frames.shape
    padded = np.pad(frames, ((0, 0), (most, most), (most, most), (0, 0)), "edge")
    corners = (most - offsets).tolist()
    return np.stack(
        [each[y : y + height, x : x + width] for each, (y, x) in zip(padded, corners, strict=True)]
    )


@numba.njit(nogil=True, fastmath=True)
def _recolour(frames: np.ndarray, colours: np.ndarray) -> None:
    """In place. Compiled, since numpy's float copies would slow cloning by a tenth."""
    for index in range(len(frames)):
        values, matrix = frames[index], colours[index]
        for first in range(0, len(values), 3):
            red, green, blue = values[first], values[first + 1], values[first + 2]
            for channel in range(3):
                mixed = matrix[channel, 0] * red + matrix[channel, 1] * green + matrix[channel, 2] * blue
                values[first + channel] = int(
                    min(max(mixed + np.float32(0.5), np.float32(0)), np.float32(255))
                )
