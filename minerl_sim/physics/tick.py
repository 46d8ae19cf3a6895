"""One game tick: the commands in Malmo's order, then the world's own motion."""

import numpy as np

from minerl_sim.jit import jit
from minerl_sim.physics.body import move, update_health
from minerl_sim.physics.drops import update_drops
from minerl_sim.physics.flow import update_flow
from minerl_sim.physics.interaction import attack, place
from minerl_sim.physics.inventory import craft, equip
from minerl_sim.physics.state import ATTACK
from minerl_sim.rules import NO_COMMAND
from minerl_sim.worldgen.terrain import Terrain


@jit
def tick(
    boxed_game: np.ndarray,
    terrain: Terrain,
    buttons: int,
    pitch_change: float,
    yaw_change: float,
    places_by_click: bool,
    to_place: int,
    to_equip: int,
    to_craft: int,
    to_craft_nearby: int,
    to_smelt: int,
) -> tuple[bool, bool]:
    """Returns whether the inventory changed and whether the player died."""
    game = boxed_game[0]
    game.ticks += 1
    game.inventory_changed = False
    game.pitch = min(max(game.pitch + pitch_change, -90.0), 90.0)
    game.yaw = (game.yaw + yaw_change) % 360
    if to_place != NO_COMMAND:
        place(game, terrain, to_place, places_by_click)
    if to_equip != NO_COMMAND:
        equip(game, to_equip)
    for product in (to_craft, to_craft_nearby, to_smelt):
        if product != NO_COMMAND:
            craft(game, terrain, product)
    attack(game, terrain, buttons & ATTACK != 0)
    move(game, terrain, buttons)
    update_flow(game, terrain)
    update_drops(game, terrain)
    update_health(game, terrain)
    return game.inventory_changed, game.health <= 0
