"""The block and ore tables of `blocks.yaml`, as ids and arrays that compiled code can read."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import yaml


class Block(NamedTuple):
    name: str
    hardness: float
    tool: str | None
    tier: int
    drop: str | None
    solid: bool
    opaque: bool
    falls: bool
    absorbs: int
    light: int


class Ore(NamedTuple):
    block: int
    size: int
    tries: int
    low: int
    high: int
    peaked: bool = False
    radius_scale: float = 1.0


_TABLES = yaml.safe_load(Path(__file__).with_suffix(".yaml").read_text(encoding="utf-8"))
BLOCKS = tuple(Block(name, **_TABLES["defaults"] | row) for name, row in _TABLES["blocks"].items())
BLOCK_IDS = {block.name: index for index, block in enumerate(BLOCKS)}
ORES = tuple(Ore(BLOCK_IDS[name], **row) for name, row in _TABLES["ores"].items())

AIR = BLOCK_IDS["air"]
STONE = BLOCK_IDS["stone"]
GRASS = BLOCK_IDS["grass"]
DIRT = BLOCK_IDS["dirt"]
COBBLESTONE = BLOCK_IDS["cobblestone"]
BEDROCK = BLOCK_IDS["bedrock"]
WATER = BLOCK_IDS["water"]
LAVA = BLOCK_IDS["lava"]
SAND = BLOCK_IDS["sand"]
GRAVEL = BLOCK_IDS["gravel"]
COAL_ORE = BLOCK_IDS["coal_ore"]
IRON_ORE = BLOCK_IDS["iron_ore"]
GOLD_ORE = BLOCK_IDS["gold_ore"]
REDSTONE_ORE = BLOCK_IDS["redstone_ore"]
LAPIS_ORE = BLOCK_IDS["lapis_ore"]
DIAMOND_ORE = BLOCK_IDS["diamond_ore"]
LOG = BLOCK_IDS["log"]
BIRCH_LOG = BLOCK_IDS["birch_log"]
LEAVES = BLOCK_IDS["leaves"]
TALL_GRASS = BLOCK_IDS["tall_grass"]
CRAFTING_TABLE = BLOCK_IDS["crafting_table"]
FURNACE = BLOCK_IDS["furnace"]
TORCH = BLOCK_IDS["torch"]
DIAMOND_BLOCK = BLOCK_IDS["diamond_block"]

SOLID = np.array([block.solid for block in BLOCKS])
OPAQUE = np.array([block.opaque for block in BLOCKS])
FALLS = np.array([block.falls for block in BLOCKS])
ABSORPTION = np.array([block.absorbs for block in BLOCKS], np.uint8)
EMISSION = np.array([block.light for block in BLOCKS], np.uint8)
