"""Starts that MineRL's tasks do not have: with items, or underground."""

import itertools
import math
from collections.abc import Mapping
from numbers import Integral
from typing import Any

from minerl_sim.blocks import AIR, FALLS, LAVA, SOLID, STONE, TORCH, WATER
from minerl_sim.missions import Mission
from minerl_sim.physics.state import SLOTS
from minerl_sim.rules import DURABILITY, INTERACTION, ITEM_IDS
from minerl_sim.worldgen.terrain import Terrain, set_block
from mlagents_wrapper.support.errors import UserError, nearest
from mlagents_wrapper.tasks import ITEMS

OPTIONS = ("inventory", "depth", "textures")
MAX_DEPTH = 100
LOWEST_START = 5
"""The height of feet that stand on the highest bedrock."""


def _is_count(value: Any) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool) and int(value) >= 0


def _slots_for(item: str, count: int) -> int:
    """Tools do not stack."""
    stack = 1 if DURABILITY[ITEM_IDS[item]] else int(INTERACTION.stack)
    return (count + stack - 1) // stack


def read_inventory(given: Any, mission: Mission) -> dict[str, int]:
    if given is None:
        return {}
    if not isinstance(given, Mapping):
        raise UserError(f"inventory must map items to counts, such as {{'log': 3}}, not {given!r}.")
    for item, count in given.items():
        if not _is_count(count):
            raise UserError(f"The count of {item} must be a whole number, 0 or more, not {count!r}.")
        if mission.goal and item == mission.goal[0] and count >= mission.goal[1]:
            raise UserError(f"Starting with {count} {item} would meet the task's goal. Start with less.")
        if item not in ITEMS:
            raise UserError(f"inventory cannot hold {item!r}. The nearest is {nearest(str(item), ITEMS)!r}.")
    items = {item: int(count) for item, count in given.items() if count}
    slots = sum(_slots_for(item, count) for item, count in items.items())
    if mission.start_item:
        slots += 1
    if slots > SLOTS:
        raise UserError(f"That inventory needs {slots} slots, and there are {SLOTS}. Start with less.")
    return items


def read_depth(given: Any) -> int:
    if given is not None and not (_is_count(given) and given <= MAX_DEPTH):
        raise UserError(f"depth must be a whole number of blocks from 0 to {MAX_DEPTH}, not {given!r}.")
    return int(given or 0)


def dig_pocket(terrain: Terrain, spawn: tuple[float, float, float], depth: int) -> tuple[float, float, float]:
    """Hollow out 3 × 3 × 3 blocks under the spawn, with a torch in a corner. Returns where the feet go."""
    x, surface, z = map(math.floor, spawn)
    y = max(surface - depth, LOWEST_START)
    for dx, dy, dz in itertools.product(range(-2, 3), range(-1, 4), range(-2, 3)):
        cell = x + dx, y + dy, z + dz
        block = terrain.blocks[cell]
        if max(abs(dx), abs(dy - 1), abs(dz)) < 2:
            set_block(terrain, *cell, AIR)
        elif block in (WATER, LAVA) or (FALLS[block] and dy == 3) or (not SOLID[block] and y + dy < surface):
            set_block(terrain, *cell, STONE)  # so that nothing flows or falls in, and no cave gapes
    set_block(terrain, x + 1, y, z + 1, TORCH)
    return spawn[0], float(y), spawn[2]
