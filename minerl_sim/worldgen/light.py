"""Sky light and the glow of torches and lava, each from 0 to 15, packed as `sky << 4 | glow`."""

from typing import Any

import numpy as np

from minerl_sim.blocks import AIR, DIMS, GLOW
from minerl_sim.grid import HEIGHT, WIDTH, inside
from minerl_sim.jit import jit

FULL = 15
OPEN_SKY = FULL << 4
WALL = 0xFF
"""Marks a block that light cannot enter. Only lava, itself a wall, glows fully, so the value is free."""

_SIDES = ((0, 1, 0), (0, -1, 0), (1, 0, 0), (-1, 0, 0), (0, 0, 1), (0, 0, -1))


Cell = tuple[Any, Any, Any]


@jit
def _compact(x: int, y: int, z: int) -> Cell:
    return np.int16(x), np.int16(y), np.int16(z)


@jit
def light_world(blocks: np.ndarray) -> np.ndarray:
    light = np.empty_like(blocks)
    shaded, shaded_z = [], np.empty(WIDTH, np.int64)
    for x in range(WIDTH):
        sky = np.full(WIDTH, FULL, np.uint8)
        for y in range(HEIGHT - 1, -1, -1):
            for index in range(_shine_down(blocks[x, y], light[x, y], sky, shaded_z)):
                shaded.append(_compact(x, y, shaded_z[index]))
    _settle(blocks, light, shaded)
    return light


@jit(_nrt=False)
def _shine_down(blocks: np.ndarray, light: np.ndarray, sky: np.ndarray, shaded: np.ndarray) -> int:
    """Pass the sky light through one row. List and count the cells that may get more from elsewhere."""
    count = 0
    for z in range(WIDTH):
        if blocks[z] == AIR and sky[z] == FULL:
            light[z] = OPEN_SKY
        elif DIMS[blocks[z]] == FULL:
            sky[z], light[z] = 0, WALL
        else:
            sky[z] = max(sky[z] - max(DIMS[blocks[z]], 1), 0)
            light[z], shaded[count] = sky[z] << 4, z
            count += 1
    return count


@jit
def relight_around(blocks: np.ndarray, light: np.ndarray, x: int, y: int, z: int) -> None:
    """Bring the light up to date after one block has changed."""
    light[x, y, z] = WALL if DIMS[blocks[x, y, z]] == FULL else 0
    unsettled = [_compact(x, y, z)]
    for dx, dy, dz in _SIDES:
        if inside(x + dx, y + dy, z + dz):
            unsettled.append(_compact(x + dx, y + dy, z + dz))
    _settle(blocks, light, unsettled)


@jit(_nrt=False, forceinline=True)
def _received(blocks: np.ndarray, light: np.ndarray, x: int, y: int, z: int) -> int:
    dims = DIMS[blocks[x, y, z]]
    loss = max(dims, 1)
    sky, glow = 0, int(GLOW[blocks[x, y, z]])
    for dx, dy, dz in _SIDES:
        if inside(x + dx, y + dy, z + dz):
            beside = int(light[x + dx, y + dy, z + dz])
            if beside == WALL:
                beside = int(GLOW[blocks[x + dx, y + dy, z + dz]])
        else:
            beside = OPEN_SKY if dy == 1 else 0
        sunlit = dy == 1 and dims == 0 and beside >= OPEN_SKY
        sky = max(sky, FULL if sunlit else (beside >> 4) - loss)
        glow = max(glow, (beside & FULL) - loss)
    return sky << 4 | glow


@jit
def _influence(old: int, new: int) -> int:
    """A neighbour below this level may have owed its light to the old level, or may gain from the new."""
    return old if new < old else new - 1 if new > old else 0


@jit
def _settle(blocks: np.ndarray, light: np.ndarray, unsettled: list[Cell]) -> None:
    """Recompute cells from their neighbours until none changes. Light cut off from its source fades out."""
    for x, y, z in unsettled:  # The list grows as it is read.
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
                    unsettled.append(_compact(x + dx, y + dy, z + dz))
