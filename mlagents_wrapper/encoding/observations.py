"""The observation encoder: the inventory and the agent's own past actions as one feature vector.

The held tool is derived and never read: minerl 0.2.9 does not report it, no version reports its damage,
and the recordings were labelled by other code than the live game's.
"""

from collections.abc import Sequence
from functools import lru_cache
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from mlagents_wrapper.encoding.ticks import Tick, TickActions
from mlagents_wrapper.settings import WrapperSettings
from mlagents_wrapper.tasks import ITEM_ACTIONS, TOOLS, Task

_EQUIP = list(ITEM_ACTIONS).index("equip")
_FIRST_TOOL = ITEM_ACTIONS["equip"].index(TOOLS[0])
_PITCH_STEP = 15
_PITCH_MARKS = np.arange(-90, 90, _PITCH_STEP)
_QUIET_MARKS = 2 ** np.arange(3, 10)
_ROOT_SCALE = 8  # keeps a few hundred of an item near the other features' size
NO_TOOL = -1


class AgentState(NamedTuple):
    """What is known at each of several observations. Every array leads with that axis."""

    inventory: np.ndarray
    most_held: np.ndarray
    quiet_ticks: np.ndarray
    """Ticks since the inventory last changed."""
    tool: np.ndarray
    """An index into TOOLS, or NO_TOOL."""
    pitch: np.ndarray
    compass: np.ndarray

    def at(self, rows: np.ndarray | slice) -> "AgentState":
        return AgentState(*(column[rows] for column in self))


def initial_state(
    inventory: np.ndarray, compass: float, tool: int = NO_TOOL, pitch: float = 0.0
) -> AgentState:
    counts = inventory[None]
    return AgentState(
        counts, counts, np.zeros(1, int), np.array([tool]), np.array([pitch]), np.array([compass])
    )


def track_states(
    start: AgentState, actions: TickActions, inventory: np.ndarray, compass: np.ndarray, task: Task
) -> AgentState:
    """The T + 1 states from `start` on, given T actions and the T observations after them."""
    inventory = np.concatenate([start.inventory, inventory])
    most_held = np.maximum(np.maximum.accumulate(inventory), start.most_held)
    ticks, changed = np.arange(len(inventory)), np.append(False, np.diff(inventory, axis=0).any(axis=1))
    quiet_ticks = ticks - np.maximum.accumulate(np.where(changed, ticks, -start.quiet_ticks))
    pitches = accumulate(actions.camera[:, 0].tolist(), _add_pitch, initial=start.pitch[0])
    tool = _held_tools(start.tool[0], actions.items[:, _EQUIP], inventory, task)
    return AgentState(
        inventory,
        most_held,
        quiet_ticks,
        tool,
        np.fromiter(pitches, float),
        np.append(start.compass, compass),
    )


class LiveEncoder:
    """`track_states` and `encode_states` for one agent, in plain numbers, since numpy is slow on one row."""

    def __init__(self, state: AgentState, task: Task, settings: WrapperSettings) -> None:
        self._task, self._thresholds = task, np.array(settings.inventory_thresholds)
        self._tool_columns = [task.items.index(tool) for tool in TOOLS if "equip" in task.item_actions]
        self.inventory, self._most_held, self._quiet_ticks, self._tool, self.pitch, self._compass = (
            column[0].tolist() for column in state
        )
        self._counts: np.ndarray | None = None

    def state(self) -> AgentState:
        counts = (np.array([row], int) for row in (self.inventory, self._most_held))
        rest = (np.array([value]) for value in (self._quiet_ticks, self._tool, self.pitch, self._compass))
        return AgentState(*counts, *rest)

    def advance(self, ticks: Sequence[Tick], inventories: list[list[int]], compass: float) -> bool:
        """Follow as many ticks as there are inventories. Returns whether an item passed its `most_held`."""
        most_before, self._compass = self._most_held, compass
        for tick, counts in zip(ticks, inventories, strict=False):
            self.pitch = _add_pitch(self.pitch, tick.pitch)
            self._quiet_ticks += 1
            if tick.items[_EQUIP] and self._tool_columns:
                wanted = tick.items[_EQUIP] - _FIRST_TOOL
                if wanted == NO_TOOL or self.inventory[self._tool_columns[wanted]]:
                    self._tool = wanted
            if counts != self.inventory:
                column = None if self._tool == NO_TOOL else self._tool_columns[self._tool]
                if column is not None and counts[column] < self.inventory[column]:
                    self._tool = NO_TOOL
                self._most_held = list(map(max, self._most_held, counts))
                self.inventory, self._quiet_ticks, self._counts = counts, 0, None
        return self._most_held != most_before

    def vector(self) -> np.ndarray:
        """(1, features)."""
        if self._counts is None:
            inventory, most_held = np.array([[self.inventory], [self._most_held]], int)
            self._counts = _joined(_count_features(inventory, most_held, self._thresholds))
        quiet_ticks = 1 << self._quiet_ticks.bit_length() >> 1  # the marks are powers of two
        has_tools = bool(self._tool_columns)
        parts = [
            self._counts,
            _one_quiet_and_tool(quiet_ticks, self._tool, has_tools),
            _one_pitch(self.pitch),
        ]
        if self._task.has_compass:
            parts.append(_compass_features(np.array([self._compass])))
        return _joined(parts)


