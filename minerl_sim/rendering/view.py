"""The player's view: shading of the ray hits with textures, light, water and fog."""

from typing import NamedTuple

import numpy as np

from minerl_sim.blocks import LAVA, WATER
from minerl_sim.grid import CELLS
from minerl_sim.jit import jit
from minerl_sim.rendering.camera import (
    FAST,
    HALF,
    INLINE,
    NO_HIT,
    ONE,
    PIXELS,
    VIEW_DISTANCE,
    ZERO,
    Camera,
    Vector,
    along,
    cell_at,
    clamp,
    crossings,
    dot,
    f32,
    flat_index,
    make_camera,
    minus,
    mix,
    ray_through,
    u32,
)
from minerl_sim.rendering.raycast import Hits, add_drops, cast_rays, texel_at
from minerl_sim.rendering.sky import Lighting, Sky, light_colour, sky_at, sky_colour
from minerl_sim.rendering.textures import BLOCK_TEXELS, BOTTOM, CRACKS, FACE_TEXELS, SIDE, TOP
from minerl_sim.worldgen.light import FULL, WALL
from minerl_sim.worldgen.terrain import Terrain

Pose = tuple[float, float, float, float, float]
"""The eye's x, y and z, then degrees: yaw 0 looks to +z, yaw 90 to -x, and positive pitch down."""

FOG_START = 0.75 * VIEW_DISTANCE
_WATER_COLOUR = (f32(54), f32(72), f32(240))
_DEEP_WATER_COLOUR = (f32(10), f32(16), f32(72))
_LAVA_COLOUR = (f32(153), f32(26), ZERO)
_BRIGHTEST_GLOW = 0x0E0E0E0E

# Row offsets into `Surfaces.indices` and `.weights`. Light is sampled from the four cells in front of the
# face that are nearest the hit; blending them gives smooth lighting and ambient occlusion.
_BLOCK, _TEXEL, _FRONT, _BESIDE, _ABOVE, _DIAGONAL = (row * PIXELS for row in range(6))
_TO_BESIDE, _TO_ABOVE, _SHADE, _CRACKED_SHADE = (row * PIXELS for row in range(4))


class Surfaces(NamedTuple):
    indices: np.ndarray
    weights: np.ndarray
    colour: np.ndarray
    lights: np.ndarray
    """The light of the four sampled cells, a byte each."""


def new_buffers(atlas: np.ndarray) -> tuple[Hits, Surfaces]:
    hits = Hits(np.empty(PIXELS, f32), np.empty(PIXELS, f32), np.empty(PIXELS, u32), atlas)
    return hits, Surfaces(np.empty(6 * PIXELS, u32), np.empty(4 * PIXELS, f32), *np.empty((2, PIXELS), u32))


@jit(**FAST)
def trace(terrain: Terrain, pose: Pose, drops: np.ndarray, hits: Hits, surfaces: Surfaces) -> None:
    """Find what each pixel shows. Each row of `drops` is a centre x, y, z and a block id."""
    camera = make_camera(*pose)
    cast_rays(terrain, camera, hits)
    add_drops(camera, drops, hits)
    _locate(camera, hits.depth, surfaces.indices, surfaces.weights)
    # Colour and light start as zeros: a ray that ends in far water hits no surface, yet is shaded.
    surfaces.colour.fill(0)
    surfaces.lights.fill(0)
    _look_up(terrain.blocks.reshape(CELLS), terrain.light.reshape(CELLS), hits, surfaces)


