"""Draws the view and the panels beside it."""

import math
from collections.abc import Sequence

import pygame

from minerl_agent.viewer.canvas import AMBER, BACKGROUND, BLUE, FAINT, GREEN, MUTED, RAISED, TEXT, Canvas
from minerl_agent.viewer.item_actions import MAKING, Offer, counts, held_item, spoken
from minerl_agent.viewer.pilots import BranchOdds
from minerl_agent.viewer.session import Session
from minerl_sim.rules import HEALTH
from mlagents_wrapper.tasks import BUTTONS, ITEM_ACTIONS, TICKS_PER_SECOND

SIZE = (1260, 680)
VIEW = pygame.Rect(16, 56, 576, 576)
_SCORE = pygame.Rect(604, 56, 280, 170)
_INVENTORY = pygame.Rect(604, 238, 280, 270)
_MAKEABLE = pygame.Rect(604, 520, 280, 112)
_SIDE = pygame.Rect(896, 56, 348, 576)
_LINE = 22
Keys = Sequence[tuple[str, str]]


def draw_header(canvas: Canvas, session: Session, status: str, notice: str) -> None:
    canvas.surface.fill(BACKGROUND)
    canvas.text(status, VIEW.x, 29, size=20, bold=True)
    about = f"{session.task.env_id}  ·  world {session.world}  ·  the embedded world, not Minecraft"
    canvas.text(about, _SIDE.right, 30, MUTED, anchor="midright")
    canvas.text(notice, VIEW.x, VIEW.bottom + 24, AMBER, width=_SIDE.right - VIEW.x)


def draw_view(canvas: Canvas, session: Session, banner: str) -> None:
    frame = pygame.surfarray.make_surface(session.observation["pov"].swapaxes(0, 1))
    canvas.surface.blit(pygame.transform.scale(frame, VIEW.size), VIEW)
    for size in ((18, 2), (2, 18)):
        canvas.box(pygame.Rect(VIEW.center, (0, 0)).inflate(size), TEXT, 0)
    if session.task.has_compass:
        angle = math.radians(session.observation["compass"]["angle"])
        x, y = VIEW.right - 44, VIEW.y + 44
        pygame.draw.circle(canvas.surface, BACKGROUND, (x, y), 32)
        pygame.draw.line(
            canvas.surface, AMBER, (x, y), (x + 27 * math.sin(angle), y - 27 * math.cos(angle)), 4
        )
    action = session.action
    doing = [button for button in BUTTONS if action.get(button)]
    doing += [f"{verb} {spoken(action[verb])}" for verb in ITEM_ACTIONS if action.get(verb, "none") != "none"]
    if doing:
        strip = pygame.Rect(VIEW.x, VIEW.bottom - 28, VIEW.w, 28)
        canvas.shade(strip, 170)
        canvas.text("  ·  ".join(doing), *strip.center, anchor="center", width=VIEW.w)
    if banner:
        strip = pygame.Rect(VIEW.x, VIEW.y + 180, VIEW.w, 56)
        canvas.shade(strip, 210)
        canvas.text(banner, *strip.center, size=18, bold=True, anchor="center")


def draw_score(canvas: Canvas, session: Session) -> None:
    room = canvas.card(_SCORE, "Score")
    game = session.env.game
    canvas.text(f"{round(session.score, 1):g}", room.x, room.y + 16, size=32, bold=True)
    minutes, seconds = divmod(session.ticks // TICKS_PER_SECOND, 60)
    canvas.text(
        f"{minutes}:{seconds:02}  ·  tick {session.ticks:,}", room.right, room.y + 6, anchor="midright"
    )
    body = f"health {max(game['health'], 0):.0f}/{HEALTH.full:.0f}  ·  y {game['position'][1]:.0f}"
    canvas.text(body, room.right, room.y + 26, MUTED, anchor="midright")
    reached = counts(session.env, "most_held")
    for index, item in enumerate(session.task.milestones):
        canvas.icon(item, room.x + 21 * index, room.y + 64, lit=reached[item] > 0)
    canvas.text(f"Goal: {spoken(session.task.goal)}", room.x, room.y + 94, MUTED)
    for item, reward in session.task.milestones.items():
        if not reached[item]:
            canvas.text(f"Next: {spoken(item)}, +{reward}", room.x, room.y + 114, GREEN)
            break


def draw_inventory(canvas: Canvas, session: Session, to_place: str | None) -> None:
    room = canvas.card(_INVENTORY, "Inventory")
    held = held_item(session.env)
    owned = [(item, count) for item, count in counts(session.env).items() if count and item != "air"]
    if not owned:
        canvas.text("Empty", room.x, room.y + 10, FAINT)
    for index, (item, count) in enumerate(owned):
        y = room.y + 10 + index * min(_LINE, room.h // len(owned))
        canvas.icon(item, room.x, y)
        canvas.text(spoken(item), room.x + 24, y)
        canvas.text(str(count), room.right, y, bold=True, anchor="midright")
        if item in (held, to_place):
            mark = "right click" if item == to_place else "in hand"
            canvas.text(mark, room.right - 38, y, BLUE, 11, anchor="midright")


def draw_makeable(canvas: Canvas, offers: list[Offer]) -> None:
    room = canvas.card(_MAKEABLE, "Can be made now")
    items = [offer.item for offer in offers if offer.possible and offer.verb in MAKING]
    if not items:
        canvas.text("Nothing", room.x, room.y + 10, FAINT)
    shown = items if len(items) <= 6 else [*items[:5], f"and {len(items) - 5} more"]
    for index, item in enumerate(shown):
        canvas.text(spoken(item), room.x + index % 2 * 130, room.y + 10 + index // 2 * _LINE, GREEN)


def draw_side(canvas: Canvas, odds: list[BranchOdds], keys: Keys) -> None:
    """The model's probabilities, if there is a model, above the keys."""
    area = _SIDE.copy()
    if odds:
        area.h = 44 + _LINE * len(keys)
        area.bottom = _SIDE.bottom
        above = pygame.Rect(_SIDE.topleft, (_SIDE.w, _SIDE.h - area.h - 12))
        _draw_odds(canvas, canvas.card(above, "The model's choice, and its probability"), odds)
    room = canvas.card(area, "Keys")
    for index, (key, effect) in enumerate(keys):
        y = room.y + 10 + index * min(30, room.h // len(keys))
        canvas.text(key, room.x, y, BLUE, 12, bold=True)
        canvas.text(effect, room.x + 128, y)


def _draw_odds(canvas: Canvas, room: pygame.Rect, odds: list[BranchOdds]) -> None:
    height = min(30, room.h // len(odds))
    tallest = height - 5
    for index, (name, probabilities, chosen, choice) in enumerate(odds):
        y = room.y + index * height + height // 2
        width = 91 / len(probabilities)
        canvas.text(name, room.x, y, MUTED, 12, width=80)
        for column, share in enumerate(probabilities.tolist()):
            slot = pygame.Rect(room.x + 84 + column * width, y - tallest // 2, max(width - 1, 1), tallest)
            canvas.box(slot, RAISED, 0)
            filled = round(share * tallest)
            if column == chosen:
                filled = max(filled, 1)  # an unlikely choice still shows
            bar = pygame.Rect(slot.x, slot.bottom - filled, slot.w, filled)
            canvas.box(bar, GREEN if column == chosen else BLUE, 0)
        canvas.text(spoken(choice), room.x + 183, y, FAINT if choice == "none" else TEXT, 12, width=102)
        canvas.text(f"{probabilities[chosen]:.0%}", room.right, y, MUTED, 12, anchor="midright")
