"""The menu of item actions, which lies over the view."""

from itertools import groupby

import pygame

from minerl_agent.viewer.canvas import AMBER, CARD, FAINT, GREEN, MUTED, RAISED, TEXT, Canvas
from minerl_agent.viewer.item_actions import MAKING, Offer, spoken

_TITLES = {
    "craft": "Craft",
    "nearbyCraft": "Craft at a table",
    "nearbySmelt": "Smelt in a furnace",
    "equip": "Equip",
    "place": "Place at the crosshair",
}
_ROW, _HEADING = 32, 30
_STEPS = {pygame.K_UP: -1, pygame.K_LEFT: -1, pygame.K_DOWN: 1, pygame.K_RIGHT: 1}


class Menu:
    def __init__(self, area: pygame.Rect, offers: list[Offer]) -> None:
        self._area = area
        self._rows: list[pygame.Rect] = []
        left = pygame.Rect(area.x + 14, area.y + 8, 340, _ROW - 3)
        right = pygame.Rect(area.x + 366, area.y + 8, area.w - 380, _ROW - 3)
        for verb, group in groupby(offers, lambda offer: offer.verb):
            row = left if verb in MAKING else right
            row.y += _HEADING
            for _ in group:
                self._rows.append(row.copy())
                row.y += _ROW
        self._selected = next((i for i, offer in enumerate(offers) if offer.possible), 0)

    def choose(self, event: pygame.event.Event, offers: list[Offer]) -> Offer | None:
        """The offer that this event picks, if any."""
        picked = event.type == pygame.KEYDOWN and event.key in (pygame.K_RETURN, pygame.K_KP_ENTER)
        if event.type in (pygame.MOUSEMOTION, pygame.MOUSEBUTTONDOWN):
            under = pygame.Rect(event.pos, (1, 1)).collidelist(self._rows)
            if under >= 0:
                self._selected = under
                picked = event.type == pygame.MOUSEBUTTONDOWN and event.button == pygame.BUTTON_LEFT
        elif event.type == pygame.KEYDOWN and event.key in _STEPS:
            ahead = [(self._selected + _STEPS[event.key] * n) % len(offers) for n in range(1, len(offers))]
            self._selected = next((i for i in ahead if offers[i].possible), self._selected)
        return offers[self._selected] if picked and offers[self._selected].possible else None

    def draw(self, canvas: Canvas, offers: list[Offer]) -> None:
        canvas.shade(self._area, 235)
        for index, (row, (verb, item, possible, note)) in enumerate(zip(self._rows, offers, strict=True)):
            if not index or offers[index - 1].verb != verb:
                canvas.text(_TITLES[verb].upper(), row.x, row.y - 13, MUTED, 11, bold=True)
            canvas.box(row, RAISED if possible else CARD)
            if index == self._selected:
                canvas.box(row, GREEN if possible else FAINT, outline=2)
            canvas.icon(item, row.x + 8, row.centery, lit=possible)
            name = "empty hand" if item == "air" else spoken(item)
            canvas.text(name, row.x + 32, row.centery, TEXT if possible else FAINT)
            if possible:
                colour = GREEN
            elif note[:1].isdigit():  # the note is a recipe, whose ingredients are missing
                colour = FAINT
            else:
                colour = AMBER
            canvas.text(note, row.right - 8, row.centery, colour, 12, anchor="midright")
        hint = "Click, or use the arrows and Enter. E closes. The world waits."
        canvas.text(hint, self._area.centerx, self._area.bottom - 26, MUTED, anchor="center")
