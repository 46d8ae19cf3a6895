"""Block updates: sand and gravel fall, and water and lava flow, into emptied cells."""

from minerl_sim.blocks import AIR, FALLS, LAVA, SOLID, TALL_GRASS, TORCH, WATER
from minerl_sim.jit import jit
from minerl_sim.physics.state import MAX_UPDATES, Game
from minerl_sim.rules import FLOW
from minerl_sim.worldgen.terrain import Terrain, block_at, set_block

_SIDES = ((1, 0), (-1, 0), (0, 1), (0, -1))


@jit
def _inflow(terrain: Terrain, x: int, y: int, z: int) -> int:
    """The block that would move into a cell, or air."""
    here, above = block_at(terrain, x, y, z), block_at(terrain, x, y + 1, z)
    if FALLS[above] and not SOLID[here]:
        return above
    if here != AIR and here != TALL_GRASS and here != TORCH:
        return AIR
    if above in (WATER, LAVA):
        return above
    for dx, dz in _SIDES:
        beside = block_at(terrain, x + dx, y, z + dz)
        if beside in (WATER, LAVA):
            return beside
    return AIR


@jit
def schedule_update(game: Game, terrain: Terrain, x: int, y: int, z: int, spread: int) -> None:
    """Schedule the filling of a cell. A fluid that fills it may go `spread` cells further sideways."""
    block = _inflow(terrain, x, y, z)
    if block != AIR and game.update_count < MAX_UPDATES:
        if block == WATER:
            delay = FLOW.water_delay
        elif block == LAVA:
            delay = FLOW.lava_delay
        else:
            delay = FLOW.fall_delay
        for column, value in enumerate((x, y, z, game.ticks + int(delay), spread)):
            game.updates[game.update_count, column] = value
        game.update_count += 1


@jit
def _fill(game: Game, terrain: Terrain, x: int, y: int, z: int, spread: int) -> None:
    block = _inflow(terrain, x, y, z)
    if block == AIR:
        return
    set_block(terrain, x, y, z, block)
    if FALLS[block]:
        set_block(terrain, x, y + 1, z, AIR)
        schedule_update(game, terrain, x, y + 1, z, spread)
    if not SOLID[block_at(terrain, x, y - 1, z)]:
        schedule_update(game, terrain, x, y - 1, z, spread)
    elif not FALLS[block] and spread > 0:
        for dx, dz in _SIDES:
            schedule_update(game, terrain, x + dx, y, z + dz, spread - 1)


@jit
def update_flow(game: Game, terrain: Terrain) -> None:
    updates = game.updates
    for index in range(game.update_count - 1, -1, -1):
        if updates[index, 3] <= game.ticks:
            x, y, z, spread = updates[index, 0], updates[index, 1], updates[index, 2], updates[index, 4]
            game.update_count -= 1
            for column in range(5):
                updates[index, column] = updates[game.update_count, column]
            _fill(game, terrain, x, y, z, spread)
