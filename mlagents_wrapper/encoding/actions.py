"""The action codec: ticks of MineRL actions to and from decisions on named discrete branches.

Index 0 of every branch does nothing.
"""

import logging
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable
from itertools import pairwise
from math import copysign
from typing import NamedTuple

import numpy as np

from mlagents_wrapper.encoding.action_table import ActionTable, action_table, turn_degrees
from mlagents_wrapper.encoding.aiming import is_steady_attack, turns_to_rest
from mlagents_wrapper.encoding.ticks import TickActions
from mlagents_wrapper.settings import WrapperSettings
from mlagents_wrapper.tasks import BUTTON_BRANCHES, BUTTONS, CAMERA_AXES, ITEM_ACTIONS, Task

log = logging.getLogger("minerl_agent")


class Decisions(NamedTuple):
    starts: np.ndarray
    """The tick at which each decision begins."""
    actions: np.ndarray
    """(decisions, branches) indices."""
    clipped: np.ndarray
    """Whether the decision turned further, on either axis, than any choice does."""


class _Rounding(NamedTuple):
    dead_zones: np.ndarray
    carry_clipped: bool
    carries: bool
    """Whether what a choice leaves out of a turn is carried forward, so that slow pans are not lost."""


def branches(task: Task, settings: WrapperSettings) -> dict[str, tuple[str, ...]]:
    """Each branch's name, and the names of its choices."""
    return {branch.name: branch.choices for branch in action_table(task.env_id, settings).branches}


def encode_actions(
    ticks: TickActions,
    task: Task,
    settings: WrapperSettings,
    offset: int = 0,
    carry_clipped: bool = False,
    resting_drift: float = 0.0,
    whole_turns: bool = False,
) -> Decisions:
    """Group ticks into decisions of `frame_skip`; one ends early at an item action, so none is lost.

    With an `offset`, the first decision, and each that follows an item action, has that many ticks.
    With `carry_clipped`, the next decisions finish a turn that is beyond the largest bin.
    While no button is held, a turn waits until it adds up to `resting_drift` degrees.
    With `whole_turns`, decisions overlap as `aiming` explains, so they label frames and cannot be replayed.
    """
    table = action_table(task.env_id, settings)
    items = np.where(_is_offered(ticks.items, table), ticks.items, 0)
    starts = _decision_starts(np.count_nonzero(items, axis=1) > 0, settings.frame_skip, offset)
    ends = np.append(starts[1:], len(items))
    held = np.add.reduceat(ticks.buttons.astype(np.int32), starts) / (ends - starts)[:, None]
    turns = np.add.reduceat(ticks.camera.astype(np.float64), starts)
    if whole_turns:
        turns = turns_to_rest(ticks, starts, ends)
        steady = is_steady_attack(ticks)[starts]
        turns[steady] = 0
        held[steady] = ticks.buttons[starts[steady]]
    items = items[ends - 1]
    defaults = {name: _button_choice(held, buttons) for name, buttons in BUTTON_BRANCHES.items()}
    pressed = np.zeros(held.shape, bool)
    for name, buttons in BUTTON_BRANCHES.items():
        for choice, button in enumerate(buttons, start=1):
            pressed[:, BUTTONS.index(button)] = defaults[name] == choice
    defaults |= dict(zip(ITEM_ACTIONS, items.T, strict=True))
    holds_a_button = pressed @ table.buttons.any(axis=0)
    rounding = _Rounding(np.where(holds_a_button, 0.0, resting_drift), carry_clipped, not whole_turns)
    columns = []
    for name, _, rows, is_default in table.branches:
        if not is_default:
            offered = TickActions(table.buttons[rows], table.camera[rows], table.items[rows])
            columns.append(_nearest(TickActions(pressed, turns, items), offered, rounding))
        elif name in CAMERA_AXES:
            columns.append(_round_turns(turns[:, CAMERA_AXES.index(name)], settings, rounding))
        else:
            columns.append(defaults[name])
    clipped = (np.abs(turns) > np.abs(table.camera).max(axis=0)).any(axis=1)
    return Decisions(starts, np.column_stack(columns).astype(np.int32), clipped)


