"""Walking, jumping, swimming and falling, and damage to the player."""

import math

from minerl_sim.blocks import LAVA, LEAVES, SOLID, WATER
from minerl_sim.jit import jit
from minerl_sim.physics.geometry import (
    SOLID_BITS,
    block_around,
    blocks_touching,
    body_box,
    box_at,
    eye_of,
    sweep_box,
)
from minerl_sim.physics.state import BACK, FORWARD, JUMP, LEFT, RIGHT, SNEAK, SPRINT, Game
from minerl_sim.rules import BODY, HEALTH
from minerl_sim.worldgen.terrain import Terrain
from mlagents_wrapper.tasks import TICKS_PER_SECOND

_MIN_SPEED = 0.003
_LEDGE = 0.6
_WADING_MARGIN = 0.4
_FLUID_BITS = (1 << WATER) | (1 << LAVA)


@jit
def _key(buttons: int, key: int) -> int:
    return 1 if buttons & key else 0


@jit
def _accelerate(game: Game, ahead: float, rightward: float) -> None:
    sin, cos = math.sin(math.radians(game.yaw)), math.cos(math.radians(game.yaw))
    game.velocity[0] -= ahead * sin + rightward * cos
    game.velocity[2] += ahead * cos - rightward * sin


@jit
def _touching_if_moved(game: Game, terrain: Terrain, dx: float, dy: float, dz: float) -> int:
    x, y, z = game.position[0] + dx, game.position[1] + dy, game.position[2] + dz
    return blocks_touching(terrain, box_at(x, y, z, BODY.half_width, BODY.height))


@jit
def _move_and_collide(game: Game, terrain: Terrain, stop_at_ledge: bool) -> None:
    game.against_wall = False
    for axis in (1, 0, 2):
        wanted = game.velocity[axis]
        if stop_at_ledge and axis != 1:
            dx, dz = (wanted, 0.0) if axis == 0 else (0.0, wanted)
            if not _touching_if_moved(game, terrain, dx, -_LEDGE, dz) & SOLID_BITS:
                continue
        moved = sweep_box(terrain, body_box(game), axis, wanted)
        game.position[axis] += moved
        if moved != wanted:
            game.velocity[axis] = 0.0
        if axis == 1:
            game.on_ground = moved > wanted
            game.fall_distance -= min(moved, 0.0)
        elif moved != wanted:
            game.against_wall = True


@jit
def _jump(game: Game) -> None:
    game.velocity[1] = BODY.jump_speed
    game.jump_delay = BODY.jump_delay
    game.food -= HEALTH.sprint_jump_cost if game.sprinting else HEALTH.jump_cost
    if game.sprinting:
        _accelerate(game, BODY.sprint_jump_boost, 0.0)


@jit
def _detect_fluids(game: Game, terrain: Terrain) -> None:
    x, y, z = game.position[0], game.position[1] + _WADING_MARGIN, game.position[2]
    kinds = blocks_touching(terrain, box_at(x, y, z, BODY.half_width, BODY.height - 2 * _WADING_MARGIN))
    game.in_water = kinds & (1 << WATER) != 0
    game.in_lava = kinds & (1 << LAVA) != 0


@jit
def move(game: Game, terrain: Terrain, buttons: int) -> None:
    sneaking = buttons & SNEAK != 0
    game.eye_height = BODY.sneaking_eye_height if sneaking else BODY.eye_height
    strength = BODY.key_strength * (BODY.sneak_factor if sneaking else 1.0)
    ahead = (_key(buttons, FORWARD) - _key(buttons, BACK)) * strength
    rightward = (_key(buttons, RIGHT) - _key(buttons, LEFT)) * strength
    can_sprint = ahead > 0 and not sneaking and not game.against_wall and game.food >= HEALTH.food_to_sprint
    game.sprinting = can_sprint and (game.sprinting or buttons & SPRINT != 0)
    for axis in range(3):
        if abs(game.velocity[axis]) < _MIN_SPEED:
            game.velocity[axis] = 0.0

    _detect_fluids(game, terrain)
    swimming = game.in_water or game.in_lava
    game.jump_delay = game.jump_delay - 1 if buttons & JUMP else 0.0
    if buttons & JUMP and swimming:
        game.velocity[1] += BODY.swim_lift
    elif buttons & JUMP and game.on_ground and game.jump_delay <= 0:
        _jump(game)

    if swimming:
        acceleration = BODY.swim_acceleration
        friction = BODY.water_friction if game.in_water else BODY.lava_friction
    else:
        acceleration = BODY.ground_acceleration if game.on_ground else BODY.air_acceleration
        acceleration *= BODY.sprint_factor if game.sprinting else 1.0
        friction = BODY.ground_friction if game.on_ground else BODY.air_friction
    acceleration /= max(1.0, math.hypot(ahead, rightward))
    _accelerate(game, ahead * acceleration, rightward * acceleration)
    height_before = game.position[1]
    _move_and_collide(game, terrain, sneaking and game.on_ground)
    if game.sprinting and game.on_ground:
        game.food -= HEALTH.sprint_cost * math.hypot(game.velocity[0], game.velocity[2])

    game.velocity[0] *= friction
    game.velocity[2] *= friction
    if not swimming:
        game.velocity[1] = (game.velocity[1] - BODY.gravity) * BODY.vertical_drag
        return
    game.velocity[1] = game.velocity[1] * friction - BODY.sink_rate
    rise = game.velocity[1] + _LEDGE + height_before - game.position[1]
    above = _touching_if_moved(game, terrain, game.velocity[0], rise, game.velocity[2])
    if game.against_wall and not above & (SOLID_BITS | _FLUID_BITS):
        game.velocity[1] = BODY.climb_out_speed


@jit
def _hurt(game: Game, damage: float) -> None:
    if game.hurt_delay <= 0:
        game.health -= damage
        game.hurt_delay = HEALTH.hurt_delay


@jit
def update_health(game: Game, terrain: Terrain) -> None:
    """Apply this tick's damage from falls, lava, fire, drowning, suffocation and hunger, or heal."""
    game.hurt_delay -= 1
    _detect_fluids(game, terrain)
    if game.in_water:
        game.fall_distance = game.burning = 0.0
    if game.on_ground:
        game.health -= max(0, math.ceil(game.fall_distance - HEALTH.safe_fall - 1e-6))
        game.fall_distance = 0.0
    if game.in_lava:
        game.burning = HEALTH.burn_time
        _hurt(game, HEALTH.lava_damage)
    elif game.burning > 0:
        game.burning -= 1
        if game.burning % TICKS_PER_SECOND == 0:
            _hurt(game, 1.0)

    at_eye = block_around(terrain, eye_of(game))
    game.air = game.air - 1 if at_eye == WATER else HEALTH.air
    if game.air <= -TICKS_PER_SECOND:
        game.air = 0.0
        _hurt(game, HEALTH.drowning_damage)
    if SOLID[at_eye] and at_eye != LEAVES:
        _hurt(game, 1.0)

    if game.ticks % HEALTH.heal_period == 0:
        if game.food <= 0:
            _hurt(game, 1.0)
        elif game.food >= HEALTH.food_to_heal and 0 < game.health < HEALTH.full:
            game.health += 1
            game.food -= HEALTH.heal_cost
