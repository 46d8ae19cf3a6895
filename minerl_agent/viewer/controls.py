"""The keyboard and mouse as one tick's MineRL action."""

import pygame

from minerl_agent.viewer.pilots import Action

_DEGREES_PER_COUNT = 0.15  # as at the game's default sensitivity
_ARROW_DEGREES = 5.0
# By position, so that WASD is in the same place on every layout.
_BUTTONS = {
    pygame.KSCAN_W: "forward",
    pygame.KSCAN_S: "back",
    pygame.KSCAN_A: "left",
    pygame.KSCAN_D: "right",
    pygame.KSCAN_SPACE: "jump",
    pygame.KSCAN_LSHIFT: "sneak",
    pygame.KSCAN_LCTRL: "sprint",
    pygame.KSCAN_F: "attack",
}
_ARROWS = {
    pygame.KSCAN_UP: "look up",
    pygame.KSCAN_DOWN: "look down",
    pygame.KSCAN_LEFT: "look left",
    pygame.KSCAN_RIGHT: "look right",
}
_KEYS = _BUTTONS | _ARROWS


def _turn(pressed: set[str], positive: str, negative: str) -> float:
    degrees = 0.0
    if positive in pressed:
        degrees += _ARROW_DEGREES
    if negative in pressed:
        degrees -= _ARROW_DEGREES
    return degrees


class Controls:
    def __init__(self) -> None:
        self._held: set[str] = set()
        self._tapped: set[str] = set()  # a press and release between two ticks still counts
        self._down = self._right = 0.0

    def note(self, event: pygame.event.Event) -> None:
        if event.type == pygame.MOUSEMOTION:
            self._right += event.rel[0] * _DEGREES_PER_COUNT
            self._down += event.rel[1] * _DEGREES_PER_COUNT
        elif event.type in (pygame.KEYDOWN, pygame.KEYUP) and event.scancode in _KEYS:
            self._press(_KEYS[event.scancode], event.type == pygame.KEYDOWN)
        elif event.type in (pygame.MOUSEBUTTONDOWN, pygame.MOUSEBUTTONUP) and event.button == 1:
            self._press("attack", event.type == pygame.MOUSEBUTTONDOWN)

    def _press(self, name: str, down: bool) -> None:
        if down:
            self._held.add(name)
            self._tapped.add(name)
        else:
            self._held.discard(name)

    def take(self) -> Action:
        """What was pressed and turned since the last call."""
        on = self._held | self._tapped
        pitch = self._down + _turn(on, "look down", "look up")
        yaw = self._right + _turn(on, "look right", "look left")
        self._tapped.clear()
        self._down = self._right = 0.0
        action: Action = dict.fromkeys(on & set(_BUTTONS.values()), 1)
        if pitch or yaw:
            action["camera"] = tuple(min(max(degrees, -180), 180) for degrees in (pitch, yaw))
        return action