def decode_actions(decisions: np.ndarray, task: Task, settings: WrapperSettings) -> TickActions:
    """`frame_skip` ticks for each decision: buttons held, the turn spread, the item action fired once.

    It fires on the first tick, because the game can take a tick or more to show the result.
    """
    table = action_table(task.env_id, settings)
    skip = settings.frame_skip
    verbs = len(ITEM_ACTIONS)
    # No two branches set the same key, so their effects add up.
    effects = table.effects.take(decisions + table.offsets, axis=0).sum(axis=1)
    buttons = effects[:, : len(BUTTONS)] > 0
    camera = effects[:, len(BUTTONS) : -verbs] / skip
    items = np.zeros((len(decisions) * skip, verbs), np.int8)
    items[::skip] = effects[:, -verbs:]
    return TickActions(buttons.repeat(skip, axis=0), camera.repeat(skip, axis=0), items)


def rotation(ticks: TickActions, decisions: Decisions, table: ActionTable) -> tuple[float, float]:
    """The degrees that the player turned, summed over decisions and both axes, and those not encoded."""
    turned = np.abs(np.add.reduceat(ticks.camera.astype(np.float64), decisions.starts)).sum(axis=0)
    uses = np.bincount((decisions.actions + table.offsets).ravel(), minlength=len(table.camera))
    return float(turned.sum()), float((turned - uses @ np.abs(table.camera)).clip(0).sum())


def warn_of_missing_actions(recordings: Iterable[TickActions], task: Task, settings: WrapperSettings) -> None:
    """Log the task's buttons and item actions that the recordings use and the action set lacks."""
    if settings.action_set is None:
        return
    table = action_table(task.env_id, settings)
    missing = Counter[str]()
    for buttons, _, items in recordings:
        held = np.where(table.buttons.any(axis=0), 0, buttons.sum(axis=0))
        missing.update(dict(zip(BUTTONS, held.tolist(), strict=True)))
        not_offered = np.where(_is_offered(items, table), 0, items)
        for verb, lost in zip(ITEM_ACTIONS, not_offered.T, strict=True):
            for index, item in enumerate(task.item_actions.get(verb, ())[1:], start=1):
                missing[f"{verb} {item}"] += int(np.count_nonzero(lost == index))
    if missing.total():
        names = ", ".join(f"{name} ({count:,})" for name, count in missing.most_common() if count)
        log.warning("wrapper.action_set has no choice for these demonstrated actions (ticks): %s.", names)


def _is_offered(items: np.ndarray, table: ActionTable) -> np.ndarray:
    """Which item actions some choice takes. An action set lacks some, as may the task of a mixed stream."""
    verbs = np.arange(len(ITEM_ACTIONS))
    offered = np.zeros((len(verbs), max(map(len, ITEM_ACTIONS.values()))), bool)
    offered[verbs, table.items] = True
    return offered.take(items + verbs * offered.shape[1])


def _decision_starts(has_item_action: np.ndarray, frame_skip: int, offset: int) -> np.ndarray:
    ticks = np.arange(len(has_item_action))
    follows_item_action = np.append(False, has_item_action[:-1])
    run_start = np.maximum.accumulate(np.where(follows_item_action, ticks, 0))
    return np.flatnonzero(((ticks - run_start) % frame_skip == offset) | (ticks == run_start))


def _button_choice(held: np.ndarray, buttons: tuple[str, ...]) -> np.ndarray:
    shares = held[:, [BUTTONS.index(button) for button in buttons]]
    if buttons == ("jump",):  # a single tick of the key is enough to jump
        return shares[:, 0] > 0
    if buttons in (BUTTON_BRANCHES["move"], BUTTON_BRANCHES["strafe"]):
        # Opposite keys cancel. A short tap counts, since it is how a player steps off the rim of a hole.
        shares = 2 * (shares - shares[:, ::-1])
    # Ties go to the later button: sneaking overrides sprinting.
    best = len(buttons) - shares[:, ::-1].argmax(axis=1)
    return np.where(shares.max(axis=1) >= 0.5, best, 0)


