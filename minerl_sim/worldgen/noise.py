"""Seeded randomness for the terrain, the same on every machine and numpy version."""

import numpy as np

from minerl_sim.grid import WIDTH
from minerl_sim.jit import jit


def random_state(seed: int) -> np.ndarray:
    return np.random.SeedSequence(seed).generate_state(1, np.uint64)


@jit
def uniform(state: np.ndarray) -> float:
    """The next number in [0, 1), by SplitMix64."""
    state[0] += np.uint64(0x9E3779B97F4A7C15)
    bits = state[0]
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return (bits >> np.uint64(11)) * 2.0**-53


@jit
def random_below(state: np.ndarray, limit: int) -> int:
    return int(uniform(state) * limit)


@jit
def smooth_noise(state: np.ndarray, wavelength: float) -> np.ndarray:
    """Value noise in [-1, 1] for each column of the world."""
    side = int(WIDTH / wavelength) + 3
    knots = np.empty((side, side))
    for i in range(side):
        for j in range(side):
            knots[i, j] = 2 * uniform(state) - 1
    shift_x, shift_z = uniform(state), uniform(state)
    noise = np.empty((WIDTH, WIDTH))
    for x in range(WIDTH):
        i, u = _knot_and_blend(x / wavelength + shift_x)
        for z in range(WIDTH):
            j, v = _knot_and_blend(z / wavelength + shift_z)
            near = knots[i, j] * (1 - v) + knots[i, j + 1] * v
            far = knots[i + 1, j] * (1 - v) + knots[i + 1, j + 1] * v
            noise[x, z] = near * (1 - u) + far * u
    return noise


@jit
def _knot_and_blend(position: float) -> tuple[int, float]:
    part = position - int(position)
    return int(position), part * part * (3 - 2 * part)
