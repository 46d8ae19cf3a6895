"""The window's loop: who has control, and what each key does."""

from collections import deque
from collections.abc import Callable

import pygame

from minerl_agent.viewer import panels
from minerl_agent.viewer.canvas import Canvas
from minerl_agent.viewer.controls import Controls
from minerl_agent.viewer.item_actions import MAKING, compile_checks, offers
from minerl_agent.viewer.menu import Menu
from minerl_agent.viewer.session import Session
from mlagents_wrapper.support.errors import UserError
from mlagents_wrapper.tasks import TICKS_PER_SECOND

_LOWEST_SPEED = 0.25
_HIGHEST_SPEED = 16
_INVENTORY_LAG = 2  # ticks before an observation shows what was made
_FASTER = (pygame.K_EQUALS, pygame.K_PLUS, pygame.K_KP_PLUS)
_SLOWER = (pygame.K_MINUS, pygame.K_KP_MINUS)
_PLAYING_KEYS = (
    ("W A S D", "walk"),
    ("Mouse, arrows", "look"),
    ("Left click, F", "hold to break a block"),
    ("Space Shift Ctrl", "jump, sneak, sprint"),
    ("E", "craft, smelt, equip, place"),
    ("Right click, wheel", "place a block, choose which"),
    ("Esc", "pause and free the mouse"),
)
_SAVING_KEYS = (
    ("F2", "save the run so far"),
    ("N", "save, and go to a new world"),
    ("Delete", "discard the run, and retry"),
    ("Q, when paused", "save and quit"),
)
_WATCHING_KEYS = (
    ("Space", "pause, resume"),
    (".", "step one decision"),
    ("+  -", "faster, slower"),
    ("T", "take over"),
    ("N", "next world"),
    ("Delete", "restart this world"),
    ("Q", "quit"),
)


