"""Sky light and block light (glow, from torches and lava), each 0 to 15, packed as `sky << 4 | glow`."""

from typing import Any

import numpy as np

from minerl_sim.blocks import ABSORPTION, AIR, EMISSION
from minerl_sim.grid import HEIGHT, WIDTH, inside
from minerl_sim.jit import jit

FULL = 15
OPEN_SKY = FULL << 4
WALL = 0xFF
"""Marks a block that light cannot enter. No open cell has this value: only lava has glow 15."""

_SIDES = ((0, 1, 0), (0, -1, 0), (1, 0, 0), (-1, 0, 0), (0, 0, 1), (0, 0, -1))


Cell = tuple[Any, Any, Any]


@jit
def _compact(x: int, y: int, z: int) -> Cell:
    return np.int16(x), np.int16(y), np.int16(z)


@jit
def light_world(blocks: np.ndarray) -> np.ndarray:
    light = np.empty_like(blocks)
    shaded = []
    shaded_z = np.empty(WIDTH, np.int64)
    for x in range(WIDTH):
        sky = np.full(WIDTH, FULL, np.uint8)
        for y in range(HEIGHT - 1, -1, -1):
            for index in range(_shine_down(blocks[x, y], light[x, y], sky, shaded_z)):
                shaded.append(_compact(x, y, shaded_z[index]))
    _propagate(blocks, light, shaded)
    return light


@jit(_nrt=False)
def _shine_down(blocks: np.ndarray, light: np.ndarray, sky: np.ndarray, shaded: np.ndarray) -> int:
    """Pass the sky light through one row. List and count the cells that may get more from elsewhere."""
    count = 0
    for z in range(WIDTH):
        if blocks[z] == AIR and sky[z] == FULL:
            light[z] = OPEN_SKY
        elif ABSORPTION[blocks[z]] == FULL:
            sky[z], light[z] = 0, WALL
        else:
            sky[z] = max(sky[z] - max(ABSORPTION[blocks[z]], 1), 0)
            light[z], shaded[count] = sky[z] << 4, z
            count += 1
    return count


@jit
def relight_around(blocks: np.ndarray, light: np.ndarray, x: int, y: int, z: int) -> None:
    """Bring the light up to date after one block has changed."""
    light[x, y, z] = WALL if ABSORPTION[blocks[x, y, z]] == FULL else 0
    queue = [_compact(x, y, z)]
    for dx, dy, dz in _SIDES:
        if inside(x + dx, y + dy, z + dz):
            queue.append(_compact(x + dx, y + dy, z + dz))
    _propagate(blocks, light, queue)


@jit(_nrt=False, forceinline=True)
def _received(blocks: np.ndarray, light: np.ndarray, x: int, y: int, z: int) -> int:
    absorbs = ABSORPTION[blocks[x, y, z]]
    loss = max(absorbs, 1)
    sky = 0
    glow = int(EMISSION[blocks[x, y, z]])
    for dx, dy, dz in _SIDES:
        if inside(x + dx, y + dy, z + dz):
            beside = int(light[x + dx, y + dy, z + dz])
            if beside == WALL:
                beside = int(EMISSION[blocks[x + dx, y + dy, z + dz]])
        else:
            beside = OPEN_SKY if dy == 1 else 0
        sunlit = dy == 1 and absorbs == 0 and beside >= OPEN_SKY
        sky = max(sky, FULL if sunlit else (beside >> 4) - loss)
        glow = max(glow, (beside & FULL) - loss)
    return sky << 4 | glow


@jit
def _influence(old: int, new: int) -> int:
    """When a cell's light goes from `old` to `new`, neighbours below this level must be recomputed."""
    if new == old:
        return 0
    return old if new < old else new - 1


@jit
def _propagate(blocks: np.ndarray, light: np.ndarray, queue: list[Cell]) -> None:
    """Recompute cells from their neighbours until none changes. Light cut off from its source fades out."""
    for x, y, z in queue:  # The list grows as it is read.
        old = int(light[x, y, z])
        new = WALL if old == WALL else _received(blocks, light, x, y, z)
        if new == old:
            continue
        light[x, y, z] = new
        sky, glow = _influence(old >> 4, new >> 4), _influence(old & FULL, new & FULL)
        for dx, dy, dz in _SIDES:
            if inside(x + dx, y + dy, z + dz):
                beside = int(light[x + dx, y + dy, z + dz])
                sunlit = dy == -1 and max(old, new) >= OPEN_SKY
                if beside != WALL and (sunlit or beside >> 4 < sky or beside & FULL < glow):
                    queue.append(_compact(x + dx, y + dy, z + dz))
