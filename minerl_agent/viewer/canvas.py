"""The window's colours, text and icons."""

from functools import cache

import numpy as np
import pygame

from minerl_sim.blocks import BLOCK_IDS
from minerl_sim.rendering.textures import ATLAS, BLOCK_TEXELS, FACE_TEXELS, SIDE, SIZE

BACKGROUND, CARD, RAISED = "#14171c", "#1e232b", "#323a47"
TEXT, MUTED, FAINT = "#eef1f5", "#a2adbd", "#828d9e"
GREEN, AMBER, BLUE = "#6fd08c", "#f2bd5b", "#6cb2f5"
_MATERIALS = {
    "wooden": "#b8925a",
    "stone": "#97999c",
    "iron": "#e6e8ea",
    "coal": "#55565c",
    "diamond": "#62e3dc",
    "torch": AMBER,
    "sapling": "#4f8f3a",
}
_HANDLE = "#8a6a3a"


class Canvas:
    def __init__(self, surface: pygame.Surface) -> None:
        pygame.font.init()
        self.surface = surface
        self._font = cache(lambda size, bold: pygame.font.SysFont("segoeui,dejavusans,arial", size, bold))

    def text(
        self,
        words: str,
        x: int,
        y: int,
        colour: str = TEXT,
        size: int = 13,
        bold: bool = False,
        anchor: str = "midleft",
        width: int = 2000,
    ) -> None:
        font = self._font(size, bold)
        while len(words) > 1 and font.size(words)[0] > width:
            words = words[:-2] + "…"
        image = font.render(words, True, colour)
        self.surface.blit(image, image.get_rect(**{anchor: (x, y)}))

    def box(self, area: pygame.Rect, colour: str, radius: int = 6, outline: int = 0) -> None:
        pygame.draw.rect(self.surface, colour, area, outline, border_radius=radius)

    def card(self, area: pygame.Rect, title: str) -> pygame.Rect:
        """Returns the room under its title."""
        self.box(area, CARD, 8)
        self.text(title.upper(), area.x + 14, area.y + 18, MUTED, 11, bold=True)
        return pygame.Rect(area.x + 14, area.y + 34, area.w - 28, area.h - 44)

    def shade(self, area: pygame.Rect, alpha: int) -> None:
        veil = pygame.Surface(area.size)
        veil.fill(BACKGROUND)
        veil.set_alpha(alpha)
        self.surface.blit(veil, area)

    def icon(self, item: str, x: int, y: int, size: int = SIZE, lit: bool = True) -> None:
        image = pygame.transform.scale(_icon(item), (size, size))
        image.set_alpha(255 if lit else 70)
        self.surface.blit(image, image.get_rect(midleft=(x, y)))


@cache
def _icon(item: str) -> pygame.Surface:
    """A block shows its texture. Anything else is a few strokes in its material's colour."""
    if item in BLOCK_IDS and item not in ("air", "torch"):
        first = BLOCK_IDS[item] * BLOCK_TEXELS + SIDE * FACE_TEXELS
        texels = ATLAS[first : first + FACE_TEXELS].view(np.uint8).reshape(SIZE, SIZE, 4)
        return pygame.surfarray.make_surface(texels[..., :3].swapaxes(0, 1))
    image = pygame.Surface((SIZE, SIZE), pygame.SRCALPHA)
    colour = _MATERIALS.get(item.partition("_")[0], "#b8925a")
    if item.endswith(("axe", "stick", "torch")):
        pygame.draw.line(image, _HANDLE, (1, 14), (11, 4), 3)
    if item == "planks":
        for top in (1, 6, 11):
            image.fill(colour, (0, top, SIZE, 4))
    elif item.endswith("pickaxe"):
        pygame.draw.lines(image, colour, False, [(3, 2), (9, 2), (13, 6), (13, 12)], 3)
    elif item.endswith("axe"):
        pygame.draw.polygon(image, colour, [(4, 4), (8, 0), (13, 5), (11, 7), (7, 7)])
    elif item == "torch":
        pygame.draw.circle(image, colour, (12, 4), 3)
    elif item not in ("air", "stick"):
        pygame.draw.polygon(image, colour, [(1, 7), (5, 3), (11, 3), (15, 7), (8, 14)])
    return image
