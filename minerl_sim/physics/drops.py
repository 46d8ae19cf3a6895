"""Dropped items: spawning, falling and pickup."""

import math

import numpy as np

from minerl_sim.blocks import LAVA, SOLID
from minerl_sim.jit import jit
from minerl_sim.physics.geometry import Cell, block_around, box_at, sweep_box
from minerl_sim.physics.inventory import give
from minerl_sim.physics.state import MAX_DROPS, Game, random_uniform
from minerl_sim.rules import BODY, DRAWN_AS, DROPS
from minerl_sim.worldgen.terrain import Terrain, block_at

_POP_SPEED, _SCATTER_SPEED, _PUSH_OUT_SPEED = 0.2, 0.1, 0.2
_AT_REST = 1e-3
_NEIGHBOURS = ((1, 0, 0), (-1, 0, 0), (0, 0, 1), (0, 0, -1), (0, 1, 0))
_IDLE_CHECK_PERIOD = 8


@jit
def _remove(game: Game, index: int) -> None:
    game.drop_count -= 1
    for at in range(index, game.drop_count):
        game.drop_item[at], game.drop_born[at] = game.drop_item[at + 1], game.drop_born[at + 1]
        for axis in range(3):
            game.drop_position[at, axis] = game.drop_position[at + 1, axis]
            game.drop_velocity[at, axis] = game.drop_velocity[at + 1, axis]


@jit
def spawn_drop(game: Game, item: int, cell: Cell) -> None:
    if game.drop_count == MAX_DROPS:
        _remove(game, 0)
    index = game.drop_count
    game.drop_count += 1
    game.drop_item[index], game.drop_born[index] = item, game.ticks
    for axis in range(3):
        game.drop_position[index, axis] = cell[axis] + 0.25 + 0.5 * random_uniform(game)
        game.drop_velocity[index, axis] = (
            _POP_SPEED if axis == 1 else _SCATTER_SPEED * (2 * random_uniform(game) - 1)
        )


@jit
def _push_out(terrain: Terrain, position: np.ndarray) -> None:
    """Move a buried item toward an open side, or else up."""
    x, y, z = math.floor(position[0]), math.floor(position[1] + DROPS.half_size), math.floor(position[2])
    for direction in _NEIGHBOURS:
        if direction[1] or not SOLID[block_at(terrain, x + direction[0], y, z + direction[2])]:
            for axis in range(3):
                position[axis] += _PUSH_OUT_SPEED * direction[axis]
            return


@jit
def _fall(terrain: Terrain, position: np.ndarray, velocity: np.ndarray) -> None:
    velocity[1] -= DROPS.gravity
    friction = DROPS.drag
    for axis in (1, 0, 2):
        box = box_at(position[0], position[1], position[2], DROPS.half_size, 2 * DROPS.half_size)
        moved = sweep_box(terrain, box, axis, velocity[axis])
        position[axis] += moved
        if axis == 1 and moved > velocity[1]:
            friction = DROPS.ground_friction
        stopped = moved != velocity[axis] or (axis != 1 and abs(moved) < _AT_REST)
        velocity[axis] = 0.0 if stopped else velocity[axis] * friction


@jit
def _within_pickup(game: Game, x: float, y: float, z: float) -> bool:
    reach = BODY.half_width + DROPS.pickup_reach + DROPS.half_size
    beside = abs(x - game.position[0]) < reach and abs(z - game.position[2]) < reach
    lowest = -DROPS.pickup_height - 2 * DROPS.half_size
    return beside and lowest < y - game.position[1] < BODY.height + DROPS.pickup_height


@jit
def update_drops(game: Game, terrain: Terrain) -> None:
    for index in range(game.drop_count - 1, -1, -1):
        x, y, z = game.drop_position[index, 0], game.drop_position[index, 1], game.drop_position[index, 2]
        age = game.ticks - game.drop_born[index]
        if age >= DROPS.pickup_delay and _within_pickup(game, x, y, z) and give(game, game.drop_item[index]):
            _remove(game, index)
            continue
        # Most items are at rest, so save time by checking their floor only every few ticks.
        moving = game.drop_velocity[index, 0] or game.drop_velocity[index, 1] or game.drop_velocity[index, 2]
        if not moving and age % _IDLE_CHECK_PERIOD:
            continue
        around = block_around(terrain, (x, y + DROPS.half_size, z))
        if around == LAVA or age >= DROPS.lifetime:
            _remove(game, index)
        elif SOLID[around]:
            _push_out(terrain, game.drop_position[index])
        else:
            _fall(terrain, game.drop_position[index], game.drop_velocity[index])


@jit
def drops_to_draw(game: Game) -> np.ndarray:
    """For each item, its centre and the block that it looks like."""
    drawn = np.empty((game.drop_count, 4), np.float32)
    for index in range(game.drop_count):
        for axis in range(3):
            drawn[index, axis] = game.drop_position[index, axis] + (DROPS.half_size if axis == 1 else 0.0)
        drawn[index, 3] = DRAWN_AS[game.drop_item[index]]
    return drawn
