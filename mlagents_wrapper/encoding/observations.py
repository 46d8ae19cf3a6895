"""The observation encoder: the inventory and the agent's own past actions as one feature vector.

Live play and recordings both go through `next_state`, a tick at a time, and then `encode_states`. They work
on plain numbers, because numpy is slow on one row, and numba would make every worker slow to start.

The held tool is derived and never read: minerl 0.2.9 does not report it, no version reports its damage,
and the recordings were labelled by other code than the live game's.
"""

import operator
from bisect import bisect_right
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from mlagents_wrapper.encoding.dead_reckoning import (
    VIEW_FEATURES,
    Reckoning,
    first_reckoning,
    reckon,
    reckoning_features,
    reckoning_names,
)
from mlagents_wrapper.encoding.ticks import Episode, Tick, plain_ticks
from mlagents_wrapper.settings import WrapperSettings
from mlagents_wrapper.tasks import ITEM_ACTIONS, TOOLS, Task

NO_TOOL = -1
_EQUIP = list(ITEM_ACTIONS).index("equip")
_FIRST_TOOL = ITEM_ACTIONS["equip"].index(TOOLS[0])
_PITCH_STEP = 15
_PITCH_MARKS = tuple(range(-90, 90, _PITCH_STEP))
_QUIET_MARKS = (8, 16, 32, 64, 128, 256, 512)
_ROOT_SCALE = 8  # keeps a few hundred of an item near the other features' size
_COMPASS_FEATURES = 3
_CACHED_FEATURES = 1024


class AgentState(NamedTuple):
    """What the agent knows at one observation."""

    inventory: tuple[int, ...]
    most_held: tuple[int, ...]
    quiet_ticks: int
    """Ticks since the inventory last changed."""
    tool: int
    """An index into TOOLS, or NO_TOOL."""
    pitch: float
    compass: float
    reckoning: Reckoning = Reckoning()


def initial_state(
    inventory: Iterable[int], compass: float, tool: int = NO_TOOL, pitch: float = 0.0
) -> AgentState:
    counts = tuple(map(int, inventory))
    return AgentState(counts, counts, 0, tool, float(pitch), float(compass), first_reckoning(len(counts)))


def next_state(
    state: AgentState, tick: Tick, counts: Iterable[int], compass: float, task: Task
) -> AgentState:
    """The state after `tick`, given the inventory's `counts` and the `compass` that were then observed.

    A tool is held from an `equip` made while owning it, until another `equip` or until one is lost.
    """
    before, most_held, quiet_ticks, tool, pitch, _, reckoning = state
    inventory = tuple(counts)
    if tick.items[_EQUIP] and "equip" in task.item_actions:
        wanted = tick.items[_EQUIP] - _FIRST_TOOL  # `air` comes just before the tools, and so gives NO_TOOL
        if wanted == NO_TOOL or _count_of(wanted, before, task):
            tool = wanted
    changes: list[int] = []
    if inventory == before:
        quiet_ticks += 1
    else:
        quiet_ticks = 0
        changes = list(map(operator.sub, inventory, before))
        most_held = tuple(map(max, most_held, inventory))
        if tool != NO_TOOL and _count_of(tool, inventory, task) < _count_of(tool, before, task):
            tool = NO_TOOL
    if tick.pitch:
        pitch = min(max(pitch + tick.pitch, -90.0), 90.0)
    reckoning = reckon(reckoning, tick, pitch, changes)
    return AgentState(inventory, most_held, quiet_ticks, tool, pitch, compass, reckoning)


def _count_of(tool: int, inventory: tuple[int, ...], task: Task) -> int:
    return inventory[task.items.index(TOOLS[tool])] if "equip" in task.item_actions else 0


def track_states(start: AgentState, episode: Episode, task: Task) -> list[AgentState]:
    """The state at each of an episode's observations, of which `start` is the first."""
    states = [start]
    inventories, angles = episode.inventory[1:].tolist(), episode.compass[1:].tolist()
    for tick, counts, angle in zip(plain_ticks(episode.actions), inventories, angles, strict=True):
        states.append(next_state(states[-1], tick, counts, angle, task))
    return states


