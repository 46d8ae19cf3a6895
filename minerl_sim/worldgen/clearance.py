"""How far a ray may leap from each cell without passing anything visible.

A cell holds `cube << 4 | layer`: all is air less than `cube` away along every axis, and less than `layer`
away at the same height. The second speeds rays that skim the ground. Both may understate; 0 is a wall.
"""

import numpy as np

from minerl_sim.blocks import AIR, OPAQUE
from minerl_sim.grid import CELLS, HEIGHT, WIDTH
from minerl_sim.jit import jit

MAX_CLEARANCE = 12
SEE_THROUGH = 255
"""Marks water, plants and torches, which a ray must look at but may pass."""

ONE_CELL = 1 << 4 | 1
_SEE_THROUGH_BLOCKS = np.setdiff1d(np.flatnonzero(~OPAQUE), AIR).astype(np.uint8)
_CACHED_CELLS = 8192


@jit
def measure_clearance(blocks: np.ndarray) -> np.ndarray:
    cells = blocks.reshape(CELLS)
    clearance, spare = np.empty(CELLS, np.uint8), np.empty(CELLS, np.uint8)
    for cell in range(CELLS):
        spare[cell] = MAX_CLEARANCE if cells[cell] == AIR else 0
    _spread(spare, clearance, HEIGHT * WIDTH)
    _spread(clearance, spare, 1)
    _spread(spare, clearance, WIDTH)
    for cell in range(CELLS):
        clearance[cell] = clearance[cell] << 4 | spare[cell]
    for block in _SEE_THROUGH_BLOCKS:
        for cell in range(CELLS):
            clearance[cell] |= SEE_THROUGH * (cells[cell] == block)
    return clearance.reshape(WIDTH, HEIGHT, WIDTH)


@jit
def _spread(before: np.ndarray, after: np.ndarray, stride: int) -> None:
    """Take one axis into account. Running off the end of a row into the next can only understate."""
    for start in range(0, CELLS, _CACHED_CELLS):
        after[start : start + _CACHED_CELLS].fill(MAX_CLEARANCE)
        for offset in range(1 - MAX_CLEARANCE, MAX_CLEARANCE):
            shift, distance = offset * stride, np.uint8(abs(offset))
            first, last = max(start, -shift), min(start + _CACHED_CELLS, CELLS - max(shift, 0))
            here, there = after[first:last], before[first + shift : last + shift]
            for cell in range(last - first):
                here[cell] = min(here[cell], max(there[cell], distance))


@jit
def update_clearance(clearance: np.ndarray, x: int, y: int, z: int, block: int) -> None:
    if block == AIR:
        clearance[x, y, z] = ONE_CELL
        return
    for i in range(max(x - MAX_CLEARANCE, 0), min(x + MAX_CLEARANCE, WIDTH)):
        for j in range(max(y - MAX_CLEARANCE, 0), min(y + MAX_CLEARANCE, HEIGHT)):
            for k in range(max(z - MAX_CLEARANCE, 0), min(z + MAX_CLEARANCE, WIDTH)):
                if clearance[i, j, k] != SEE_THROUGH:
                    cube, layer = divmod(int(clearance[i, j, k]), 16)
                    distance = max(abs(i - x), abs(j - y), abs(k - z))
                    clearance[i, j, k] = min(cube, distance) << 4 | (
                        min(layer, distance) if j == y else layer
                    )
    clearance[x, y, z] = 0 if OPAQUE[block] else SEE_THROUGH
