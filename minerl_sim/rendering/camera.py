"""The camera, its rays, and the vector maths that the renderer shares.

The renderer's loops are written for SIMD auto-vectorisation. Literals are cast to float32, because a bare
one widens the whole expression, and indices are unsigned, to avoid numba's negative-index check.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from minerl_sim.grid import HEIGHT, WIDTH
from minerl_sim.jit import jit
from mlagents_wrapper.tasks import FIELD_OF_VIEW

SIDE = 64
PIXELS = SIDE * SIDE
VIEW_DISTANCE = 64

f32: Any = np.float32
u32: Any = np.uint32
Vector = tuple[float, float, float]
FAST = {"fastmath": True, "error_model": "numpy"}
INLINE = {**FAST, "forceinline": True}

ZERO, HALF, ONE = f32(0), f32(0.5), f32(1)
NO_HIT = f32(1e6)
"""The depth of a ray that hits nothing."""
PIXEL_PITCH = math.tan(math.radians(FIELD_OF_VIEW / 2)) / (SIDE / 2)
_EPSILON = f32(3e-5)


class Camera(NamedTuple):
    origin: Vector
    """The block that holds the eye. Positions count from its corner, which keeps float32 precise."""
    eye: Vector
    forward: Vector
    right: Vector
    down: Vector


@jit
def make_camera(x: float, y: float, z: float, yaw: float, pitch: float) -> Camera:
    # Offset the eye: at round coordinates, whole rows of rays slip through the edges between blocks.
    x, y, z = x + 7e-4, y + 2e-4, z + 3e-4
    sin_yaw, cos_yaw = math.sin(math.radians(yaw)), math.cos(math.radians(yaw))
    sin_pitch, cos_pitch = math.sin(math.radians(pitch)), math.cos(math.radians(pitch))
    return Camera(
        (f32(x // 1), f32(y // 1), f32(z // 1)),
        (f32(x % 1), f32(y % 1), f32(z % 1)),
        (f32(-sin_yaw * cos_pitch), f32(-sin_pitch), f32(cos_yaw * cos_pitch)),
        (f32(-cos_yaw), ZERO, f32(-sin_yaw)),
        (f32(sin_yaw * sin_pitch), f32(-cos_pitch), f32(-cos_yaw * sin_pitch)),
    )


@jit(**INLINE)
def dot(a: Vector, b: Vector) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@jit(**INLINE)
def along(start: Vector, direction: Vector, amount: float) -> Vector:
    return (
        start[0] + direction[0] * amount,
        start[1] + direction[1] * amount,
        start[2] + direction[2] * amount,
    )


@jit(**INLINE)
def minus(a: Vector, b: Vector) -> Vector:
    return along(a, b, -ONE)


@jit(**INLINE)
def mix(a: Vector, b: Vector, share_of_b: float) -> Vector:
    return along(a, minus(b, a), share_of_b)


@jit(**INLINE)
def clamp(value: float, low: float, high: float) -> float:
    value = value if value > f32(low) else f32(low)
    return value if value < f32(high) else f32(high)


@jit(**INLINE)
def ray_through(camera: Camera, pixel: int) -> Vector:
    """Scaled to advance one block along the line of sight, so that `ray * depth` is a position."""
    column = (f32(np.int32(pixel & (SIDE - 1))) - f32(SIDE / 2 - 0.5)) * f32(PIXEL_PITCH)
    row = (f32(np.int32(u32(pixel) // u32(SIDE))) - f32(SIDE / 2 - 0.5)) * f32(PIXEL_PITCH)
    return along(along(camera.forward, camera.right, column), camera.down, row)


@jit(**INLINE)
def cell_at(camera: Camera, ray: Vector, depth: float) -> Vector:
    """The block that a ray is in, or is just entering."""
    x, y, z = along(camera.eye, ray, depth)
    return (
        np.floor(x + (_EPSILON if ray[0] > ZERO else -_EPSILON)),
        np.floor(y + (_EPSILON if ray[1] > ZERO else -_EPSILON)),
        np.floor(z + (_EPSILON if ray[2] > ZERO else -_EPSILON)),
    )


@jit(**INLINE)
def flat_index(camera: Camera, cell: Vector) -> int:
    """A cell's index in the flattened world, clamped to the world's edge."""
    x = clamp(camera.origin[0] + cell[0], 0, WIDTH - 1)
    y = clamp(camera.origin[1] + cell[1], 0, HEIGHT - 1)
    z = clamp(camera.origin[2] + cell[2], 0, WIDTH - 1)
    return u32(np.int32((x * f32(HEIGHT) + y) * f32(WIDTH) + z))


@jit(**INLINE)
def _crossing(eye: float, ray: float, middle: float, reach: float) -> float:
    ahead = middle - eye if ray > ZERO else eye - middle
    return (ahead + reach) / (abs(ray) + f32(1e-12))


@jit(**INLINE)
def crossings(camera: Camera, ray: Vector, corner: Vector, reach: float) -> Vector:
    """Along each axis, the depth at which a ray is `reach` past the middle of the block at `corner`."""
    return (
        _crossing(camera.eye[0], ray[0], corner[0] + HALF, reach),
        _crossing(camera.eye[1], ray[1], corner[1] + HALF, reach),
        _crossing(camera.eye[2], ray[2], corner[2] + HALF, reach),
    )