def encode_states(states: Sequence[AgentState], task: Task, settings: WrapperSettings) -> np.ndarray:
    """(states, features) float32."""
    parts = []
    for state in states:
        if settings.dead_reckoning:
            parts.append(reckoning_features(state.reckoning, task.max_steps))
        parts.append(_count_features(state.inventory, state.most_held, settings.inventory_thresholds))
        parts.append(_quiet_features(min(state.quiet_ticks, _QUIET_MARKS[-1])))
        if "equip" in task.item_actions:
            parts.append(_tool_features(state.tool))
        parts.append(_pitch_features(state.pitch))
        if task.has_compass:
            parts.append(_compass_features(state.compass))
    return np.concatenate(parts).reshape(len(states), -1)


def feature_names(task: Task, settings: WrapperSettings) -> list[str]:
    """One for each column of `encode_states`. docs/reference/library.md explains them."""
    names = reckoning_names(task.items) if settings.dead_reckoning else []
    names += [f"most_held/{item}" for item in task.items]
    names += [f"ever_held/{item}" for item in task.items]
    for item in task.items:
        names += [f"inventory/{item}>={count}" for count in settings.inventory_thresholds]
    names += [f"quiet_ticks>={mark}" for mark in _QUIET_MARKS]
    if "equip" in task.item_actions:
        names += [f"tool/{tool}" for tool in ("none", *TOOLS)]
    names += [f"pitch/{mark}..{mark + _PITCH_STEP}" for mark in _PITCH_MARKS]
    if task.has_compass:
        names += ["compass/sin", "compass/cos", "compass/half_turns"]
    return names


@lru_cache(_CACHED_FEATURES)
def _count_features(
    inventory: tuple[int, ...], most_held: tuple[int, ...], thresholds: tuple[int, ...]
) -> np.ndarray:
    """Counts become thresholds, since crafting needs exact amounts."""
    most = np.array(most_held)
    enough = np.greater_equal.outer(inventory, thresholds)
    return np.concatenate([np.sqrt(most) / _ROOT_SCALE, most > 0, enough.ravel()], dtype=np.float32)


@lru_cache(_CACHED_FEATURES)
def _quiet_features(quiet_ticks: int) -> np.ndarray:
    return np.array([quiet_ticks >= mark for mark in _QUIET_MARKS], np.float32)


@lru_cache(_CACHED_FEATURES)
def _tool_features(held: int) -> np.ndarray:
    return np.array([tool == held for tool in range(NO_TOOL, len(TOOLS))], np.float32)


@lru_cache(_CACHED_FEATURES)
def _pitch_features(pitch: float) -> np.ndarray:
    """For each mark, how much of the step after it the pitch has passed, from 0 to 1."""
    features = np.zeros(len(_PITCH_MARKS), np.float32)
    last = bisect_right(_PITCH_MARKS, pitch) - 1
    if last >= 0:
        features[:last] = 1
        features[last] = min((pitch - _PITCH_MARKS[last]) / _PITCH_STEP, 1)
    return features


def _compass_features(compass: float) -> np.ndarray:
    angle = np.radians(compass)
    return np.array([np.sin(angle), np.cos(angle), angle / np.pi], np.float32)


def pitch_of(vectors: np.ndarray, task: Task) -> np.ndarray:
    """The degrees that each encoded state looks down."""
    if task.has_compass:
        vectors = vectors[:, :-_COMPASS_FEATURES]
    below_the_top = vectors[:, -len(_PITCH_MARKS) :].sum(axis=1) * _PITCH_STEP
    return below_the_top.astype(np.float64) + _PITCH_MARKS[0]


def most_held_of(vectors: np.ndarray, task: Task, settings: WrapperSettings) -> np.ndarray:
    """The most of each item that each encoded state has held."""
    first = len(reckoning_features(first_reckoning(len(task.items)), 1)) if settings.dead_reckoning else 0
    roots = vectors[:, first : first + len(task.items)] * _ROOT_SCALE
    return np.square(roots).round().astype(int)


def slow_columns(settings: WrapperSettings) -> slice:
    """An Obtain task's features that no turn of the view changes."""
    return slice(VIEW_FEATURES if settings.dead_reckoning else 0, -len(_PITCH_MARKS))


def vector_size(task: Task, settings: WrapperSettings) -> int:
    return encode_states([initial_state([0] * len(task.items), 0)], task, settings).shape[1]
