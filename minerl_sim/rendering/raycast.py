"""Ray marching through the distance field: what each pixel's ray hits, and at what depth."""

from typing import NamedTuple

import numpy as np

from minerl_sim.blocks import WATER
from minerl_sim.grid import CELLS
from minerl_sim.jit import jit
from minerl_sim.rendering.camera import (
    FAST,
    HALF,
    INLINE,
    NO_HIT,
    ONE,
    PIXEL_PITCH,
    PIXELS,
    VIEW_DISTANCE,
    ZERO,
    Camera,
    along,
    cell_at,
    clamp,
    crossings,
    dot,
    f32,
    flat_index,
    minus,
    ray_through,
    u32,
)
from minerl_sim.rendering.camera import SIDE as FRAME_SIDE
from minerl_sim.rendering.textures import BLOCK_TEXELS, FACE_TEXELS, SIDE, SIZE
from minerl_sim.worldgen.distance_field import ONE_CELL, TRANSPARENT
from minerl_sim.worldgen.terrain import Terrain

DROP_RADIUS = 0.125
_NEAR_PLANE = f32(0.05)
_OUT_OF_RANGE = u32(CELLS)
_MAX_STEPS = 2 * VIEW_DISTANCE  # More than any ray needs; stops rounding errors from looping for ever.


class Hits(NamedTuple):
    depth: np.ndarray
    water_depth: np.ndarray
    """Where the ray first hit water."""
    sprite: np.ndarray
    """The colour of the plant, torch or dropped item that it hit; 0 for a block's face or the sky."""
    atlas: np.ndarray
    """The textures that those colours, and the faces', come from."""


class _Rays(NamedTuple):
    pixel: np.ndarray
    depth: np.ndarray
    cell: np.ndarray
    step: np.ndarray


@jit(**FAST)
def cast_rays(terrain: Terrain, camera: Camera, hits: Hits) -> None:
    """March all active rays together. Arithmetic and look-ups are separate loops, so the first vectorises."""
    blocks, distance_field = terrain.blocks.reshape(CELLS), terrain.distance_field.reshape(CELLS)
    hits.water_depth.fill(NO_HIT)
    hits.sprite.fill(0)
    rays = _Rays(
        np.empty(PIXELS, u32), np.zeros(PIXELS, f32), np.empty(PIXELS, u32), np.empty(PIXELS, np.uint8)
    )
    for pixel in range(PIXELS):
        rays.pixel[pixel] = pixel
    rays.cell.fill(flat_index(camera, (ZERO, ZERO, ZERO)))
    count = PIXELS
    ceiling = f32(terrain.ceiling[0])
    if 0 < distance_field[rays.cell[0]] < TRANSPARENT:
        rays.step.fill(distance_field[rays.cell[0]])
        _march(camera, ceiling, rays, count)
    for _ in range(_MAX_STEPS):
        count = _keep_active(blocks, distance_field, camera, rays, count, hits)
        if count == 0:
            break
        _march(camera, ceiling, rays, count)


