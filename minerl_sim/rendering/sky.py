"""The time of day: the sky, the fog, and the colour of light."""

import math
from typing import NamedTuple

import numpy as np

from minerl_sim.jit import jit
from minerl_sim.rendering.camera import INLINE, ONE, ZERO, Camera, Vector, clamp, dot, f32, mix

TICKS_PER_DAY = 24000
NOON = 6000
CLOUD_HEIGHT = 128
CLOUD_WIDTH = 12


class Lighting(NamedTuple):
    gamma: float
    glow: float
    """The strength of torches and lava."""
    sunlight: Vector
    zenith: Vector
    horizon: Vector


class Sky(NamedTuple):
    zenith: Vector
    horizon: Vector
    cloud: Vector
    sun: Vector
    """The direction of the sun, or by night of the moon."""
    daylight: float
    drift: float
    gamma: float
    glow: float
    sunlight: Vector


@jit
def _dimmed(colour: Vector, day: float, floor: Vector) -> Vector:
    return (
        f32(colour[0] * day + floor[0] * (1 - day)),
        f32(colour[1] * day + floor[1] * (1 - day)),
        f32(colour[2] * day + floor[2] * (1 - day)),
    )


@jit
def sky_at(time_of_day: float, underground: bool, lighting: Lighting) -> Sky:
    turn = (time_of_day - NOON) / TICKS_PER_DAY % 1
    angle = math.tau * (2 * turn + (1 - math.cos(math.pi * turn)) / 2) / 3  # Days are longer than nights.
    day = 0.0 if underground else min(max(2 * math.cos(angle) + 0.5, 0.0), 1.0)
    above = math.copysign(1.0, math.cos(angle))
    return Sky(
        _dimmed(lighting.zenith, day, (0, 0, 2)),
        _dimmed(lighting.horizon, day, (10, 12, 22)),
        _dimmed((204, 210, 230), day, (22, 22, 32)),
        (f32(-math.sin(angle) * above), f32(math.cos(angle) * above), ZERO),
        f32(0.2 + 0.8 * min(max(2 * math.cos(angle) + 0.2, 0.0), 1.0)),
        f32(0.03 * time_of_day),
        f32(lighting.gamma),
        f32(lighting.glow),
        _dimmed(lighting.sunlight, 1.0, (0, 0, 0)),
    )


@jit(**INLINE)
def sky_colour(sky: Sky, camera: Camera, ray: Vector, length: float) -> Vector:
    rise = ray[1] / length
    colour = mix(sky.horizon, sky.zenith, clamp(rise * f32(4) - f32(0.2), 0, 1))
    colour = mix(
        colour,
        (f32(255), f32(255), f32(235)),
        clamp((dot(ray, sky.sun) / length - f32(0.99)) * f32(200), 0, 1),
    )
    depth = (f32(CLOUD_HEIGHT) - camera.origin[1] - camera.eye[1]) / max(ray[1], f32(1e-3))
    x = np.floor((camera.origin[0] + camera.eye[0] + ray[0] * depth + sky.drift) / f32(CLOUD_WIDTH))
    z = np.floor((camera.origin[2] + camera.eye[2] + ray[2] * depth) / f32(CLOUD_WIDTH))
    cover = _hash(x, z) + f32(2) * _hash(np.floor(x / f32(3)), np.floor(z / f32(3)))
    return mix(colour, sky.cloud, clamp(rise * f32(3) - f32(0.7), 0, 0.8) if cover > f32(2.25) else ZERO)


@jit(**INLINE)
def _hash(x: float, z: float) -> float:
    value = x * (x * f32(0.137) + z * f32(0.419)) + z * z * f32(0.291)
    return value - np.floor(value)


@jit(**INLINE)
def _strength(level: float) -> float:
    return level / (f32(60) - f32(3) * level)


@jit(**INLINE)
def _with_gamma(amount: float, gamma: float) -> float:
    amount = clamp(amount * f32(0.96) + f32(0.03), 0, 1)
    shadow = (ONE - amount) * (ONE - amount)
    lifted = amount + gamma * (ONE - shadow * shadow - amount)
    return clamp(lifted * f32(0.96) + f32(0.03), 0, 1)


@jit(**INLINE)
def light_colour(sky: Sky, sky_level: float, glow_level: float) -> Vector:
    """The game's curve from light levels to colour: moonlight is blue, and a faint glow is red."""
    blue = _strength(sky_level) * (sky.daylight * f32(0.95) + f32(0.05))
    yellow = blue * (sky.daylight * f32(0.65) + f32(0.35))
    glow = _strength(glow_level) * sky.glow
    return (
        _with_gamma(yellow * sky.sunlight[0] + glow, sky.gamma),
        _with_gamma(yellow * sky.sunlight[1] + glow * (glow * f32(0.36) + f32(0.64)), sky.gamma),
        _with_gamma(blue * sky.sunlight[2] + glow * (glow * glow * f32(0.6) + f32(0.4)), sky.gamma),
    )
