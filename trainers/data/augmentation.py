"""Random changes to demonstrated frames, so that a clone leans less on one renderer, codec or look."""

from functools import cache
from typing import NamedTuple

import numpy as np

from trainers.data.compression import compress, kernel
from trainers.settings import ImitationSettings

_GREY = np.full((3, 3), 1 / 3)
_CELLS_ACROSS = 12
_NOISE_STARTS = 1 << 16
_COARSEST_STEP = 32
_COMPRESSED_SHARE = 0.4


class Jitter(NamedTuple):
    """A row for each entry."""

    offsets: np.ndarray
    """Pixels down and right."""
    colours: np.ndarray
    """3 × 3 matrices on red, green and blue."""
    contrasts: np.ndarray
    """Factors on each value's distance from its frame's mean."""
    blurs: np.ndarray
    """How far each pixel moves toward the mean of the 3 × 3 around it. Below 0, that sharpens."""
    noise_levels: np.ndarray
    """Standard deviations, as shares of the frame's mean."""
    noise_starts: np.ndarray
    rounding_steps: np.ndarray
    """Of compression. At 0 or below, there is none."""


def is_jittered(settings: ImitationSettings) -> bool:
    strengths = (
        settings.image_shift,
        settings.colour_jitter,
        settings.sharpness_jitter,
        settings.image_noise,
        settings.image_compression,
    )
    return any(strengths)


def draw_jitter(entries: int, settings: ImitationSettings, rng: np.random.Generator) -> Jitter:
    """`colour_jitter` is the spread of the hues and of the log brightness. The others vary more."""
    strength = settings.colour_jitter
    saturation = rng.normal(0, 2 * strength, (entries, 1, 1))
    hues = rng.normal(0, strength, (entries, 3, 3))
    brightness = rng.normal(0, strength, (entries, 1, 1))
    tint = rng.normal(0, strength / 4, (entries, 3, 1))
    chroma = (np.exp(saturation) * np.eye(3) + hues) @ (np.eye(3) - _GREY)
    return Jitter(
        offsets=rng.integers(-settings.image_shift, settings.image_shift + 1, (entries, 2)),
        colours=((_GREY + chroma) * np.exp(brightness + tint)).astype(np.float32),
        contrasts=np.exp(rng.normal(0, 4 * strength, entries)),
        blurs=settings.sharpness_jitter * rng.uniform(-1, 1, entries),
        noise_levels=settings.image_noise * rng.random(entries) ** 2,  # most frames keep their finest cues
        noise_starts=rng.integers(_NOISE_STARTS, size=entries),
        rounding_steps=_COARSEST_STEP
        * settings.image_compression
        * (1 - rng.random(entries) / _COMPRESSED_SHARE),
    )


def jittered(frames: np.ndarray, jitter: Jitter) -> np.ndarray:
    """The frames of a sequence share their entry's jitter. Only RGB is recoloured or compressed."""
    frames = np.ascontiguousarray(frames)
    redrawn = np.empty_like(frames)
    _redraw(frames, jitter, _noise(frames[0].size), redrawn)
    return redrawn


@cache
def _noise(frame_size: int) -> np.ndarray:
    """Each frame takes a stretch of it, since drawing its own would cost more than all the rest."""
    return np.random.default_rng(0).uniform(-(3**0.5), 3**0.5, _NOISE_STARTS + frame_size).astype(np.float32)


# These are compiled and free of the GIL, so that threads share the work. Each loop is flat, for SIMD.


@kernel
def _redraw(frames: np.ndarray, jitter: Jitter, noise: np.ndarray, redrawn: np.ndarray) -> None:
    count, height, width, channels = frames.shape
    length = count // len(jitter.offsets)
    padded = np.empty((height + 2, width + 2, channels), np.float32)
    values = np.empty(height * width * channels, np.float32)
    for index in range(count):
        entry = index // length
        _shift(frames[index], jitter.offsets[entry, 0], jitter.offsets[entry, 1], padded)
        _blur(padded, np.float32(jitter.blurs[entry]), values.reshape(height, -1))
        if channels == 3:
            _recolour(values, jitter.colours[entry])
            if jitter.rounding_steps[entry] > 0:
                compress(values, width, jitter.rounding_steps[entry])
        grain = noise[jitter.noise_starts[entry] :]
        level = np.float32(jitter.noise_levels[entry])
        _finish(values, np.float32(jitter.contrasts[entry]), level, grain, redrawn[index].ravel())


@kernel
def _shift(frame: np.ndarray, down: int, right: int, padded: np.ndarray) -> None:
    """Into an array that is a pixel larger on every side. The frame's edges are repeated to fill it."""
    height, width, channels = frame.shape
    first = min(max(right + 1, 0), width + 2)
    stop = max(min(right + 1 + width, width + 2), first)
    for row in range(height + 2):
        line = frame[min(max(row - 1 - down, 0), height - 1)]
        source = line[first - right - 1 :].ravel()
        target = padded[row, first:stop].ravel()
        for i in range(len(target)):
            target[i] = source[i]
        for channel in range(channels):
            for column in range(first):
                padded[row, column, channel] = line[0, channel]
            for column in range(stop, width + 2):
                padded[row, column, channel] = line[-1, channel]


@kernel
def _blur(padded: np.ndarray, share: float, lines: np.ndarray) -> None:
    channels = padded.shape[2]
    rows = padded.reshape(len(padded), -1)
    columns = np.empty(rows.shape[1], np.float32)
    middle = columns[channels:]
    right = columns[2 * channels :]
    for row in range(len(lines)):
        for i in range(len(columns)):
            columns[i] = rows[row, i] + rows[row + 1, i] + rows[row + 2, i]
        own = rows[row + 1, channels:]
        for i in range(lines.shape[1]):
            mean = (columns[i] + middle[i] + right[i]) * np.float32(1 / 9)
            lines[row, i] = own[i] + share * (mean - own[i])


@kernel
def _recolour(values: np.ndarray, matrix: np.ndarray) -> None:
    (rr, rg, rb), (gr, gg, gb), (br, bg, bb) = matrix
    for pixel in range(len(values) // 3):
        red = values[3 * pixel]
        green = values[3 * pixel + 1]
        blue = values[3 * pixel + 2]
        values[3 * pixel] = rr * red + rg * green + rb * blue
        values[3 * pixel + 1] = gr * red + gg * green + gb * blue
        values[3 * pixel + 2] = br * red + bg * green + bb * blue


@kernel
def _finish(values: np.ndarray, contrast: float, level: float, noise: np.ndarray, pixels: np.ndarray) -> None:
    total = np.float32(0)
    for i in range(len(values)):
        total += values[i]
    mean = total / np.float32(len(values))
    lift = np.float32((1 - contrast) * mean + 0.5)  # the half rounds
    for i in range(len(values)):
        value = contrast * values[i] + lift + level * mean * noise[i]
        pixels[i] = np.int32(min(max(value, np.float32(0)), np.float32(255)))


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