@jit(**FAST)
def paint(
    terrain: Terrain,
    pose: Pose,
    time_of_day: float,
    lighting: Lighting,
    crack: np.ndarray,
    hits: Hits,
    surfaces: Surfaces,
    out: np.ndarray,
) -> None:
    """Colour what `trace` found into `out`, a contiguous uint8 [64, 64, 3]."""
    camera = make_camera(*pose)
    blocks, light = terrain.blocks.reshape(CELLS), terrain.light.reshape(CELLS)
    for pixel in range(PIXELS):
        surfaces.weights[_CRACKED_SHADE + pixel] = surfaces.weights[_SHADE + pixel]
    if crack[3] > 0:
        cracked = flat_index(camera, minus((f32(crack[0]), f32(crack[1]), f32(crack[2])), camera.origin))
        _add_cracks(cracked, crack[3], hits, surfaces)
    eye_cell = flat_index(camera, (ZERO, ZERO, ZERO))
    packed = np.empty(PIXELS, u32)
    sky = sky_at(time_of_day, light[eye_cell] >> 4 == 0, lighting)
    _shade(camera, sky, blocks[eye_cell], hits, surfaces, packed)
    channels = out.reshape(3 * PIXELS)
    for pixel in range(PIXELS):
        for channel in range(3):
            channels[3 * pixel + channel] = packed[pixel] >> 8 * channel


@jit(**FAST, _nrt=False)
def _locate(camera: Camera, depths: np.ndarray, indices: np.ndarray, weights: np.ndarray) -> None:
    for pixel in range(PIXELS):
        ray, depth = ray_through(camera, pixel), depths[pixel]
        cell = cell_at(camera, ray, depth)
        entries = crossings(camera, ray, cell, -HALF)
        level = (entries[1] >= entries[0]) & (entries[1] >= entries[2])
        faces_x = (not level) & (entries[0] > entries[2])
        inward = (f32(faces_x), f32(level), ONE - f32(faces_x) - f32(level))
        across = (ONE - inward[0], ZERO, inward[0])
        up = (ZERO, ONE - inward[1], inward[1])
        point = minus(along(camera.eye, ray, depth), cell)
        u, v = dot(point, across), dot(point, up)
        rising = dot(ray, inward) > ZERO

        level_face = f32(BOTTOM) if rising else f32(TOP)
        face = level_face if level else f32(SIDE)
        mip_level = f32(depth > f32(3)) + f32(depth > f32(6)) + f32(depth > f32(12))
        indices[_BLOCK + pixel] = flat_index(camera, cell)
        indices[_TEXEL + pixel] = np.int32((mip_level * f32(3) + face) * f32(FACE_TEXELS) + texel_at(u, v))

        front = along(cell, inward, -ONE if rising else ONE)
        beside = along(front, across, ONE if u > HALF else -ONE)
        step_up = ONE if v > HALF else -ONE
        indices[_FRONT + pixel] = flat_index(camera, front)
        indices[_BESIDE + pixel] = flat_index(camera, beside)
        indices[_ABOVE + pixel] = flat_index(camera, along(front, up, step_up))
        indices[_DIAGONAL + pixel] = flat_index(camera, along(beside, up, step_up))
        weights[_TO_BESIDE + pixel], weights[_TO_ABOVE + pixel] = abs(u - HALF), abs(v - HALF)
        level_shade = HALF if rising else ONE
        side_shade = f32(0.6) if faces_x else f32(0.8)
        weights[_SHADE + pixel] = level_shade if level else side_shade


@jit(**FAST, _nrt=False)
def _look_up(blocks: np.ndarray, light: np.ndarray, hits: Hits, surfaces: Surfaces) -> None:
    indices = surfaces.indices
    for pixel in range(PIXELS):
        cell = indices[_BLOCK + pixel]
        if hits.sprite[pixel]:
            surfaces.colour[pixel], surfaces.lights[pixel] = hits.sprite[pixel], light[cell] * 0x01010101
            surfaces.weights[_SHADE + pixel] = 0.9
        elif hits.depth[pixel] < NO_HIT:
            surfaces.colour[pixel] = hits.atlas[u32(blocks[cell] * BLOCK_TEXELS + indices[_TEXEL + pixel])]
            surfaces.lights[pixel] = (
                _BRIGHTEST_GLOW
                if blocks[cell] == LAVA
                else light[indices[_FRONT + pixel]]
                | light[indices[_BESIDE + pixel]] << 8
                | light[indices[_ABOVE + pixel]] << 16
                | light[indices[_DIAGONAL + pixel]] << 24
            )


