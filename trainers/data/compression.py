"""What a lossy codec does to a frame: colour at half the resolution, and small blocks' detail rounded off.

The blocks are H.264's, of 4 × 4 values, with the Hadamard transform in place of its own.
"""

import numba
import numpy as np

_HALF = np.float32(0.5)
_QUARTER = np.float32(0.25)
# Each loop is flat, for SIMD.
kernel = numba.njit(nogil=True, fastmath=True, error_model="numpy")


@kernel
def compress(values: np.ndarray, width: int, step: float) -> None:
    """In place, on a frame's flat red, green and blue. `step` is that of the rounding, in levels of 255."""
    pixels = len(values) // 3
    brightness = np.empty(pixels, np.float32)
    orange = np.empty(pixels, np.float32)
    green = np.empty(pixels, np.float32)
    for i in range(pixels):
        purple = (values[3 * i] + values[3 * i + 2]) * _HALF
        brightness[i] = (values[3 * i + 1] + purple) * _HALF
        green[i] = (values[3 * i + 1] - purple) * _HALF
        orange[i] = (values[3 * i] - values[3 * i + 2]) * _HALF
    _round_blocks(brightness.reshape(-1, width), step)
    _round_halved(orange.reshape(-1, width), step)
    _round_halved(green.reshape(-1, width), step)
    for i in range(pixels):
        values[3 * i] = brightness[i] - green[i] + orange[i]
        values[3 * i + 1] = brightness[i] + green[i]
        values[3 * i + 2] = brightness[i] - green[i] - orange[i]


@kernel
def _round_halved(plane: np.ndarray, step: float) -> None:
    halved = np.empty((plane.shape[0] // 2, plane.shape[1] // 2), np.float32)
    for y in range(len(halved)):
        upper, lower, means = plane[2 * y], plane[2 * y + 1], halved[y]
        for x in range(len(means)):
            means[x] = (upper[2 * x] + upper[2 * x + 1] + lower[2 * x] + lower[2 * x + 1]) * _QUARTER
    _round_blocks(halved, step)
    for y in range(2 * len(halved)):
        line, means = plane[y], halved[y // 2]
        for x in range(len(means)):
            line[2 * x] = line[2 * x + 1] = means[x]


@kernel
def _round_blocks(plane: np.ndarray, step: float) -> None:
    """Finer detail is rounded more coarsely."""
    _transform(plane)
    for y in range(len(plane)):
        line = plane[y]
        for x in range(len(line)):
            size = np.float32(step) * _HALF * np.float32(1 + (y & 3) + (x & 3))
            line[x] = np.rint(line[x] / size) * size
    _transform(plane)


@kernel
def _transform(plane: np.ndarray) -> None:
    """Of each whole block, in place. It is its own inverse."""
    for y in range(len(plane)):
        line = plane[y]
        for block in range(len(line) // 4):
            x = 4 * block
            line[x], line[x + 1], line[x + 2], line[x + 3] = _hadamard(
                line[x], line[x + 1], line[x + 2], line[x + 3]
            )
    for y in range(0, len(plane) - 3, 4):
        a, b, c, d = plane[y], plane[y + 1], plane[y + 2], plane[y + 3]
        for x in range(len(a)):
            a[x], b[x], c[x], d[x] = _hadamard(a[x], b[x], c[x], d[x])


@kernel
def _hadamard(a: np.float32, b: np.float32, c: np.float32, d: np.float32) -> tuple[np.float32, ...]:
    return (a + b + c + d) * _HALF, (a + b - c - d) * _HALF, (a - b - c + d) * _HALF, (a - b + c - d) * _HALF
