"""The teacher's map of the blocks that it has seen."""

import math

import numpy as np

from minerl_sim.blocks import BEDROCK, BLOCKS, LAVA, SOLID, WATER
from minerl_sim.grid import HEIGHT, WIDTH
from minerl_sim.jit import jit
from minerl_sim.physics.geometry import Cell, Vector

UNKNOWN = len(BLOCKS)
_SOLID = (*SOLID.tolist(), False)
_SAFE_DROP = 3


def block_mask(*blocks: int) -> int:
    return sum(1 << block for block in blocks)


def cell_of(point: Vector) -> Cell:
    return math.floor(point[0]), math.floor(point[1]), math.floor(point[2])


def centre_of(cell: Cell) -> Vector:
    return cell[0] + 0.5, cell[1] + 0.5, cell[2] + 0.5


@jit
def _nearest(
    blocks: np.ndarray,
    seen_at: np.ndarray,
    ignored: np.ndarray,
    wanted: int,
    eye: Vector,
    radius: int,
    below: int,
    above: int,
    since: int,
) -> Cell:
    best, best_distance = (-1, -1, -1), math.inf
    at_x, at_y, at_z = int(eye[0]), int(eye[1]), int(eye[2])
    for x in range(max(at_x - radius, 0), min(at_x + radius + 1, WIDTH)):
        for y in range(max(at_y - below, 0), min(at_y + above + 1, HEIGHT)):
            for z in range(max(at_z - radius, 0), min(at_z + radius + 1, WIDTH)):
                if wanted >> blocks[x, y, z] & 1 and seen_at[x, y, z] >= since and not ignored[x, y, z]:
                    distance = (x + 0.5 - eye[0]) ** 2 + (y + 0.5 - eye[1]) ** 2 + (z + 0.5 - eye[2]) ** 2
                    if distance < best_distance:
                        best, best_distance = (x, y, z), distance
    return best


class Memory:
    def __init__(self) -> None:
        shape = (WIDTH, HEIGHT, WIDTH)
        self.blocks = np.full(shape, UNKNOWN, np.uint8)
        self.seen_at = np.zeros(shape, np.int16)
        self.ignored = np.zeros(shape, bool)
        """Blocks that it gave up trying to reach, which `nearest` skips."""

    def __getitem__(self, cell: Cell) -> int:
        x, y, z = cell
        return self.blocks.item(cell) if 0 <= x < WIDTH and 0 <= y < HEIGHT and 0 <= z < WIDTH else BEDROCK

    def solid(self, cell: Cell) -> bool:
        return _SOLID[self[cell]]

    def maybe_solid(self, cell: Cell) -> bool:
        return self[cell] == UNKNOWN or self.solid(cell)

    def nearest(
        self, wanted: int, eye: Vector, radius: int, below: int, above: int, since: int = 0
    ) -> Cell | None:
        """The nearest block in the `wanted` mask, in a box around the eye, seen no earlier than `since`."""
        cell = _nearest(self.blocks, self.seen_at, self.ignored, wanted, eye, radius, below, above, since)
        return cell if cell[0] >= 0 else None

    def dangerous(self, cell: Cell) -> bool:
        """Whether stepping into a cell seems to lead to lava or a long fall."""
        x, y, z = cell
        for depth in range(_SAFE_DROP + 2):
            block = self[x, y - depth, z]
            if block == UNKNOWN:
                return depth >= _SAFE_DROP
            if block in (LAVA, WATER) or _SOLID[block]:
                return block == LAVA
        return True
