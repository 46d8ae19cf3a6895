"""The action codec: ticks of MineRL actions to and from decisions on named discrete branches.

Index 0 of every branch does nothing.
"""

from bisect import bisect_left
from itertools import pairwise
from math import copysign
from typing import NamedTuple

import numpy as np

from mlagents_wrapper.encoding.ticks import TickActions
from mlagents_wrapper.settings import WrapperSettings
from mlagents_wrapper.tasks import BUTTONS, ITEM_ACTIONS, Task

# The buttons of one branch exclude each other.
_BUTTON_BRANCHES = {
    "move": ("forward", "back"),
    "strafe": ("left", "right"),
    "jump": ("jump",),
    "pace": ("sprint", "sneak"),
    "attack": ("attack",),
}
PITCH_BRANCH = len(_BUTTON_BRANCHES)
FIRST_ITEM_BRANCH = PITCH_BRANCH + 2
_BUTTON_PLACES = {
    button: (branch, index)
    for branch, buttons in enumerate(_BUTTON_BRANCHES.values())
    for index, button in enumerate(buttons, start=1)
}
_BRANCH_OF_BUTTON, _INDEX_OF_BUTTON = np.array([_BUTTON_PLACES[button] for button in BUTTONS]).T


class Decisions(NamedTuple):
    starts: np.ndarray
    """The tick at which each decision begins."""
    actions: np.ndarray
    """(decisions, branches) indices."""
    clipped: np.ndarray
    """Whether the decision turned further, on either axis, than the largest bin."""


def turn_degrees(settings: WrapperSettings) -> list[float]:
    return [0.0, *(sign * degrees for degrees in settings.camera_bins for sign in (-1, 1))]


def branches(task: Task, settings: WrapperSettings) -> dict[str, tuple[str, ...]]:
    """Each branch's name, and the names of its choices."""
    turns = tuple(f"{degrees:+g}" if degrees else "none" for degrees in turn_degrees(settings))
    buttons = {name: ("none", *choices) for name, choices in _BUTTON_BRANCHES.items()}
    return {**buttons, "pitch": turns, "yaw": turns, **task.item_actions}


def encode_actions(
    ticks: TickActions,
    task: Task,
    settings: WrapperSettings,
    offset: int = 0,
    carry_clipped: bool = False,
    resting_drift: float = 0.0,
) -> Decisions:
    """Group ticks into decisions of `frame_skip`; one ends early at an item action, so none is lost.

    With an `offset`, the first decision, and each that follows an item action, has that many ticks.
    With `carry_clipped`, the next decisions finish a turn that is beyond the largest bin.
    While no button is held, a turn waits until it adds up to `resting_drift` degrees.
    """
    items = _items_of_task(ticks.items, task)
    starts = _decision_starts(items.sum(axis=1) > 0, settings.frame_skip, offset)
    ends = np.append(starts[1:], len(items))
    held = np.add.reduceat(ticks.buttons.astype(np.int32), starts) / (ends - starts)[:, None]
    turns = np.add.reduceat(ticks.camera.astype(np.float64), starts)
    columns = [_button_choice(held, buttons) for buttons in _BUTTON_BRANCHES.values()]
    dead_zones = resting_drift * ~np.any(columns, axis=0)
    columns += [_round_turns(axis, dead_zones, settings, carry_clipped) for axis in turns.T]
    actions = np.column_stack([*columns, items[ends - 1]]).astype(np.int32)
    return Decisions(starts, actions, np.abs(turns).max(axis=1) > settings.camera_bins[-1])


def decode_actions(decisions: np.ndarray, task: Task, settings: WrapperSettings) -> TickActions:
    """`frame_skip` ticks for each decision: buttons held, the turn spread, the item action fired once.

    It fires on the first tick, because the game can take a tick or more to show the result.
    """
    skip = settings.frame_skip
    buttons = decisions[:, _BRANCH_OF_BUTTON] == _INDEX_OF_BUTTON
    camera = np.array(turn_degrees(settings), np.float32)[decisions[:, PITCH_BRANCH:FIRST_ITEM_BRANCH]] / skip
    items = np.zeros((len(decisions) * skip, len(ITEM_ACTIONS)), np.int8)
    items[::skip, _verb_columns(task)] = decisions[:, FIRST_ITEM_BRANCH:]
    return TickActions(buttons.repeat(skip, axis=0), camera.repeat(skip, axis=0), items)


def rotation(ticks: TickActions, decisions: Decisions, settings: WrapperSettings) -> tuple[float, float]:
    """The degrees that the player turned, summed over decisions and both axes, and those not encoded."""
    turned = np.abs(np.add.reduceat(ticks.camera.astype(np.float64), decisions.starts)).sum(axis=0)
    encoded = np.abs(turn_degrees(settings))[decisions.actions[:, PITCH_BRANCH:FIRST_ITEM_BRANCH]].sum(axis=0)
    return float(turned.sum()), float((turned - encoded).clip(0).sum())


def _verb_columns(task: Task) -> list[int]:
    return [column for column, verb in enumerate(ITEM_ACTIONS) if verb in task.item_actions]


def _items_of_task(items: np.ndarray, task: Task) -> np.ndarray:
    """A task's choices are a prefix of the full list; another task's stream may hold ones beyond it."""
    chosen = items[:, _verb_columns(task)]
    return np.where(chosen < [len(names) for names in task.item_actions.values()], chosen, 0)


def _decision_starts(has_item_action: np.ndarray, frame_skip: int, offset: int) -> np.ndarray:
    ticks = np.arange(len(has_item_action))
    follows_item_action = np.append(False, has_item_action[:-1])
    run_start = np.maximum.accumulate(np.where(follows_item_action, ticks, 0))
    return np.flatnonzero(((ticks - run_start) % frame_skip == offset) | (ticks == run_start))


def _button_choice(held: np.ndarray, buttons: tuple[str, ...]) -> np.ndarray:
    shares = held[:, [BUTTONS.index(button) for button in buttons]]
    if buttons == ("jump",):  # one tap makes a whole jump
        return shares[:, 0] > 0
    if buttons in (_BUTTON_BRANCHES["move"], _BUTTON_BRANCHES["strafe"]):
        # Opposite keys cancel. A short tap counts, since it is how a player steps off the rim of a hole.
        shares = 2 * (shares - shares[:, ::-1])
    # Ties go to the later button: sneaking overrides sprinting.
    best = len(buttons) - shares[:, ::-1].argmax(axis=1)
    return np.where(shares.max(axis=1) >= 0.5, best, 0)


def _round_turns(
    turns: np.ndarray, dead_zones: np.ndarray, settings: WrapperSettings, carry_clipped: bool
) -> np.ndarray:
    """The nearest bin of each turn. What that leaves out is carried forward, so slow pans are not lost."""
    degrees = turn_degrees(settings)
    rising = sorted(degrees)
    edges = [(low + high) / 2 for low, high in pairwise(rising)]
    most, level, carried, positions = np.inf if carry_clipped else rising[-1], rising.index(0), 0.0, []
    for turn, dead_zone in zip(turns.clip(-most, most).tolist(), dead_zones.tolist(), strict=True):
        wanted = turn + carried
        if not -most <= wanted <= most:
            wanted = copysign(most, wanted)
        position = level if abs(wanted) < dead_zone else bisect_left(edges, wanted)
        carried = wanted - rising[position]
        positions.append(position)
    return np.argsort(degrees)[positions]
