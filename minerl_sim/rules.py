"""The tables of `rules.yaml`, as constants and arrays that compiled code can read."""

from collections import namedtuple
from pathlib import Path
from typing import Any, cast

import numpy as np
import yaml

from minerl_sim.blocks import AIR, BLOCK_IDS, BLOCKS
from mlagents_wrapper.crafting import BURN_TICKS, RECIPES, STATIONS, Recipe
from mlagents_wrapper.tasks import ITEMS

_RULES = yaml.safe_load(Path(__file__).with_suffix(".yaml").read_text(encoding="utf-8"))


def _constants(section: str) -> Any:
    values = _RULES[section]
    fields = cast(Any, namedtuple(section, values))
    return fields(*map(float, values.values()))


BODY = _constants("body")
HEALTH = _constants("health")
INTERACTION = _constants("interaction")
DROPS = _constants("drops")
FLOW = _constants("flow")
CLOCK = _constants("clock")

_RARE = [_RULES["rare_drops"].get(block.name, {"item": "air", "probability": 0.0}) for block in BLOCKS]
_DROPPED = [block.drop or "air" for block in BLOCKS]
ITEM_NAMES = tuple(dict.fromkeys(["air", *ITEMS, *_DROPPED, *(drop["item"] for drop in _RARE), "compass"]))
ITEM_IDS = {name: index for index, name in enumerate(ITEM_NAMES)}
ITEM_KINDS = len(ITEM_NAMES)
EMPTY = ITEM_IDS["air"]
NO_COMMAND = -1

# Indexed by item.
_BARE_HAND = {"kind": "hand", "tier": 0, "speed": 1, "durability": 0}
_TOOLS = [_RULES["tools"].get(name, _BARE_HAND) for name in ITEM_NAMES]
_RECIPES = [RECIPES.get(name, Recipe("craft", {})) for name in ITEM_NAMES]
DURABILITY = np.array([tool["durability"] for tool in _TOOLS])
BURN_TIME = np.array([BURN_TICKS.get(name, 0) for name in ITEM_NAMES])
PLACES_AS = np.array([BLOCK_IDS.get(name, AIR) for name in ITEM_NAMES])
DRAWN_AS = np.array([BLOCK_IDS.get(_RULES["drop_appearance"].get(name, name), AIR) for name in ITEM_NAMES])
RECIPE_NEEDS = np.array([[recipe.needs.get(name, 0) for name in ITEM_NAMES] for recipe in _RECIPES])
RECIPE_MAKES = np.array([recipe.makes for recipe in _RECIPES])
RECIPE_STATION = np.array([BLOCK_IDS[STATIONS.get(recipe.verb, "air")] for recipe in _RECIPES])

# Indexed by block.
HARDNESS = np.array([block.hardness for block in BLOCKS], np.float64)
USUAL_DROP = np.array([ITEM_IDS[name] for name in _DROPPED])
RARE_DROP = np.array([ITEM_IDS[drop["item"]] for drop in _RARE])
RARE_DROP_PROB = np.array([drop["probability"] for drop in _RARE])

# Indexed by block, then held item.
_RIGHT_TOOL = np.array([[tool["kind"] == block.tool for tool in _TOOLS] for block in BLOCKS])
_TIER = np.where(_RIGHT_TOOL, [tool["tier"] for tool in _TOOLS], 0)
HARVESTS = np.array([[block.tier] for block in BLOCKS]) <= _TIER
BREAK_TICKS = (
    HARDNESS[:, None]
    * np.where(HARVESTS, INTERACTION.ticks_per_hardness, INTERACTION.ticks_per_hardness_unharvested)
    / np.where(_RIGHT_TOOL, [tool["speed"] for tool in _TOOLS], 1)
)
