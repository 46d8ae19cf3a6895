"""Caves and ore veins."""

import math

import numpy as np

from minerl_sim.blocks import AIR, BEDROCK, LAVA, STONE, Ore
from minerl_sim.grid import CHUNK, HEIGHT, LAVA_LEVEL, SEA_LEVEL, WIDTH
from minerl_sim.jit import jit
from minerl_sim.worldgen.noise import random_below, uniform

CAVE_SYSTEMS_PER_CHUNK = 1 / 7
_CAVE_MARGIN = 3 * CHUNK  # Tunnels also wander in from beyond the edge.

Point = tuple[float, float, float]


def cave_roof(ground: np.ndarray) -> np.ndarray:
    """The height that caves stay below in each column, so that none opens under or beside water."""
    padded = np.pad(ground, 1, mode="edge")
    lowest = np.min([padded[i : i + WIDTH, j : j + WIDTH] for i in range(3) for j in range(3)], axis=0)
    return np.where(lowest <= SEA_LEVEL, lowest - 4, HEIGHT)


@jit
def carve_caves(blocks: np.ndarray, roof: np.ndarray, state: np.ndarray) -> None:
    for chunk_x in range(-_CAVE_MARGIN, WIDTH + _CAVE_MARGIN, CHUNK):
        for chunk_z in range(-_CAVE_MARGIN, WIDTH + _CAVE_MARGIN, CHUNK):
            if uniform(state) >= CAVE_SYSTEMS_PER_CHUNK:
                continue
            for _ in range(random_below(state, random_below(state, random_below(state, 15) + 1) + 1)):
                y = uniform(state) * (8 + random_below(state, 120))
                start = (chunk_x + CHUNK * uniform(state), y, chunk_z + CHUNK * uniform(state))
                tunnels = 1
                if uniform(state) < 0.25:
                    _carve_ellipsoid(blocks, roof, start, 2.5 + 6 * uniform(state), 0.5)
                    tunnels += random_below(state, 4)
                for _ in range(tunnels):
                    _carve_tunnel(blocks, roof, start, state)


@jit
def _carve_tunnel(blocks: np.ndarray, roof: np.ndarray, start: Point, state: np.ndarray) -> None:
    """A winding tunnel that is widest halfway. A wide one ends in a fork of two narrow ones."""
    length = 85 + random_below(state, 28)
    width = 2 * uniform(state) + uniform(state)
    fork = length // 4 + random_below(state, length // 2) if width > 1 else length
    heading = math.tau * uniform(state)
    fork_at, fork_heading = _carve_segment(blocks, roof, start, heading, width, (0, fork, length), state)
    for turn in (-math.pi / 2, math.pi / 2):
        width = 0.5 + 0.5 * uniform(state)
        _carve_segment(blocks, roof, fork_at, fork_heading + turn, width, (fork, length, length), state)


@jit
def _carve_segment(
    blocks: np.ndarray,
    roof: np.ndarray,
    start: Point,
    heading: float,
    width: float,
    stretch: tuple[int, int, int],
    state: np.ndarray,
) -> tuple[Point, float]:
    x, y, z = start
    first, last, length = stretch
    levelling = 0.92 if uniform(state) < 1 / 6 else 0.7
    slope = turning = tilting = 0.0
    for step in range(first, last):
        x += math.cos(heading) * math.cos(slope)
        y += math.sin(slope)
        z += math.sin(heading) * math.cos(slope)
        heading += turning
        slope = slope * levelling + tilting
        turning = 0.75 * turning + 0.4 * (uniform(state) - uniform(state)) * uniform(state)
        tilting = 0.9 * tilting + 0.2 * (uniform(state) - uniform(state)) * uniform(state)
        if uniform(state) < 0.75:
            _carve_ellipsoid(blocks, roof, (x, y, z), 1.5 + width * math.sin(math.pi * step / length), 1.0)
    return (x, y, z), heading


@jit
def _span(centre: float, radius: float, limit: int) -> range:
    """The blocks along one axis whose middles are within the radius."""
    return range(max(math.ceil(centre - radius - 0.5), 0), min(math.ceil(centre + radius - 0.5), limit))


@jit
def _carve_ellipsoid(
    blocks: np.ndarray, roof: np.ndarray, centre: Point, radius: float, squash: float
) -> None:
    for x in _span(centre[0], radius, WIDTH):
        for y in _span(centre[1], radius * squash, HEIGHT):
            rise = (y + 0.5 - centre[1]) / squash
            left = radius**2 - (x + 0.5 - centre[0]) ** 2 - rise**2
            if left > 0 and rise > -0.7 * radius:  # Floors are flat.
                for z in _span(centre[2], math.sqrt(left), WIDTH):
                    if y < roof[x, z] and blocks[x, y, z] != BEDROCK:
                        blocks[x, y, z] = LAVA if y < LAVA_LEVEL else AIR


@jit
def scatter_veins(blocks: np.ndarray, ground: np.ndarray, ore: Ore, state: np.ndarray) -> None:
    depth = ore.high - ore.low
    for chunk_x in range(0, WIDTH, CHUNK):
        for chunk_z in range(0, WIDTH, CHUNK):
            for _ in range(ore.tries):
                x, z = chunk_x + random_below(state, CHUNK), chunk_z + random_below(state, CHUNK)
                if ore.peaked:
                    rise = random_below(state, depth // 2) + random_below(state, depth // 2)
                else:
                    rise = random_below(state, depth)
                if ore.low + rise < ground[x, z] + 4:
                    _lay_vein(blocks, x, ore.low + rise, z, ore, state)


@jit(_nrt=False)
def _lay_vein(blocks: np.ndarray, x: int, y: int, z: int, ore: Ore, state: np.ndarray) -> None:
    """Overlapping spheres along a short, nearly level line, widest in the middle."""
    angle = math.pi * uniform(state)
    run_x, run_z = math.sin(angle) * ore.size / 4, math.cos(angle) * ore.size / 4
    first_y, last_y = y - random_below(state, 3), y - random_below(state, 3)
    # The game places `size` spheres. In a big vein most overlap, so place only the largest of each group.
    group = 1 + ore.size**2 // 250
    for sphere in range(0, ore.size, group):
        along = sphere / ore.size
        swell = uniform(state) ** (1 / group) * ore.radius_scale * ore.size / 32
        radius = 0.5 + swell * (1 + math.sin(math.pi * along))
        centre_x, centre_z = x + run_x * (along - 0.5), z + run_z * (along - 0.5)
        centre_y = first_y + (last_y - first_y) * along
        for i in _span(centre_x, radius, WIDTH):
            for j in _span(centre_y, radius, HEIGHT):
                left = radius**2 - (i + 0.5 - centre_x) ** 2 - (j + 0.5 - centre_y) ** 2
                if left > 0:
                    for k in _span(centre_z, math.sqrt(left), WIDTH):
                        blocks[i, j, k] = ore.block if blocks[i, j, k] == STONE else blocks[i, j, k]