@jit(**FAST, _nrt=False)
def _march(camera: Camera, ceiling: float, rays: _Rays, count: int) -> None:
    # Rounded up to whole SIMD vectors: moving a few finished rays costs less than a scalar remainder.
    for index in range((count + 31) // 32 * 32):
        ray = ray_through(camera, rays.pixel[index])
        cell, step = cell_at(camera, ray, rays.depth[index]), rays.step[index]
        cube = crossings(camera, ray, cell, f32(np.int32(step >> 4)) - HALF)
        layer = crossings(camera, ray, cell, f32(np.int32(step & 15)) - HALF)
        next_layer = crossings(camera, ray, cell, HALF)[1]
        depth = max(min(cube[0], cube[1], cube[2]), min(layer[0], next_layer, layer[2]))
        cell = cell_at(camera, ray, depth)
        too_far = depth * depth * dot(ray, ray) > f32(VIEW_DISTANCE**2)
        too_high = (camera.origin[1] + cell[1] >= ceiling) & (ray[1] > ZERO)
        rays.depth[index] = NO_HIT if too_far | too_high else depth
        rays.cell[index] = _OUT_OF_RANGE if too_far | too_high else flat_index(camera, cell)


@jit(**FAST, _nrt=False)
def _keep_active(
    blocks: np.ndarray, distance_field: np.ndarray, camera: Camera, rays: _Rays, count: int, hits: Hits
) -> int:
    kept = np.uint64(0)
    for index in range(count):
        pixel, depth, cell = rays.pixel[index], rays.depth[index], rays.cell[index]
        step = np.uint8(distance_field[min(cell, u32(CELLS - 1))] * (cell != _OUT_OF_RANGE))
        if step == TRANSPARENT:
            if blocks[cell] == WATER:
                hits.water_depth[pixel] = min(hits.water_depth[pixel], depth)
            else:
                depth, hits.sprite[pixel] = _hit_sprite(hits.atlas, camera, pixel, depth, blocks[cell])
            step = np.uint8(0 if hits.sprite[pixel] else ONE_CELL)
        hits.depth[pixel] = depth
        rays.pixel[kept], rays.depth[kept], rays.step[kept] = pixel, depth, step
        kept += np.uint64(step != 0)
    return int(np.int64(kept))


@jit(**INLINE)
def texel_at(across: float, up: float) -> float:
    """The index within a texture of a point on a face."""
    row = np.floor(clamp((ONE - up) * f32(SIZE), 0, SIZE - 1))
    return row * f32(SIZE) + np.floor(clamp(across * f32(SIZE), 0, SIZE - 1))


@jit(**INLINE)
def _side_colour(atlas: np.ndarray, block: int, across: float, up: float) -> int:
    return atlas[u32(block * BLOCK_TEXELS + SIDE * FACE_TEXELS + int(texel_at(across, up)))]


@jit(**FAST, _nrt=False)
def _hit_sprite(atlas: np.ndarray, camera: Camera, pixel: int, depth: float, block: int) -> tuple[float, int]:
    """A plant or torch is drawn as two crossed quads, on the diagonals of its block."""
    ray = ray_through(camera, pixel)
    eye = minus(camera.eye, cell_at(camera, ray, depth))
    first = (eye[2] - eye[0]) / (ray[0] - ray[2] + f32(1e-12))
    second = (ONE - eye[2] - eye[0]) / (ray[0] + ray[2] + f32(1e-12))
    for hit_depth in (min(first, second), max(first, second)):
        x, y, _ = along(eye, ray, hit_depth)
        if (hit_depth > _NEAR_PLANE) & (abs(x - HALF) < HALF) & (abs(y - HALF) < HALF):
            colour = _side_colour(atlas, block, x, y)
            if colour:
                return hit_depth, colour
    return depth, u32(0)


@jit(**FAST, _nrt=False)
def add_drops(camera: Camera, drops: np.ndarray, hits: Hits) -> None:
    """Draw each dropped item as a small cube, testing only the pixels around it."""
    radius = f32(DROP_RADIUS)
    for drop in range(len(drops)):
        centre = minus((f32(drops[drop, 0]), f32(drops[drop, 1]), f32(drops[drop, 2])), camera.origin)
        offset, corner = minus(centre, camera.eye), minus(centre, (HALF, HALF, HALF))
        ahead = dot(offset, camera.forward)
        if ahead < 2 * DROP_RADIUS:
            continue
        for row in _covered(dot(offset, camera.down), ahead):
            for column in _covered(dot(offset, camera.right), ahead):
                pixel = row * FRAME_SIDE + column
                ray = ray_through(camera, pixel)
                entries = crossings(camera, ray, corner, -radius)
                exits = crossings(camera, ray, corner, radius)
                depth = max(entries[0], entries[1], entries[2])
                if depth < min(exits[0], exits[1], exits[2], hits.depth[pixel]):
                    from_centre = minus(along(camera.eye, ray, depth), centre)
                    x, y, z = along((HALF, HALF, HALF), from_centre, HALF / radius)
                    across = z if depth == entries[0] else x
                    up = z if depth == entries[1] else y
                    colour = _side_colour(hits.atlas, int(drops[drop, 3]), across, up)
                    if colour:
                        hits.depth[pixel], hits.sprite[pixel] = depth, colour


@jit
def _covered(sideways: float, ahead: float) -> range:
    """The rows or columns that a drop may cover."""
    middle = FRAME_SIDE / 2 + sideways / ahead / PIXEL_PITCH
    spread = (1 + abs(sideways / ahead)) * 2 * DROP_RADIUS / ahead / PIXEL_PITCH + 1
    return range(max(int(middle - spread), 0), min(int(middle + spread), FRAME_SIDE))
