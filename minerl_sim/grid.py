"""The world's size and levels."""

from minerl_sim.jit import jit

WIDTH = 192
HEIGHT = 128
CELLS = WIDTH * HEIGHT * WIDTH
CHUNK = 16
SEA_LEVEL = 63
LAVA_LEVEL = 10


@jit
def inside(x: int, y: int, z: int) -> bool:
    return 0 <= x < WIDTH and 0 <= y < HEIGHT and 0 <= z < WIDTH
