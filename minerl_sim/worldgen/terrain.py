"""The world's blocks: making them from a seed, reading them and changing them."""

from typing import NamedTuple

import numpy as np

from minerl_sim.blocks import AIR, BEDROCK, GRASS, ORES, SAND, TALL_GRASS
from minerl_sim.grid import HEIGHT, SEA_LEVEL, WIDTH, inside
from minerl_sim.jit import jit
from minerl_sim.worldgen.distance_field import build_distance_field, update_distance_field
from minerl_sim.worldgen.landscape import Biome, default_landscape, grow_plants, lay_ground
from minerl_sim.worldgen.light import light_world, relight_around
from minerl_sim.worldgen.noise import random_state
from minerl_sim.worldgen.underground import carve_caves, cave_roof, scatter_veins


class Terrain(NamedTuple):
    """Arrays indexed [x, y, z]. Change blocks with `set_block`, which updates the other arrays."""

    blocks: np.ndarray
    light: np.ndarray
    distance_field: np.ndarray
    ceiling: np.ndarray
    """One element: a height at and above which every block is air."""
    changes: np.ndarray
    """One element: how many blocks have been set, which tells the renderer when to look again."""


def from_blocks(blocks: np.ndarray) -> Terrain:
    if blocks.shape != (WIDTH, HEIGHT, WIDTH):
        raise ValueError(f"A world is {WIDTH} x {HEIGHT} x {WIDTH} blocks, not {blocks.shape}.")
    ceiling = np.flatnonzero(blocks.max(axis=0).any(axis=1)).max(initial=0, keepdims=True) + 1
    return Terrain(blocks, light_world(blocks), build_distance_field(blocks), ceiling, np.zeros(1, np.int64))


def generate(seed: int, biome: Biome = default_landscape, caves: bool = True) -> Terrain:
    state = random_state(seed)
    land = biome(state)
    blocks = np.empty((WIDTH, HEIGHT, WIDTH), np.uint8)
    lay_ground(blocks, land, state)
    if caves:
        carve_caves(blocks, cave_roof(land.ground), state)
    for ore in ORES:
        scatter_veins(blocks, land.ground, ore, state)
    grow_plants(blocks, land, state)
    return from_blocks(blocks)


def find_spawn(terrain: Terrain) -> tuple[float, float, float]:
    """Where the feet go: the middle of the dry, open block of ground nearest the world's centre."""
    offsets = (np.arange(WIDTH) - WIDTH // 2) ** 2
    for column in np.argsort(np.add.outer(offsets, offsets), axis=None, kind="stable"):
        x, z = divmod(int(column), WIDTH)
        blocks = terrain.blocks[x, :, z]
        top = int(np.flatnonzero((blocks != AIR) & (blocks != TALL_GRASS))[-1])
        if blocks[top] in (GRASS, SAND) and top >= SEA_LEVEL - 1:
            return x + 0.5, top + 1.0, z + 0.5
    raise ValueError("This world has no dry ground.")


@jit
def block_at(terrain: Terrain, x: int, y: int, z: int) -> int:
    if inside(x, y, z):
        return int(terrain.blocks[x, y, z])
    return AIR if y >= HEIGHT else BEDROCK


@jit
def set_block(terrain: Terrain, x: int, y: int, z: int, block: int) -> None:
    """Does nothing outside the world."""
    if inside(x, y, z):
        terrain.blocks[x, y, z] = block
        terrain.ceiling[0] = max(terrain.ceiling[0], y + 1)
        terrain.changes[0] += 1
        relight_around(terrain.blocks, terrain.light, x, y, z)
        update_distance_field(terrain.distance_field, x, y, z, block)
