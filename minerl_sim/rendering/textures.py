"""Our own 16 x 16 block textures, painted from noise. Colours are packed as `0xAABBGGRR`."""

import numpy as np

from minerl_sim.blocks import BLOCKS

SIZE = 16
TOP, SIDE, BOTTOM = range(3)
MIP_LEVELS = 4
"""Each texture is averaged over squares of 1, 2, 4 and 8 texels, for increasingly distant faces."""

FACE_TEXELS = SIZE * SIZE
BLOCK_TEXELS = MIP_LEVELS * 3 * FACE_TEXELS

Colour = tuple[int, int, int]
Pictures = dict[str, np.ndarray | tuple[np.ndarray, ...]]
"""For each block, one picture, or its top, side and bottom."""
_random = np.random.RandomState(11)  # Unlike Generator, its stream is the same in every numpy.
ROWS, COLUMNS = np.mgrid[:SIZE, :SIZE]
RING = np.maximum(abs(ROWS - 7.5), abs(COLUMNS - 7.5)).astype(int)


def noise(tall: int = 1, wide: int = 1) -> np.ndarray:
    """Uniform in [0, 1), in patches of the given size, staggered like bricks."""
    values = _random.rand(SIZE, SIZE)
    stagger = _random.randint(SIZE, size=SIZE)
    return values[ROWS // tall, (COLUMNS + stagger[ROWS // tall]) % SIZE // wide]


def grain(colour: Colour, contrast: float, tall: int = 1, wide: int = 1) -> np.ndarray:
    shade = 1 + contrast * (1.4 * noise(tall, wide) + 0.6 * noise() - 1)
    return np.dstack([shade[..., None] * colour, np.full((SIZE, SIZE), 255)])


def paint(base: np.ndarray, where: np.ndarray, colour: Colour, contrast: float = 0.15) -> np.ndarray:
    return np.where(where[..., None], grain(colour, contrast), base)


def _cobbles() -> np.ndarray:
    centres = (np.mgrid[:4, :4].reshape(2, -1, 1, 1) + _random.rand(2, 16, 1, 1)) * 4
    offsets = (np.stack([ROWS, COLUMNS])[:, None] - centres + 8) % SIZE - 8
    nearest, second = np.sort(np.hypot(*offsets), axis=0)[:2]
    return paint(grain((142, 142, 142), 0.25, 2, 2), second - nearest < 0.6, (88, 88, 88))


def _paint_blocks() -> Pictures:
    clear = np.zeros((SIZE, SIZE, 4))
    stone = grain((118, 118, 118), 0.15, wide=3)
    dirt = paint(grain((122, 87, 61), 0.24), noise() < 0.1, (92, 64, 44))
    turf: Colour = (68, 104, 52)
    planks = paint(grain((160, 130, 80), 0.1, wide=4), ROWS % 4 == 3, (108, 86, 52))
    rings = paint(grain((174, 140, 86), 0.06), RING % 2 == 1, (146, 116, 70), 0.06)
    bark = grain((88, 68, 42), 0.36, wide=5).swapaxes(0, 1)
    birch_bark = paint(grain((220, 222, 215), 0.1, wide=2), noise(wide=3) < 0.13, (60, 58, 50))
    oak_end, birch_end = (np.where((RING == 7)[..., None], rim, rings) for rim in (bark, birch_bark))
    worktop = paint(
        grain((150, 98, 56), 0.15), (RING == 7) | (ROWS % 4 == 2) | (COLUMNS % 4 == 2), (84, 54, 30)
    )
    bench = paint(planks, (ROWS < 3) | np.isin(COLUMNS, (0, 7, 8, 15)), (62, 42, 24))
    bench = paint(bench, np.isin(COLUMNS, (3, 4, 12)) & (abs(ROWS - 8) < 3), (170, 170, 170))
    slab = paint(grain((112, 112, 112), 0.25, 2, 2), RING == 7, (66, 66, 66))
    mouths = (abs(COLUMNS - 7.5) < 4) & np.isin(ROWS, (4, 5, 6, 11, 12, 13, 14))
    stick = (abs(COLUMNS - 7.5) < 1.6) & (ROWS >= 6)

    def ore(colour: Colour) -> np.ndarray:
        flecks = (noise(wide=3) < 0.27) & (RING < 7)
        return paint(stone, flecks, colour, 0.2)

    return {
        "air": clear,
        "stone": stone,
        "grass": (grain(turf, 0.17), paint(dirt, 2 + 2.5 * noise(tall=SIZE) > ROWS, turf), dirt),
        "dirt": dirt,
        "cobblestone": _cobbles(),
        "bedrock": grain((84, 84, 84), 0.8, wide=3),
        "water": grain((46, 66, 240), 0.06, wide=4),
        "lava": paint(grain((216, 88, 16), 0.1, 2, 3), noise(2, 2) < 0.15, (232, 136, 36)),
        "sand": grain((219, 211, 160), 0.08),
        "gravel": grain((128, 123, 121), 0.3, wide=2),
        "granite": grain((153, 114, 99), 0.22),
        "diorite": paint(grain((184, 184, 186), 0.14), noise(wide=2) < 0.28, (132, 132, 134)),
        "andesite": grain((124, 124, 125), 0.2, wide=2),
        "coal_ore": ore((52, 52, 52)),
        "iron_ore": ore((198, 162, 136)),
        "gold_ore": ore((244, 222, 84)),
        "redstone_ore": ore((190, 8, 8)),
        "lapis_ore": ore((26, 68, 172)),
        "diamond_ore": ore((124, 222, 232)),
        "log": (oak_end, bark, oak_end),
        "birch_log": (birch_end, birch_bark, birch_end),
        "leaves": paint(grain((38, 70, 26), 0.3), noise(wide=2) < 0.33, (12, 22, 8)),
        "tall_grass": paint(clear, (3 + 11 * noise(tall=SIZE) < ROWS) & (noise(tall=4) < 0.6), turf, 0.3),
        "crafting_table": (worktop, bench, planks),
        "furnace": (slab, paint(slab, mouths, (22, 22, 22)), slab),
        "torch": paint(paint(clear, stick, (128, 100, 58)), stick & (ROWS < 9), (255, 224, 120)),
        "diamond_block": paint(grain((112, 226, 220), 0.1, wide=4), RING == 7, (60, 186, 180)),
    }


def _blurred(faces: np.ndarray, span: int) -> np.ndarray:
    means = faces.reshape(3, SIZE // span, span, SIZE // span, span, 4).mean(axis=(2, 4))
    return means.repeat(span, axis=1).repeat(span, axis=2)


def atlas_of(pictures: Pictures) -> np.ndarray:
    faces = [np.broadcast_to(pictures[block.name], (3, SIZE, SIZE, 4)) for block in BLOCKS]
    texels = np.array([[_blurred(three, 2**mip_level) for mip_level in range(MIP_LEVELS)] for three in faces])
    return texels.clip(0, 255).astype(np.uint8).view("<u4").ravel()


def _cracks() -> np.ndarray:
    """The break progress at which each texel cracks: jagged lines that grow from the middle."""
    stage = np.full((SIZE, SIZE), 2.0)
    for line in range(9):
        position, heading = np.full(2, 8.0), line * 2.4
        for step in range(11):
            row, column = position.astype(int).clip(0, SIZE - 1)
            stage[row, column] = min(stage[row, column], step / 16 + line / 24)
            bent = heading + _random.uniform(-1, 1)
            position += np.cos(bent), np.sin(bent)
    return stage.ravel()


ATLAS = atlas_of(_paint_blocks())
"""Flat, in the order block, mip level, face, row, column."""
CRACKS = _cracks()
