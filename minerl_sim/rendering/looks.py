"""The world's textures and lighting, and a second set that is only for testing.

The competition's final round was played with other textures than the recordings had. So the second set
keeps what each block is, as a resource pack does, and changes every pattern and colour.
"""

from typing import Any, NamedTuple

import numpy as np

from minerl_sim.rendering.sky import Lighting
from minerl_sim.rendering.textures import (
    ATLAS,
    COLUMNS,
    RING,
    ROWS,
    SIZE,
    Pictures,
    atlas_of,
    grain,
    noise,
    paint,
)
from mlagents_wrapper.support.errors import UserError


class Look(NamedTuple):
    atlas: np.ndarray
    lighting: Lighting


def _repaint_blocks() -> Pictures:
    clear = np.zeros((SIZE, SIZE, 4))
    stone = paint(grain((124, 126, 134), 0.1, 3, 4), noise(wide=5) < 0.12, (98, 100, 110))
    dirt = paint(grain((112, 84, 52), 0.14, 2, 2), noise(2, 2) < 0.08, (140, 124, 104))
    turf = (92, 128, 48)
    planks = paint(grain((178, 138, 92), 0.06, wide=8), COLUMNS % 5 == 4, (122, 90, 58))
    heart = paint(grain((190, 152, 104), 0.05), RING % 3 == 0, (160, 122, 80), 0.05)
    bark = paint(grain((104, 78, 56), 0.2, 4, 2), noise(tall=6) < 0.2, (66, 48, 36))
    birch_bark = paint(grain((206, 200, 180), 0.07, 2, 4), noise(wide=6) < 0.2, (88, 80, 68))
    oak_end, birch_end = (np.where((RING > 5)[..., None], rim, heart) for rim in (bark, birch_bark))
    bench = paint(planks, (RING == 7) | (ROWS == COLUMNS), (92, 58, 36))
    bricks = paint(grain((130, 122, 118), 0.12, 4, 8), ROWS % 4 == 0, (84, 80, 80))
    stick = (abs(COLUMNS - 7.5) < 1.6) & (ROWS >= 6)

    def ore(colour: tuple[int, int, int]) -> np.ndarray:
        return paint(stone, (noise(2, 2) < 0.25) & (RING < 7), colour, 0.1)

    return {
        "air": clear,
        "stone": stone,
        "grass": (grain(turf, 0.1, 2, 2), paint(dirt, 4 + 3 * noise(SIZE, 2) > ROWS, turf), dirt),
        "dirt": dirt,
        "cobblestone": paint(grain((136, 138, 146), 0.18, 4, 4), noise() < 0.2, (90, 92, 100)),
        "bedrock": grain((70, 68, 78), 0.6, 2, 2),
        "water": grain((46, 66, 240), 0.06, 2, 2),
        "lava": paint(grain((230, 110, 24), 0.08, 4, 4), noise(wide=4) < 0.2, (180, 56, 12)),
        "sand": grain((226, 204, 142), 0.05, wide=4),
        "gravel": grain((138, 130, 120), 0.22, 2, 2),
        "granite": grain((164, 120, 112), 0.14, 2, 3),
        "diorite": paint(grain((200, 198, 192), 0.08), noise(2, 2) < 0.2, (150, 150, 150)),
        "andesite": grain((116, 122, 120), 0.14, 3, 2),
        "coal_ore": ore((36, 38, 46)),
        "iron_ore": ore((210, 160, 120)),
        "gold_ore": ore((236, 196, 56)),
        "redstone_ore": ore((214, 36, 30)),
        "lapis_ore": ore((48, 80, 200)),
        "diamond_ore": ore((104, 230, 212)),
        "log": (oak_end, bark, oak_end),
        "birch_log": (birch_end, birch_bark, birch_end),
        "leaves": paint(grain((58, 94, 34), 0.2, 2, 2), noise(2, 2) < 0.25, (28, 50, 20)),
        "tall_grass": paint(clear, (5 + 9 * noise(SIZE, 2) < ROWS) & (COLUMNS % 3 > 0), turf, 0.15),
        "crafting_table": (paint(planks, RING % 3 == 1, (92, 58, 36)), bench, planks),
        "furnace": (bricks, paint(bricks, (RING < 4) & (ROWS > 6), (34, 28, 26)), bricks),
        "torch": paint(paint(clear, stick, (104, 78, 56)), stick & (ROWS < 9), (255, 196, 84)),
        "diamond_block": paint(grain((128, 236, 214), 0.06, 4, 4), RING == 4, (72, 196, 176)),
    }


USUAL = "usual"
LOOKS = {
    # The game's glow is 1.5, but torches and lava are this dim in the human recordings.
    USUAL: Look(ATLAS, Lighting(2.0, 0.8, (1.0, 1.0, 1.0), (128, 170, 255), (176, 204, 255))),
    "second": Look(
        atlas_of(_repaint_blocks()), Lighting(1.6, 1.5, (1.0, 0.95, 0.85), (104, 160, 226), (204, 210, 220))
    ),
}


def read_look(given: Any) -> Look:
    if given not in (None, *LOOKS):
        raise UserError(f"textures is {' or '.join(LOOKS)}, not {given!r}.")
    return LOOKS[given or USUAL]
