"""What to craft, mine and pick up next, decided by the inventory alone."""

from collections.abc import Mapping

from minerl_sim.blocks import COAL_ORE, DIAMOND_ORE, IRON_ORE
from minerl_sim.teacher.skills.memory import block_mask

Items = Mapping[str, int]
Command = dict[str, str]

_PICKAXES = ("iron_pickaxe", "stone_pickaxe", "wooden_pickaxe")
_PICKAXES_CARRIED = 2  # wear cannot be seen, so one is a spare
_COBBLESTONE_NEEDED = 14  # two pickaxes and a furnace
_IRON_STOCK = 6
_PLANKS_TO_SPARE = 12


def best_pickaxe(items: Items) -> str | None:
    return next((pickaxe for pickaxe in _PICKAXES if items[pickaxe]), None)


def _iron(items: Items) -> int:
    return items["iron_ore"] + items["iron_ingot"]


def inventory_command(items: Items, held: str, table_placed: bool) -> Command | None:
    """The next equip or craft command that needs no crafting table."""
    pickaxe = best_pickaxe(items)
    if pickaxe and held != pickaxe:
        return {"equip": pickaxe}
    if items["log"]:
        return {"craft": "planks"}
    if items["stick"] < 2 <= items["planks"]:
        return {"craft": "stick"}
    if not items["crafting_table"] and not table_placed and items["planks"] >= 4:
        return {"craft": "crafting_table"}
    if items["coal"] and not items["torch"] and items["planks"] >= _PLANKS_TO_SPARE:
        return {"craft": "torch"}
    return None


def table_command(items: Items) -> Command | None:
    if items["stick"] >= 2:
        if items["iron_ingot"] >= 3 and not items["iron_pickaxe"]:
            return {"nearbyCraft": "iron_pickaxe"}
        if items["cobblestone"] >= 3 and items["stone_pickaxe"] + items["iron_pickaxe"] < _PICKAXES_CARRIED:
            return {"nearbyCraft": "stone_pickaxe"}
        if items["planks"] >= 3 and not best_pickaxe(items):
            return {"nearbyCraft": "wooden_pickaxe"}
    if items["cobblestone"] >= 8 and not items["furnace"]:
        return {"nearbyCraft": "furnace"}
    return None


def wants_table(items: Items) -> bool:
    saving_up = best_pickaxe(items) == "wooden_pickaxe" and items["cobblestone"] < _COBBLESTONE_NEEDED
    return bool(items["crafting_table"] and table_command(items)) and not saving_up


def furnace_command(items: Items) -> Command | None:
    due = not items["iron_pickaxe"] and items["iron_ingot"] < 3 <= _iron(items)
    return {"nearbySmelt": "iron_ingot"} if due and (items["planks"] or items["coal"]) else None


def wanted_ores(items: Items) -> int:
    ores = [DIAMOND_ORE] if items["iron_pickaxe"] else []
    if items["iron_pickaxe"] or items["stone_pickaxe"]:
        if _iron(items) < _IRON_STOCK:
            ores.append(IRON_ORE)
        if not items["coal"]:
            ores.append(COAL_ORE)
    return block_mask(*ores)


def wants_drop(items: Items, item: str) -> bool:
    if item == "log":
        return not best_pickaxe(items)
    if item == "iron_ore":
        return _iron(items) < _IRON_STOCK
    return item in ("diamond", "crafting_table", "furnace", "coal") and not items[item]
