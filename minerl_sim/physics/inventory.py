"""Slots, tool wear, and Malmo's equip, craft and smelt commands, which fail silently."""

import math

from minerl_sim.blocks import AIR, FURNACE
from minerl_sim.jit import jit
from minerl_sim.physics.geometry import dot, eye_of, in_view
from minerl_sim.physics.state import HAND, SLOTS, Game
from minerl_sim.rules import (
    BURN_TIME,
    DURABILITY,
    EMPTY,
    INTERACTION,
    ITEM_KINDS,
    RECIPE_MAKES,
    RECIPE_NEEDS,
    RECIPE_STATION,
)
from minerl_sim.worldgen.terrain import Terrain, block_at
from mlagents_wrapper.crafting import SMELT_TICKS


@jit
def _first_slot(game: Game, item: int, holding_under: float) -> int:
    for slot in range(SLOTS):
        if game.slot_item[slot] == item and game.slot_count[slot] < holding_under:
            return slot
    return -1


@jit
def give(game: Game, item: int) -> bool:
    """Add one item to the first stack with room, else the first empty slot. False if there is neither."""
    slot = _first_slot(game, item, 1.0 if DURABILITY[item] else INTERACTION.stack)
    if slot < 0:
        slot = _first_slot(game, EMPTY, math.inf)
    if slot < 0:
        return False
    game.slot_item[slot] = item
    game.slot_count[slot] += 1
    game.totals[item] += 1
    game.most_held[item] = max(game.most_held[item], game.totals[item])
    game.inventory_changed = True
    return True


@jit
def _take_from(game: Game, slot: int) -> None:
    game.totals[game.slot_item[slot]] -= 1
    game.slot_count[slot] -= 1
    if game.slot_count[slot] == 0:
        game.slot_item[slot], game.slot_wear[slot] = EMPTY, 0
    game.inventory_changed = True


@jit
def take(game: Game, item: int) -> None:
    """Remove one item, which must be there."""
    _take_from(game, _first_slot(game, item, math.inf))


@jit
def wear_held_tool(game: Game) -> None:
    durability = DURABILITY[game.slot_item[HAND]]
    if durability:
        game.slot_wear[HAND] += 1
        if game.slot_wear[HAND] >= durability:
            _take_from(game, HAND)


@jit
def equip(game: Game, item: int) -> None:
    slot = _first_slot(game, item, math.inf)
    if slot > HAND:
        for column in (game.slot_item, game.slot_count, game.slot_wear):
            column[HAND], column[slot] = column[slot], column[HAND]
        game.inventory_changed = True


@jit
def station_nearby(game: Game, terrain: Terrain, station: int) -> bool:
    """Near enough and in the field of view. As in Malmo, a wall between does not matter."""
    if game.pitch == 90:  # Malmo's test of the view divides by a horizontal length of zero
        return False
    eye, reach = eye_of(game), INTERACTION.station_reach
    for x in range(math.floor(eye[0] - reach), math.ceil(eye[0] + reach)):
        for y in range(math.floor(eye[1] - reach), math.ceil(eye[1] + reach)):
            for z in range(math.floor(eye[2] - reach), math.ceil(eye[2] + reach)):
                if block_at(terrain, x, y, z) == station:
                    offset = (x + 0.5 - eye[0], y + 0.5 - eye[1], z + 0.5 - eye[2])
                    if dot(offset, offset) <= reach**2 and in_view(game, offset):
                        return True
    return False


@jit
def _has_fuel(game: Game, product: int) -> bool:
    fuel = game.fuel
    for item in range(ITEM_KINDS):
        fuel += BURN_TIME[item] * (game.totals[item] - RECIPE_NEEDS[product, item])
    return fuel >= SMELT_TICKS


@jit
def _burn_fuel(game: Game) -> None:
    for slot in range(SLOTS):
        while game.fuel < SMELT_TICKS and BURN_TIME[game.slot_item[slot]]:
            game.fuel += BURN_TIME[game.slot_item[slot]]
            _take_from(game, slot)
    game.fuel -= SMELT_TICKS


@jit
def craft(game: Game, terrain: Terrain, product: int) -> None:
    """Craft or smelt one batch, if the ingredients, fuel and station are there."""
    station = RECIPE_STATION[product]
    for item in range(ITEM_KINDS):
        if game.totals[item] < RECIPE_NEEDS[product, item]:
            return
    if station == FURNACE and not _has_fuel(game, product):
        return
    if station != AIR and not station_nearby(game, terrain, station):
        return
    for item in range(ITEM_KINDS):
        for _ in range(RECIPE_NEEDS[product, item]):
            take(game, item)
    if station == FURNACE:
        _burn_fuel(game)
    for _ in range(RECIPE_MAKES[product]):
        give(game, product)
