"""All that the teacher reads from the world: its body, inventory, compass, and rays cast within its view."""

import math
from typing import NamedTuple

import numpy as np

from minerl_sim.blocks import AIR, OPAQUE, WATER
from minerl_sim.env import WorldEnv
from minerl_sim.grid import inside
from minerl_sim.jit import jit
from minerl_sim.physics.geometry import (
    Cell,
    Vector,
    crosshair,
    dot,
    eye_of,
    first_crossing,
    in_view,
    view_axes,
)
from minerl_sim.physics.interaction import overlaps_body
from minerl_sim.physics.state import HAND, boxed
from minerl_sim.rules import DROPS, INTERACTION, ITEM_NAMES
from minerl_sim.teacher.skills.memory import Memory, cell_of
from minerl_sim.worldgen.terrain import Terrain

SCAN_PERIOD = 4
SIGHT = 36
_RAYS_ACROSS = 22
_WATER_SIGHT = 4
_DROP_SIGHT = 6.0
_DROP_MEMORY = 60


class Drop(NamedTuple):
    item: str
    position: Vector
    seen_at: int


@jit
def _cast(
    world: np.ndarray,
    known: np.ndarray,
    seen_at: np.ndarray,
    now: int,
    eye: Vector,
    ray: Vector,
    reach: float,
) -> bool:
    """Remember each cell along a unit ray. True if nothing stops it within reach."""
    x, y, z = math.floor(eye[0]), math.floor(eye[1]), math.floor(eye[2])
    step_x, next_x, stride_x = first_crossing(eye[0], ray[0])
    step_y, next_y, stride_y = first_crossing(eye[1], ray[1])
    step_z, next_z, stride_z = first_crossing(eye[2], ray[2])
    water = 0
    while inside(x, y, z):
        block = known[x, y, z] = world[x, y, z]
        if block != AIR:
            seen_at[x, y, z] = now
            if block == WATER:
                water += 1
            if OPAQUE[block] or water > _WATER_SIGHT:
                return False
        if min(next_x, next_y, next_z) > reach:
            return True
        if next_x <= next_y and next_x <= next_z:
            x, next_x = x + step_x, next_x + stride_x
        elif next_y <= next_z:
            y, next_y = y + step_y, next_y + stride_y
        else:
            z, next_z = z + step_z, next_z + stride_z
    return False


@jit
def _unit(x: float, y: float, z: float) -> Vector:
    scale = 1 / math.sqrt(x * x + y * y + z * z)
    return x * scale, y * scale, z * scale


@jit
def _slopes(shift: float) -> np.ndarray:
    return np.tan(
        np.radians(INTERACTION.half_fov * (2 * (np.arange(_RAYS_ACROSS) + shift % 1) / _RAYS_ACROSS - 1))
    )


@jit
def _scan(boxed_game: np.ndarray, world: np.ndarray, known: np.ndarray, seen_at: np.ndarray) -> list[int]:
    """Cast a grid of rays, offset differently each time to cover its gaps. Returns the drops in sight."""
    game = boxed_game[0]
    eye = eye_of(game)
    ahead, right, up = view_axes(game)
    scan = game.ticks / SCAN_PERIOD
    columns = _slopes(scan * 0.7549)
    for v in _slopes(scan * 0.5698):
        for u in columns:
            ray = _unit(
                ahead[0] + u * right[0] + v * up[0], ahead[1] + v * up[1], ahead[2] + u * right[2] + v * up[2]
            )
            _cast(world, known, seen_at, game.ticks, eye, ray, float(SIGHT))
    in_sight = []
    for index in range(game.drop_count):
        x, y, z = game.drop_position[index]
        offset = (x - eye[0], y + 2 * DROPS.half_size - eye[1], z - eye[2])
        distance = math.sqrt(dot(offset, offset))
        near = 0 < distance < _DROP_SIGHT and in_view(game, offset)
        if near and _cast(world, known, seen_at, game.ticks, eye, _unit(*offset), distance):
            in_sight.append(index)
    return in_sight


@jit
def _read_state(boxed_game: np.ndarray, terrain: Terrain, known: np.ndarray, seen_at: np.ndarray) -> tuple:
    game = boxed_game[0]
    eye = eye_of(game)
    _cast(terrain.blocks, known, seen_at, game.ticks, eye, view_axes(game)[0], INTERACTION.reach)
    target, cell, before = crosshair(game, terrain)
    return (
        (game.ticks, game.inventory_changed),
        ((game.position[0], game.position[1], game.position[2]), eye, game.pitch, game.yaw),
        (game.on_ground, game.against_wall, game.in_water, game.velocity[0], game.velocity[2]),
        (target, cell, before, target != AIR and not overlaps_body(game, before)),
    )


class Perception:
    def __init__(self, env: WorldEnv) -> None:
        self._game, self._terrain, self._navigation = env.game, env.terrain, env.navigation
        self.memory = Memory()
        self.drops: dict[int, Drop] = {}
        """Dropped items seen lately, by the tick on which they appeared."""
        self.items = dict.fromkeys(ITEM_NAMES, 0)
        self.last_gain = 0
        self.target, self.target_cell = AIR, (0, 0, 0)
        self._check_inventory()
        self.update()

    def update(self) -> None:
        clock, pose, footing, aim = _read_state(
            boxed(self._game), self._terrain, self.memory.blocks, self.memory.seen_at
        )
        self.now, inventory_changed = clock
        self.feet, self.eye, self.pitch, self.yaw = pose
        self.on_ground, self.against_wall, self.in_water, *self.velocity = footing
        broke_through = self.target != AIR and self.memory[self.target_cell] == AIR
        self.target, self.target_cell, self.cell_before_target, self.can_place = aim
        self.cell: Cell = cell_of((self.feet[0], self.feet[1] + 0.01, self.feet[2]))
        self.compass = self._navigation.needle.angle if self._navigation else 0.0
        if inventory_changed:
            self.last_gain = self.now
            self._check_inventory()
        if broke_through or self.now % SCAN_PERIOD == 0:
            self._update_view()

    def _check_inventory(self) -> None:
        before, self.items = self.items, dict(zip(ITEM_NAMES, self._game["totals"].tolist(), strict=True))
        self.held = ITEM_NAMES[self._game["slot_item"][HAND]]
        self.drops = {
            key: drop for key, drop in self.drops.items() if self.items[drop.item] <= before[drop.item]
        }

    def _update_view(self) -> None:
        game = self._game
        self.drops = {key: drop for key, drop in self.drops.items() if self.now - drop.seen_at < _DROP_MEMORY}
        for index in _scan(boxed(game), self._terrain.blocks, self.memory.blocks, self.memory.seen_at):
            item = ITEM_NAMES[game["drop_item"][index]]
            position = tuple(game["drop_position"][index].tolist())
            self.drops[int(game["drop_born"][index])] = Drop(item, position, self.now)
