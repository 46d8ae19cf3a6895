"""A Chebyshev distance field: how far a ray may step from each cell without passing anything visible.

A cell holds `cube << 4 | layer`: all is air less than `cube` away along every axis, and less than `layer`
away at the same height. `layer` speeds up rays that skim the ground. Both are lower bounds; 0 is opaque.
"""

import numpy as np

from minerl_sim.blocks import AIR, OPAQUE
from minerl_sim.grid import CELLS, HEIGHT, WIDTH
from minerl_sim.jit import jit

MAX_DISTANCE = 12
TRANSPARENT = 255
"""Marks water, plants and torches, which a ray must test but may pass through."""

ONE_CELL = 1 << 4 | 1
_TRANSPARENT_BLOCKS = np.setdiff1d(np.flatnonzero(~OPAQUE), AIR).astype(np.uint8)
_CACHED_CELLS = 8192


@jit
def build_distance_field(blocks: np.ndarray) -> np.ndarray:
    cells = blocks.reshape(CELLS)
    distance_field, scratch = np.empty(CELLS, np.uint8), np.empty(CELLS, np.uint8)
    for cell in range(CELLS):
        scratch[cell] = MAX_DISTANCE if cells[cell] == AIR else 0
    _transform_axis(scratch, distance_field, HEIGHT * WIDTH)
    _transform_axis(distance_field, scratch, 1)
    _transform_axis(scratch, distance_field, WIDTH)
    for cell in range(CELLS):
        distance_field[cell] = distance_field[cell] << 4 | scratch[cell]
    for block in _TRANSPARENT_BLOCKS:
        for cell in range(CELLS):
            distance_field[cell] |= TRANSPARENT * (cells[cell] == block)
    return distance_field.reshape(WIDTH, HEIGHT, WIDTH)


@jit
def _transform_axis(before: np.ndarray, after: np.ndarray, stride: int) -> None:
    """One axis of the distance transform. Wrapping into the next row is safe: it only lowers distances."""
    for start in range(0, CELLS, _CACHED_CELLS):
        after[start : start + _CACHED_CELLS].fill(MAX_DISTANCE)
        for offset in range(1 - MAX_DISTANCE, MAX_DISTANCE):
            shift, distance = offset * stride, np.uint8(abs(offset))
            first, last = max(start, -shift), min(start + _CACHED_CELLS, CELLS - max(shift, 0))
            here, there = after[first:last], before[first + shift : last + shift]
            for cell in range(last - first):
                here[cell] = min(here[cell], max(there[cell], distance))


@jit
def update_distance_field(distance_field: np.ndarray, x: int, y: int, z: int, block: int) -> None:
    if block == AIR:
        distance_field[x, y, z] = ONE_CELL
        return
    for i in range(max(x - MAX_DISTANCE, 0), min(x + MAX_DISTANCE, WIDTH)):
        for j in range(max(y - MAX_DISTANCE, 0), min(y + MAX_DISTANCE, HEIGHT)):
            for k in range(max(z - MAX_DISTANCE, 0), min(z + MAX_DISTANCE, WIDTH)):
                if distance_field[i, j, k] != TRANSPARENT:
                    cube, layer = divmod(int(distance_field[i, j, k]), 16)
                    distance = max(abs(i - x), abs(j - y), abs(k - z))
                    if j == y:
                        layer = min(layer, distance)
                    distance_field[i, j, k] = min(cube, distance) << 4 | layer
    distance_field[x, y, z] = 0 if OPAQUE[block] else TRANSPARENT
