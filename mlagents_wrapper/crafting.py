"""Minecraft 1.11.2's recipes and fuels, for the items that MineRL's commands make."""

from typing import NamedTuple


class Recipe(NamedTuple):
    verb: str
    needs: dict[str, int]
    makes: int = 1


# An item comes after those that it is made from.
RECIPES = {
    "planks": Recipe("craft", {"log": 1}, 4),
    "stick": Recipe("craft", {"planks": 2}, 4),
    "crafting_table": Recipe("craft", {"planks": 4}),
    "coal": Recipe("nearbySmelt", {"log": 1}),
    "iron_ingot": Recipe("nearbySmelt", {"iron_ore": 1}),
    "torch": Recipe("craft", {"coal": 1, "stick": 1}, 4),
    "furnace": Recipe("nearbyCraft", {"cobblestone": 8}),
    **{
        f"{tier}_{tool}": Recipe("nearbyCraft", {material: 3, "stick": 2})
        for tier, material in (("wooden", "planks"), ("stone", "cobblestone"), ("iron", "iron_ingot"))
        for tool in ("axe", "pickaxe")
    },
}
STATIONS = {"nearbyCraft": "crafting_table", "nearbySmelt": "furnace"}
SMELT_TICKS = 200
BURN_TICKS = {
    "coal": 1600,
    "log": 300,
    "planks": 300,
    "crafting_table": 300,
    "wooden_axe": 200,
    "wooden_pickaxe": 200,
    "stick": 100,
    "sapling": 100,
}
