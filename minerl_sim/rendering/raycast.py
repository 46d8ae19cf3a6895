"""What each pixel's ray meets, and how far away."""

from typing import NamedTuple

import numpy as np

from minerl_sim.blocks import WATER
from minerl_sim.grid import CELLS
from minerl_sim.jit import jit
from minerl_sim.rendering.camera import (
    FAST,
    HALF,
    INLINE,
    NOTHING,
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
from minerl_sim.rendering.textures import ATLAS, BLOCK_TEXELS, FACE_TEXELS, SIDE, SIZE
from minerl_sim.worldgen.clearance import ONE_CELL, SEE_THROUGH
from minerl_sim.worldgen.terrain import Terrain

DROP_RADIUS = 0.125
_NEAREST = f32(0.05)
_BEYOND = u32(CELLS)
_MAX_LEAPS = 2 * VIEW_DISTANCE  # More than the blocks that any ray crosses; rounding cannot hang a frame.


class Hits(NamedTuple):
    depth: np.ndarray
    water_depth: np.ndarray
    """Where the ray first met water."""
    sprite: np.ndarray
    """The colour of the plant, torch or dropped item that it met; 0 for a block's face or the sky."""


class _Rays(NamedTuple):
    pixel: np.ndarray
    depth: np.ndarray
    cell: np.ndarray
    leap: np.ndarray


@jit(**FAST)
def cast_rays(terrain: Terrain, camera: Camera) -> Hits:
    """Advance all unfinished rays a leap at a time, with arithmetic and look-ups in separate loops."""
    blocks, clearance = terrain.blocks.reshape(CELLS), terrain.clearance.reshape(CELLS)
    hits = Hits(np.empty(PIXELS, f32), np.full(PIXELS, NOTHING, f32), np.zeros(PIXELS, u32))
    rays = _Rays(
        np.empty(PIXELS, u32), np.zeros(PIXELS, f32), np.empty(PIXELS, u32), np.empty(PIXELS, np.uint8)
    )
    for pixel in range(PIXELS):
        rays.pixel[pixel] = pixel
    rays.cell.fill(flat_index(camera, (ZERO, ZERO, ZERO)))
    count, ceiling = PIXELS, f32(terrain.ceiling[0])
    if 0 < clearance[rays.cell[0]] < SEE_THROUGH:
        rays.leap.fill(clearance[rays.cell[0]])
        _leap(camera, ceiling, rays, count)
    for _ in range(_MAX_LEAPS):
        count = _keep_unfinished(blocks, clearance, camera, rays, count, hits)
        if count == 0:
            break
        _leap(camera, ceiling, rays, count)
    return hits


@jit(**FAST, _nrt=False)
def _leap(camera: Camera, ceiling: float, rays: _Rays, count: int) -> None:
    # Rounded up to whole vectors: moving a few finished rays costs less than a scalar remainder.
    for index in range((count + 31) // 32 * 32):
        ray = ray_through(camera, rays.pixel[index])
        cell, leap = cell_at(camera, ray, rays.depth[index]), rays.leap[index]
        cube = crossings(camera, ray, cell, f32(np.int32(leap >> 4)) - HALF)
        layer = crossings(camera, ray, cell, f32(np.int32(leap & 15)) - HALF)
        next_layer = crossings(camera, ray, cell, HALF)[1]
        depth = max(min(cube[0], cube[1], cube[2]), min(layer[0], next_layer, layer[2]))
        cell = cell_at(camera, ray, depth)
        too_far = depth * depth * dot(ray, ray) > f32(VIEW_DISTANCE**2)
        too_high = (camera.home[1] + cell[1] >= ceiling) & (ray[1] > ZERO)
        rays.depth[index] = NOTHING if too_far | too_high else depth
        rays.cell[index] = _BEYOND if too_far | too_high else flat_index(camera, cell)


@jit(**FAST, _nrt=False)
def _keep_unfinished(
    blocks: np.ndarray, clearance: np.ndarray, camera: Camera, rays: _Rays, count: int, hits: Hits
) -> int:
    kept = np.uint64(0)
    for index in range(count):
        pixel, depth, cell = rays.pixel[index], rays.depth[index], rays.cell[index]
        leap = np.uint8(clearance[min(cell, u32(CELLS - 1))] * (cell != _BEYOND))
        if leap == SEE_THROUGH:
            if blocks[cell] == WATER:
                hits.water_depth[pixel] = min(hits.water_depth[pixel], depth)
            else:
                depth, hits.sprite[pixel] = _meet_sprite(camera, pixel, depth, blocks[cell])
            leap = np.uint8(0 if hits.sprite[pixel] else ONE_CELL)
        hits.depth[pixel] = depth
        rays.pixel[kept], rays.depth[kept], rays.leap[kept] = pixel, depth, leap
        kept += np.uint64(leap != 0)
    return int(np.int64(kept))


@jit(**INLINE)
def texel_at(across: float, up: float) -> float:
    """The place within a texture of a point on its face."""
    row = np.floor(clamp((ONE - up) * f32(SIZE), 0, SIZE - 1))
    return row * f32(SIZE) + np.floor(clamp(across * f32(SIZE), 0, SIZE - 1))


@jit(**INLINE)
def _side_colour(block: int, across: float, up: float) -> int:
    return ATLAS[u32(block * BLOCK_TEXELS + SIDE * FACE_TEXELS + int(texel_at(across, up)))]


@jit(**FAST)
def _meet_sprite(camera: Camera, pixel: int, depth: float, block: int) -> tuple[float, int]:
    """A plant or torch is its picture on both diagonals of its block."""
    ray = ray_through(camera, pixel)
    eye = minus(camera.eye, cell_at(camera, ray, depth))
    first = (eye[2] - eye[0]) / (ray[0] - ray[2] + f32(1e-12))
    second = (ONE - eye[2] - eye[0]) / (ray[0] + ray[2] + f32(1e-12))
    for meeting in (min(first, second), max(first, second)):
        x, y, _ = along(eye, ray, meeting)
        if (meeting > _NEAREST) & (abs(x - HALF) < HALF) & (abs(y - HALF) < HALF):
            colour = _side_colour(block, x, y)
            if colour:
                return meeting, colour
    return depth, u32(0)


@jit(**FAST, _nrt=False)
def add_drops(camera: Camera, drops: np.ndarray, hits: Hits) -> None:
    """Draw each dropped item as a small cube, testing only the pixels around it."""
    radius = f32(DROP_RADIUS)
    for drop in range(len(drops)):
        centre = minus((f32(drops[drop, 0]), f32(drops[drop, 1]), f32(drops[drop, 2])), camera.home)
        offset, corner = minus(centre, camera.eye), minus(centre, (HALF, HALF, HALF))
        ahead = dot(offset, camera.forward)
        if ahead < 2 * DROP_RADIUS:
            continue
        for row in _covered(dot(offset, camera.down), ahead):
            for column in _covered(dot(offset, camera.right), ahead):
                pixel = row * FRAME_SIDE + column
                ray = ray_through(camera, pixel)
                entries, exits = (
                    crossings(camera, ray, corner, -radius),
                    crossings(camera, ray, corner, radius),
                )
                depth = max(entries[0], entries[1], entries[2])
                if depth < min(exits[0], exits[1], exits[2], hits.depth[pixel]):
                    x, y, z = along(
                        (HALF, HALF, HALF), minus(along(camera.eye, ray, depth), centre), HALF / radius
                    )
                    across, up = z if depth == entries[0] else x, z if depth == entries[1] else y
                    colour = _side_colour(int(drops[drop, 3]), across, up)
                    if colour:
                        hits.depth[pixel], hits.sprite[pixel] = depth, colour


@jit
def _covered(sideways: float, ahead: float) -> range:
    """The rows or columns that a drop may cover."""
    middle = FRAME_SIDE / 2 + sideways / ahead / PIXEL_PITCH
    spread = (1 + abs(sideways / ahead)) * 2 * DROP_RADIUS / ahead / PIXEL_PITCH + 1
    return range(max(int(middle - spread), 0), min(int(middle + spread), FRAME_SIDE))
