"""Sky light and the glow of torches and lava, each from 0 to 15, packed as `sky << 4 | glow`."""

import numpy as np

from minerl_sim.blocks import DIMS, GLOW
from minerl_sim.grid import HEIGHT, WIDTH, inside
from minerl_sim.jit import jit

FULL = 15
OPEN_SKY = FULL << 4
WALL = 0xFF
"""Marks a block that light cannot enter. Only lava, itself a wall, glows fully, so the value is free."""

_SIDES = ((0, 1, 0), (0, -1, 0), (1, 0, 0), (-1, 0, 0), (0, 0, 1), (0, 0, -1))


@jit
def light_world(blocks: np.ndarray) -> np.ndarray:
    light = np.empty_like(blocks)
    shaded = []
    for x in range(WIDTH):
        sky = np.full(WIDTH, FULL, np.uint8)
        for y in range(HEIGHT - 1, -1, -1):
            for z in range(WIDTH):
                dims = DIMS[blocks[x, y, z]]
                if dims == FULL:
                    sky[z], light[x, y, z] = 0, WALL
                elif dims == 0 and sky[z] == FULL and GLOW[blocks[x, y, z]] == 0:
                    light[x, y, z] = OPEN_SKY
                else:
                    sky[z] = max(sky[z] - max(dims, 1), 0)
                    light[x, y, z] = sky[z] << 4
                    shaded.append((x, y, z))
    _settle(blocks, light, shaded)
    return light


@jit
def relight_around(blocks: np.ndarray, light: np.ndarray, x: int, y: int, z: int) -> None:
    """Bring the light up to date after one block has changed."""
    light[x, y, z] = WALL if DIMS[blocks[x, y, z]] == FULL else 0
    unsettled = [(x, y, z)]
    for dx, dy, dz in _SIDES:
        if inside(x + dx, y + dy, z + dz):
            unsettled.append((x + dx, y + dy, z + dz))
    _settle(blocks, light, unsettled)


@jit(_nrt=False)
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
def _settle(blocks: np.ndarray, light: np.ndarray, unsettled: list[tuple[int, int, int]]) -> None:
    """Recompute cells from their neighbours until none changes. Light cut off from its source fades out."""
    for x, y, z in unsettled:  # The list grows as it is read.
        old = int(light[x, y, z])
        new = WALL if old == WALL else _received(blocks, light, x, y, z)
        if new == old:
            continue
        light[x, y, z] = new
        sky, glow = max(old >> 4, new >> 4), max(old & FULL, new & FULL)
        for dx, dy, dz in _SIDES:
            if inside(x + dx, y + dy, z + dz):
                beside = int(light[x + dx, y + dy, z + dz])
                sunlit = dy == -1 and sky == FULL
                if beside != WALL and (sunlit or beside >> 4 < sky or beside & FULL < glow):
                    unsettled.append((x + dx, y + dy, z + dz))
