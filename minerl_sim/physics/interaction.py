"""Breaking and placing the block under the crosshair."""

from minerl_sim.blocks import AIR, LAVA, SOLID, TALL_GRASS, TORCH, WATER
from minerl_sim.jit import jit
from minerl_sim.physics.drops import spawn_drop
from minerl_sim.physics.flow import schedule_update
from minerl_sim.physics.geometry import Cell, block_around, body_box, cells_along, crosshair, eye_of
from minerl_sim.physics.inventory import take, wear_held_tool
from minerl_sim.physics.state import HAND, Game, random_uniform
from minerl_sim.rules import (
    BREAK_TICKS,
    EMPTY,
    FLOW,
    HARDNESS,
    HARVESTS,
    HEALTH,
    INTERACTION,
    PLACES_AS,
    RARE_DROP,
    RARE_DROP_PROB,
    USUAL_DROP,
)
from minerl_sim.worldgen.terrain import Terrain, block_at, set_block


@jit
def _remove_block(game: Game, terrain: Terrain, cell: Cell, tool: int) -> None:
    x, y, z = cell
    block = block_at(terrain, x, y, z)
    set_block(terrain, x, y, z, AIR)
    item = RARE_DROP[block] if random_uniform(game) < RARE_DROP_PROB[block] else USUAL_DROP[block]
    if item != EMPTY and HARVESTS[block, tool]:
        spawn_drop(game, item, cell)
    schedule_update(game, terrain, x, y, z, int(FLOW.spread))


@jit
def _break(game: Game, terrain: Terrain, block: int, cell: Cell) -> None:
    tool = game.slot_item[HAND]
    _remove_block(game, terrain, cell, tool)
    x, y, z = cell
    if block_at(terrain, x, y + 1, z) == TALL_GRASS:
        _remove_block(game, terrain, (x, y + 1, z), tool)
    game.crack[3] = 0.0
    game.food -= HEALTH.break_cost
    if HARDNESS[block] > 0:
        game.break_delay = INTERACTION.break_delay
        wear_held_tool(game)


@jit
def attack(game: Game, terrain: Terrain, pressed: bool) -> None:
    if game.break_delay > 0:
        game.break_delay -= 1
        return
    if not pressed:
        game.crack[3] = 0.0
        return
    block, cell, _ = crosshair(game, terrain)
    tool = game.slot_item[HAND]
    if (game.crack[0], game.crack[1], game.crack[2]) != cell or tool != game.crack_tool:
        game.crack[0], game.crack[1], game.crack[2] = cell
        game.crack[3] = 0.0
        game.crack_tool = tool
    if HARDNESS[block] < 0:
        game.crack[3] = 0.0
        return
    ticks = BREAK_TICKS[block, tool]
    if not game.on_ground:
        ticks *= INTERACTION.break_slowdown
    if block_around(terrain, eye_of(game)) == WATER:
        ticks *= INTERACTION.break_slowdown
    game.crack[3] += 1 / max(ticks, 1.0)
    if game.crack[3] > 1 - 1e-9:
        _break(game, terrain, block, cell)


@jit
def overlaps_body(game: Game, cell: Cell) -> bool:
    for axis in range(3):
        first, after = cells_along(body_box(game), axis)
        if not first <= cell[axis] < after:
            return False
    return True


@jit
def place(game: Game, terrain: Terrain, item: int, by_click: bool) -> None:
    """A click can hang a torch on a wall. Malmo's command always stands it up, so it drops with no floor."""
    if game.totals[item] == 0:
        return
    target, cell, before = crosshair(game, terrain)
    x, y, z = cell if target == TALL_GRASS else before
    block = PLACES_AS[item]
    replaced = block_at(terrain, x, y, z)
    if target == AIR or SOLID[replaced] or replaced == TORCH:
        return
    if SOLID[block] and overlaps_body(game, (x, y, z)):
        return
    if block == TORCH and replaced in (WATER, LAVA):
        return
    if block == TORCH and not SOLID[block_at(terrain, x, y - 1, z)]:
        if not by_click:
            take(game, item)
            spawn_drop(game, item, (x, y, z))
            return
        if y < cell[1]:  # under a ceiling
            return
    set_block(terrain, x, y, z, block)
    if block_at(terrain, x, y, z) == block:  # set_block does nothing outside the world
        take(game, item)