class Window:
    def __init__(self, session: Session) -> None:
        self._session = session
        compile_checks(session.env)
        self._canvas = Canvas(pygame.display.set_mode(panels.SIZE))
        self._controls = Controls()
        self._person_plays = self._paused = session.pilot is None
        self._menu: Menu | None = None
        self._speed = 1.0
        self._ticks_due = 0.0
        self._block = ""
        self._placing: deque[str] = deque()
        self._open = True
        self._grabbed = False
        self._title = ""
        self._notice = "" if session.pilot else "Each run is saved when it ends, and when the window closes."

    def run(self, stop: Callable[[], bool]) -> None:
        clock = pygame.time.Clock()
        while self._open and not stop():
            for event in pygame.event.get():
                self._handle(event)
                self._sync_mouse()
            self._advance()
            self._sync_mouse()
            self._draw()
            clock.tick(TICKS_PER_SECOND)

    @property
    def _steering(self) -> bool:
        return self._person_plays and not (self._paused or self._menu or self._session.ending)

    def _sync_mouse(self) -> None:
        if self._grabbed != self._steering:
            self._grabbed = self._steering
            self._controls = Controls()
            pygame.event.set_grab(self._grabbed)  # hidden and grabbed, it reports endless relative motion
            pygame.mouse.set_visible(not self._grabbed)

    def _advance(self) -> None:
        session = self._session
        if self._steering:
            action = self._controls.take()
            if self._placing:
                action["place"] = self._placing.popleft()
            session.step_person(action)
            self._save_if_ended()
        elif not (self._person_plays or self._paused):
            ticks, self._ticks_due = divmod(self._ticks_due + self._speed, 1)
            for _ in range(int(ticks)):
                session.step_pilot()

    def _handle(self, event: pygame.event.Event) -> None:
        key = event.key if event.type == pygame.KEYDOWN else None
        if event.type == pygame.QUIT or (key == pygame.K_q and not (self._steering or self._menu)):
            if self._save():  # if the disk is full, the window stays, and there is time to make room
                self._open = False
        elif event.type == pygame.WINDOWFOCUSLOST and not pygame.key.get_focused():
            self._paused |= self._steering
        elif key in (pygame.K_n, pygame.K_DELETE):
            self._start_over(keep=key == pygame.K_n)
        elif key == pygame.K_F2:
            self._save()
        elif key == pygame.K_t and self._session.pilot:
            self._person_plays = not self._person_plays
            self._paused = False
            self._menu = None
        elif self._menu:
            self._handle_menu(self._menu, event, key)
        elif self._person_plays:
            self._handle_playing(event, key)
        elif key:
            self._handle_watching(key)

    def _handle_playing(self, event: pygame.event.Event, key: int | None) -> None:
        button = event.button if event.type == pygame.MOUSEBUTTONDOWN else None
        if key == pygame.K_ESCAPE or (self._paused and button == pygame.BUTTON_LEFT):
            self._paused = not self._paused
        elif key == pygame.K_e and self._session.task.item_actions and not self._session.ending:
            self._menu = Menu(panels.VIEW, offers(self._session.env))
        elif event.type == pygame.MOUSEWHEEL:
            self._block = self._block_to_place(-event.y) or ""
        elif self._steering and button == pygame.BUTTON_RIGHT:
            if block := self._block_to_place():
                self._placing.append(block)
        elif self._steering:
            self._controls.note(event)

    def _handle_menu(self, menu: Menu, event: pygame.event.Event, key: int | None) -> None:
        session = self._session
        if key in (pygame.K_e, pygame.K_ESCAPE):
            self._menu = None
        elif offer := menu.choose(event, offers(session.env)):
            session.step_person({offer.verb: offer.item})
            for _ in range(_INVENTORY_LAG):
                session.step_person({})
            if offer.verb not in MAKING or session.ending:
                self._menu = None
            self._save_if_ended()

    def _handle_watching(self, key: int) -> None:
        if key in (pygame.K_SPACE, pygame.K_ESCAPE):
            self._paused = not self._paused
        elif key == pygame.K_PERIOD and self._session.pilot:
            self._paused = True
            for _ in range(self._session.pilot.ticks_to_decision):
                self._session.step_pilot()
        elif key in _FASTER:
            self._speed = min(self._speed * 2, _HIGHEST_SPEED)
        elif key in _SLOWER:
            self._speed = max(self._speed / 2, _LOWEST_SPEED)

    def _block_to_place(self, shift: int = 0) -> str | None:
        blocks = [each.item for each in offers(self._session.env) if each.verb == "place" and each.possible]
        index = blocks.index(self._block) if self._block in blocks else 0
        return blocks[(index + shift) % len(blocks)] if blocks else None

    def _start_over(self, keep: bool) -> None:
        if not keep:
            self._session.restart()
            self._notice = ""
        elif self._save():
            self._session.next_world()
        self._menu = None
        if self._person_plays:
            self._paused = True

    def _save_if_ended(self) -> None:
        if self._session.ending:
            self._save()

    def _save(self) -> bool:
        try:
            if folder := self._session.save():
                self._notice = f"Saved {self._session.ticks:,} ticks in {folder.parent}."
        except (OSError, UserError) as error:
            self._notice = f"Not saved. Try F2 again, or Delete to discard the run. {error}"
            return False
        return True

    def _status(self) -> tuple[str, str]:
        """The heading, and a banner over the view."""
        session, pilot = self._session, self._session.pilot
        if session.ending:
            return session.ending, f"{session.ending}. Press N for a new world."
        if self._menu:
            return "Items", ""
        if self._person_plays or not pilot:
            return ("Paused", "Click to play") if self._paused else ("You are playing", "")
        if session.gave_up:
            return f"{pilot.name} gave up", "Press T to take over, or N for a new world."
        return f"{pilot.name} is {'paused' if self._paused else 'playing'}  ·  {self._speed:g}×", ""

    def _keys(self) -> panels.Keys:
        if not self._person_plays:
            return _WATCHING_KEYS
        if self._session.pilot:
            return (*_PLAYING_KEYS, ("T", "hand back"))
        return _PLAYING_KEYS + _SAVING_KEYS

    def _draw(self) -> None:
        canvas, session = self._canvas, self._session
        status, banner = self._status()
        offered = offers(session.env)
        panels.draw_header(canvas, session, status, self._notice)
        panels.draw_view(canvas, session, banner)
        panels.draw_score(canvas, session)
        panels.draw_inventory(canvas, session, self._block_to_place() if self._person_plays else None)
        panels.draw_makeable(canvas, offered)
        panels.draw_side(canvas, session.pilot.odds() if session.pilot else [], self._keys())
        if self._menu:
            self._menu.draw(canvas, offered)
        pygame.display.flip()
        if status != self._title:
            self._title = status
            pygame.display.set_caption(f"minerl-agent: {status}")