def _add_pitch(pitch: float, change: float) -> float:
    pitch += change
    return -90.0 if pitch < -90 else 90.0 if pitch > 90 else pitch


def _held_tools(first: int, equips: np.ndarray, inventory: np.ndarray, task: Task) -> np.ndarray:
    """A tool is held from an `equip` made while owning it, until another `equip` or until one is lost."""
    held = np.full(len(inventory), first)
    if "equip" not in task.item_actions:
        return held
    owned = inventory[:, [task.items.index(tool) for tool in TOOLS]]
    lost = owned[1:] < owned[:-1]
    for tick in np.flatnonzero((equips > 0) | lost.any(axis=1)):
        tool, wanted = held[tick], equips[tick] - _FIRST_TOOL
        if equips[tick] and (wanted == NO_TOOL or owned[tick, wanted]):  # `air` comes just before the tools
            tool = wanted
        held[tick + 1 :] = NO_TOOL if lost[tick, tool] else tool
    return held


def encode_states(state: AgentState, task: Task, settings: WrapperSettings) -> np.ndarray:
    """(rows, features) float32. Counts become thresholds, since crafting needs exact amounts."""
    parts = [
        *_count_features(state.inventory, state.most_held, np.array(settings.inventory_thresholds)),
        *_quiet_and_tool_features(state.quiet_ticks, state.tool, "equip" in task.item_actions),
        _pitch_features(state.pitch),
    ]
    if task.has_compass:
        parts.append(_compass_features(state.compass))
    return _joined(parts)


def _joined(parts: list[np.ndarray]) -> np.ndarray:
    return np.concatenate(parts, axis=1, dtype=np.float32)


def _count_features(inventory: np.ndarray, most_held: np.ndarray, thresholds: np.ndarray) -> list[np.ndarray]:
    enough = inventory[:, :, None] >= thresholds
    return [np.sqrt(most_held) / _ROOT_SCALE, most_held > 0, enough.reshape(len(enough), -1)]


def _quiet_and_tool_features(quiet_ticks: np.ndarray, tool: np.ndarray, has_tools: bool) -> list[np.ndarray]:
    quiet = quiet_ticks[:, None] >= _QUIET_MARKS
    return [quiet, tool[:, None] == np.arange(NO_TOOL, len(TOOLS))] if has_tools else [quiet]


def _pitch_features(pitch: np.ndarray) -> np.ndarray:
    return np.minimum(np.maximum((pitch[:, None] - _PITCH_MARKS) / _PITCH_STEP, 0), 1)


def pitch_of(vectors: np.ndarray, task: Task) -> np.ndarray:
    """The degrees that each encoded state looks down."""
    end = vectors.shape[1] - task.has_compass * _compass_features(np.zeros(1)).shape[1]
    return vectors[:, end - len(_PITCH_MARKS) : end].sum(axis=1) * _PITCH_STEP + _PITCH_MARKS[0]


def _compass_features(compass: np.ndarray) -> np.ndarray:
    angle = np.radians(compass)
    return np.column_stack([np.sin(angle), np.cos(angle), angle / np.pi])


@lru_cache(1024)
def _one_quiet_and_tool(quiet_ticks: int, tool: int, has_tools: bool) -> np.ndarray:
    return _joined(_quiet_and_tool_features(np.array([quiet_ticks]), np.array([tool]), has_tools))


@lru_cache(4096)
def _one_pitch(pitch: float) -> np.ndarray:
    return _joined([_pitch_features(np.array([pitch]))])


def vector_size(task: Task, settings: WrapperSettings) -> int:
    return encode_states(initial_state(np.zeros(len(task.items), int), 0), task, settings).shape[1]