@jit(**FAST)
def _add_cracks(cracked: int, progress: float, hits: Hits, surfaces: Surfaces) -> None:
    stage = np.ceil(progress * 10) / 10
    factors = np.empty(FACE_TEXELS)
    for texel in range(FACE_TEXELS):
        factors[texel] = 0.45 if CRACKS[texel] < stage else 1
    indices, weights = surfaces.indices, surfaces.weights
    for pixel in range(PIXELS):
        if (indices[_BLOCK + pixel] == cracked) & (hits.sprite[pixel] == 0):
            weights[_CRACKED_SHADE + pixel] *= factors[u32(indices[_TEXEL + pixel] & (FACE_TEXELS - 1))]


@jit(**INLINE)
def _byte(packed: int, place: int) -> float:
    return f32(np.int32(u32(packed >> u32(8 * place)) & u32(0xFF)))


@jit(**INLINE)
def _levels(light: float) -> Vector:
    """Sky light, block light, and 1 for an open cell; all 0 in an opaque one."""
    sky = np.floor(light / f32(16))
    return (ZERO, ZERO, ZERO) if light == f32(WALL) else (sky, light - sky * f32(16), ONE)


@jit(**INLINE)
def _blended_light(sky: Sky, lights: int, to_beside: float, to_above: float) -> Vector:
    beside, above = _levels(_byte(lights, 1)), _levels(_byte(lights, 2))
    diagonal = _levels(_byte(lights, 3) if beside[2] + above[2] > ZERO else f32(WALL))
    sky_level, glow, openness = mix(
        mix(_levels(_byte(lights, 0)), beside, to_beside), mix(above, diagonal, to_beside), to_above
    )
    per_open = ONE / max(openness, f32(0.01))
    colour = light_colour(sky, sky_level * per_open, glow * per_open)
    return along((ZERO, ZERO, ZERO), colour, f32(0.2) + f32(0.8) * openness)


@jit(**INLINE)
def _tinted(colour: Vector, tint: Vector, shade: float) -> Vector:
    return colour[0] * tint[0] * shade, colour[1] * tint[1] * shade, colour[2] * tint[2] * shade


@jit(**FAST, _nrt=False)
def _shade(camera: Camera, sky: Sky, eye_block: int, hits: Hits, surfaces: Surfaces, out: np.ndarray) -> None:
    water = _tinted(_WATER_COLOUR, light_colour(sky, f32(FULL), ZERO), f32(0.85))
    submerged = eye_block in (WATER, LAVA)
    fluid_fog, fluid_density = (
        (_DEEP_WATER_COLOUR, f32(0.25)) if eye_block == WATER else (_LAVA_COLOUR, f32(1e6))
    )
    water_share = f32(0.25) if submerged else f32(0.68)
    for pixel in range(PIXELS):
        ray, depth, texel = ray_through(camera, pixel), hits.depth[pixel], surfaces.colour[pixel]
        length, water_depth = np.sqrt(dot(ray, ray)), hits.water_depth[pixel]
        to_beside, to_above = surfaces.weights[_TO_BESIDE + pixel], surfaces.weights[_TO_ABOVE + pixel]
        light = _blended_light(sky, surfaces.lights[pixel], to_beside, to_above)
        colour = (_byte(texel, 0), _byte(texel, 1), _byte(texel, 2))
        colour = _tinted(colour, light, surfaces.weights[_CRACKED_SHADE + pixel])
        colour = mix(colour, water, water_share if water_depth < depth else ZERO)
        distance = (depth if submerged else min(depth, water_depth)) * length
        fog = clamp((distance - f32(FOG_START)) / f32(VIEW_DISTANCE - FOG_START), 0, 1)
        colour = mix(colour, sky_colour(sky, camera, ray, length), fog)
        fluid_share = ONE - ONE / (ONE + fluid_density * min(distance, f32(16)))
        red, green, blue = mix(colour, fluid_fog, fluid_share if submerged else ZERO)
        out[pixel] = np.int32(red) | np.int32(green) << 8 | np.int32(blue) << 16