def _round_turns(turns: np.ndarray, settings: WrapperSettings, rounding: _Rounding) -> np.ndarray:
    """The nearest bin of each turn."""
    dead_zones, carry_clipped, carries = rounding
    degrees = turn_degrees(settings)
    rising = sorted(degrees)
    edges = [(low + high) / 2 for low, high in pairwise(rising)]
    most = np.inf if carry_clipped else rising[-1]
    no_turn = rising.index(0)
    carried = 0.0
    positions = []
    for turn, dead_zone in zip(turns.clip(-most, most).tolist(), dead_zones.tolist(), strict=True):
        wanted = turn + carried
        if not -most <= wanted <= most:
            wanted = copysign(most, wanted)
        position = no_turn if abs(wanted) < dead_zone else bisect_left(edges, wanted)
        if carries:
            carried = wanted - rising[position]
        positions.append(position)
    return np.argsort(degrees)[positions]


def _nearest(shown: TickActions, offered: TickActions, rounding: _Rounding) -> np.ndarray:
    """For each decision `shown`, the nearest of a user's branch: by item actions, then turn, then buttons."""
    is_item = offered.items > 0
    fit = _fit(((shown.items[:, None] == offered.items) & is_item).sum(axis=2), is_item)
    best = fit == fit.max(axis=1, keepdims=True)
    if offered.camera.any():
        turns, turn_of_choice = np.unique(offered.camera, axis=0, return_inverse=True)
        makes_turn = turn_of_choice.reshape(-1, 1) == np.arange(len(turns))
        # Where turns and buttons share a branch, finishing a large turn would displace demonstrated buttons.
        if offered.buttons.any():
            rounding = rounding._replace(carry_clipped=False)
        chosen = _nearest_turns(shown.camera, turns, best @ makes_turn, rounding)
        best &= makes_turn.T[chosen]
    fit = _fit(shown.buttons.astype(int) @ offered.buttons.T, offered.buttons)
    return np.where(best, fit, -np.inf).argmax(axis=1)


def _fit(matches: np.ndarray, keys: np.ndarray) -> np.ndarray:
    """Ranks choices by how many demonstrated keys they match, and then by how few others they set."""
    return matches * (keys.shape[1] + 1) - keys.sum(axis=1)


def _nearest_turns(
    shown: np.ndarray, turns: np.ndarray, allowed: np.ndarray, rounding: _Rounding
) -> list[int]:
    """`_round_turns` on both axes at once, among the `turns` that are `allowed` for each decision."""
    dead_zones, carry_clipped, carries = rounding
    limits = np.array([turns.min(axis=0), turns.max(axis=0)])
    if carry_clipped:  # Lift the limits, except in a direction that no choice takes.
        limits = np.where(limits, np.copysign(np.inf, limits), 0)
    (up, left), (down, right) = limits.tolist()
    points = [complex(*turn) for turn in turns.tolist()]  # pitch + yaw * 1j, so that abs() is the distance
    smallest_first = sorted(range(len(points)), key=lambda index: abs(points[index]))
    carried = 0j
    chosen = []
    for turn, is_allowed, dead_zone in zip(
        shown.clip(*limits).tolist(), allowed.tolist(), dead_zones.tolist(), strict=True
    ):
        pitch = min(max(turn[0] + carried.real, up), down)
        yaw = min(max(turn[1] + carried.imag, left), right)
        aim = complex(0 if abs(pitch) < dead_zone else pitch, 0 if abs(yaw) < dead_zone else yaw)
        distances = {index: abs(aim - points[index]) for index in smallest_first if is_allowed[index]}
        nearest = min(distances, key=distances.__getitem__)
        chosen.append(nearest)
        if carries:
            carried = complex(pitch, yaw) - points[nearest]
    return chosen
