"""Box collisions and ray casts against the voxel grid."""

import math

import numpy as np

from minerl_sim.blocks import AIR, LAVA, SOLID, TORCH, WATER
from minerl_sim.jit import jit
from minerl_sim.physics.state import Game
from minerl_sim.rules import BODY, INTERACTION
from minerl_sim.worldgen.terrain import Terrain, block_at

Vector = tuple[float, float, float]
Cell = tuple[int, int, int]
Box = tuple[Vector, Vector]
"""The lowest corner and the highest."""

_EPSILON = 1e-7  # so that touching is not overlapping
_TORCH_HALF_WIDTH, _TORCH_HEIGHT = 0.1, 0.6


@jit
def box_at(x: float, y: float, z: float, half_width: float, height: float) -> Box:
    return (x - half_width, y, z - half_width), (x + half_width, y + height, z + half_width)


@jit
def body_box(game: Game) -> Box:
    return box_at(game.position[0], game.position[1], game.position[2], BODY.half_width, BODY.height)


@jit
def cells_along(box: Box, axis: int) -> tuple[int, int]:
    """The first cell that a box covers on an axis, and the one after its last."""
    return math.floor(box[0][axis] + _EPSILON), math.ceil(box[1][axis] - _EPSILON)


@jit
def blocks_in(terrain: Terrain, xs: tuple[int, int], ys: tuple[int, int], zs: tuple[int, int]) -> int:
    """A bit mask of the block ids in a range of cells."""
    kinds = 0
    for x in range(xs[0], xs[1]):
        for y in range(ys[0], ys[1]):
            for z in range(zs[0], zs[1]):
                kinds |= 1 << block_at(terrain, x, y, z)
    return kinds


@jit
def blocks_touching(terrain: Terrain, box: Box) -> int:
    return blocks_in(terrain, cells_along(box, 0), cells_along(box, 1), cells_along(box, 2))


SOLID_BITS = sum(1 << int(block) for block in np.flatnonzero(SOLID))


@jit
def sweep_box(terrain: Terrain, box: Box, axis: int, distance: float) -> float:
    """How much of `distance` a box can move along an axis. Blocks that it already overlaps are ignored."""
    if distance == 0:
        return 0.0
    xs, ys, zs = cells_along(box, 0), cells_along(box, 1), cells_along(box, 2)
    first, after = cells_along(box, axis)
    step, cell = (1, after) if distance > 0 else (-1, first - 1)
    while True:
        gap = cell - box[1][axis] if step > 0 else cell + 1 - box[0][axis]
        if gap * step >= distance * step:
            return distance
        layer = (cell, cell + 1)
        kinds = blocks_in(
            terrain, layer if axis == 0 else xs, layer if axis == 1 else ys, layer if axis == 2 else zs
        )
        if kinds & SOLID_BITS:
            return gap
        cell += step


@jit
def eye_of(game: Game) -> Vector:
    return game.position[0], game.position[1] + game.eye_height, game.position[2]


@jit
def block_around(terrain: Terrain, point: Vector) -> int:
    return block_at(terrain, math.floor(point[0]), math.floor(point[1]), math.floor(point[2]))


@jit
def view_axes(game: Game) -> tuple[Vector, Vector, Vector]:
    """Unit vectors ahead of the eye, to its right and above it."""
    sin_yaw, cos_yaw = math.sin(math.radians(game.yaw)), math.cos(math.radians(game.yaw))
    sin_pitch, cos_pitch = math.sin(math.radians(game.pitch)), math.cos(math.radians(game.pitch))
    return (
        (-sin_yaw * cos_pitch, -sin_pitch, cos_yaw * cos_pitch),
        (-cos_yaw, 0.0, -sin_yaw),
        (-sin_yaw * sin_pitch, cos_pitch, cos_yaw * sin_pitch),
    )


@jit
def dot(a: Vector, b: Vector) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@jit
def in_view(game: Game, offset: Vector) -> bool:
    """Whether an offset from the eye lies within the field of view, hidden or not."""
    ahead, right, up = view_axes(game)
    edge = dot(offset, ahead) * math.tan(math.radians(INTERACTION.half_fov))
    return abs(dot(offset, right)) < edge and abs(dot(offset, up)) < edge


@jit
def first_crossing(start: float, direction: float) -> tuple[int, float, float]:
    """On one axis of a ray: its step, the distance to the first cell edge, and the distance between edges."""
    if abs(direction) < 1e-12:
        return 0, math.inf, math.inf
    inside = start - math.floor(start)
    stride = abs(1 / direction)
    return (1, (1 - inside) * stride, stride) if direction > 0 else (-1, inside * stride, stride)


@jit
def _hits_torch(eye: Vector, ray: Vector, x: int, y: int, z: int) -> bool:
    low, high = box_at(x + 0.5, float(y), z + 0.5, _TORCH_HALF_WIDTH, _TORCH_HEIGHT)
    enters, leaves = 0.0, math.inf
    for axis in range(3):
        speed = ray[axis] if ray[axis] != 0 else 1e-12
        a, b = (low[axis] - eye[axis]) / speed, (high[axis] - eye[axis]) / speed
        enters, leaves = max(enters, min(a, b)), min(leaves, max(a, b))
    return enters <= leaves


@jit
def crosshair(game: Game, terrain: Terrain) -> tuple[int, Cell, Cell]:
    """The block under the crosshair (air if none is in reach), its cell, and the cell in front of it."""
    eye, ray = eye_of(game), view_axes(game)[0]
    x, y, z = math.floor(eye[0]), math.floor(eye[1]), math.floor(eye[2])
    step_x, next_x, stride_x = first_crossing(eye[0], ray[0])
    step_y, next_y, stride_y = first_crossing(eye[1], ray[1])
    step_z, next_z, stride_z = first_crossing(eye[2], ray[2])
    before = (x, y, z)
    while True:
        block = block_at(terrain, x, y, z)
        if block not in (AIR, WATER, LAVA) and (block != TORCH or _hits_torch(eye, ray, x, y, z)):
            return block, (x, y, z), before
        before = (x, y, z)
        if min(next_x, next_y, next_z) > INTERACTION.reach:
            return AIR, before, before
        if next_x <= next_y and next_x <= next_z:
            x, next_x = x + step_x, next_x + stride_x
        elif next_y <= next_z:
            y, next_y = y + step_y, next_y + stride_y
        else:
            z, next_z = z + step_z, next_z + stride_z
