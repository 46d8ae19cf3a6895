"""The surface: hills, lakes and rivers, their soil, and what grows on it."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from minerl_sim.blocks import (
    AIR,
    BEDROCK,
    BIRCH_LOG,
    DIRT,
    GRASS,
    GRAVEL,
    LEAVES,
    LOG,
    SAND,
    STONE,
    TALL_GRASS,
    WATER,
)
from minerl_sim.grid import CHUNK, HEIGHT, SEA_LEVEL, WIDTH
from minerl_sim.jit import jit
from minerl_sim.worldgen.noise import random_below, smooth_noise, uniform

FOREST_TREES_PER_CHUNK = 9.0
PLAINS_TREES_PER_CHUNK = 0.15
HILLS_TREES_PER_CHUNK = 0.5
BIRCH_SHARE = 0.2
_HIGHEST_GROUND = HEIGHT - 10  # leaves room for a tree


class Landscape(NamedTuple):
    """The maps that define a biome's surface, indexed [x, z]."""

    ground: np.ndarray
    """The height of the top block."""
    soil: np.ndarray
    tree_prob: np.ndarray
    grass_prob: np.ndarray


Biome = Callable[[np.ndarray], Landscape]
"""Makes a landscape from a random state."""


def default_landscape(state: np.ndarray) -> Landscape:
    noise = partial(smooth_noise, state)
    hilliness = np.clip(2 * noise(120) - 0.2, 0, 1)
    hills = hilliness * (13 + 12 * noise(37) + 5 * noise(15))
    height = SEA_LEVEL + 4.5 + 6 * noise(70) + 3 * noise(23) + 1.2 * noise(9) + 0.4 * noise(4) + hills
    valley = np.clip(1.3 - 9 * np.abs(noise(150) + 0.2 * noise(35) + 0.3), 0, 1) * (1 - hilliness)
    height += (SEA_LEVEL - 5 + 1.5 * noise(11) - height) * valley**2 * (3 - 2 * valley)
    forest = noise(110) + 0.15 * noise(20) > -0.15
    return Landscape(
        ground=height.astype(np.int64),
        soil=np.where(height < SEA_LEVEL - 0.3 + 1.8 * noise(19), SAND, DIRT),
        tree_prob=np.where(forest, FOREST_TREES_PER_CHUNK, PLAINS_TREES_PER_CHUNK) / CHUNK**2,
        grass_prob=np.where(forest, 0.04, 0.14) * (1 + 1.5 * noise(7)),
    )


def forest_landscape(state: np.ndarray) -> Landscape:
    """Rolling woods, all above the sea."""
    noise = partial(smooth_noise, state)
    height = SEA_LEVEL + 11 + 6 * noise(70) + 3 * noise(23) + 1.2 * noise(9) + 0.4 * noise(4)
    return Landscape(
        ground=height.astype(np.int64),
        soil=np.full(height.shape, DIRT),
        tree_prob=np.full(height.shape, FOREST_TREES_PER_CHUNK / CHUNK**2),
        grass_prob=0.04 * (1 + 1.5 * noise(7)),
    )


def hills_landscape(state: np.ndarray) -> Landscape:
    """Extreme hills: peaks and cliffs, bare where they are steep and in patches."""
    noise = partial(smooth_noise, state)
    cliffs = 8 * np.tanh(25 * noise(40))
    height = SEA_LEVEL + 22 + 14 * noise(55) + 12 * noise(20) + 6 * noise(9) + 1.5 * noise(4) + cliffs
    bare = (np.hypot(*np.gradient(height)) > 2) | (noise(16) + 0.3 * noise(5) > 0.3)
    return Landscape(
        ground=np.minimum(height, _HIGHEST_GROUND).astype(np.int64),
        soil=np.where(bare, STONE, DIRT),
        tree_prob=np.full(height.shape, HILLS_TREES_PER_CHUNK / CHUNK**2),
        grass_prob=0.03 * (1 + 1.5 * noise(7)),
    )


@jit
def lay_ground(blocks: np.ndarray, land: Landscape, state: np.ndarray) -> None:
    for x in range(WIDTH):
        for y in range(HEIGHT):
            above_ground = WATER if y < SEA_LEVEL else AIR
            for z in range(WIDTH):
                blocks[x, y, z] = STONE if y <= land.ground[x, z] else above_ground
        for z in range(WIDTH):
            top = land.ground[x, z]
            soil = GRAVEL if top < SEA_LEVEL - 6 else land.soil[x, z]
            for y in range(top - 2 - random_below(state, 2), top + 1):
                blocks[x, y, z] = soil
            if soil == DIRT and top >= SEA_LEVEL - 1:
                blocks[x, top, z] = GRASS
            for y in range(5):
                if y <= random_below(state, 5):
                    blocks[x, y, z] = BEDROCK


@jit
def grow_plants(blocks: np.ndarray, land: Landscape, state: np.ndarray) -> None:
    for x in range(2, WIDTH - 2):
        for z in range(2, WIDTH - 2):
            y = land.ground[x, z] + 1
            if blocks[x, y - 1, z] != GRASS or blocks[x, y, z] != AIR:
                continue
            if uniform(state) < land.tree_prob[x, z]:
                _grow_tree(blocks, x, y, z, state)
            elif uniform(state) < land.grass_prob[x, z]:
                blocks[x, y, z] = TALL_GRASS


@jit
def _grow_tree(blocks: np.ndarray, x: int, foot: int, z: int, state: np.ndarray) -> None:
    birch = uniform(state) < BIRCH_SHARE
    shortest = 5 if birch else 4
    crown = foot + shortest + random_below(state, 3)
    for dx in range(-1, 2):
        for dz in range(-1, 2):
            if blocks[x + dx, foot + 1, z + dz] not in (AIR, LEAVES, TALL_GRASS):
                return
    for y in range(crown - 3, crown + 1):
        radius = 2 if y < crown - 1 else 1
        for dx in range(-radius, radius + 1):
            for dz in range(-radius, radius + 1):
                trimmed = abs(dx) == abs(dz) == radius and (y == crown or uniform(state) < 0.5)
                if not trimmed and blocks[x + dx, y, z + dz] == AIR:
                    blocks[x + dx, y, z + dz] = LEAVES
    blocks[x, foot - 1, z] = DIRT
    for y in range(foot, crown):
        blocks[x, y, z] = BIRCH_LOG if birch else LOG
