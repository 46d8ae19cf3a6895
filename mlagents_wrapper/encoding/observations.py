"""The observation encoder: the inventory and the agent's own past actions as one feature vector.

The held tool is derived and never read: minerl 0.2.9 does not report it, no version reports its damage,
and the recordings were labelled by other code than the live game's.
"""

from functools import reduce
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from mlagents_wrapper.encoding.ticks import TickActions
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


def last_state(
    start: AgentState, actions: TickActions, inventory: list[list[int]], compass: list[float], task: Task
) -> AgentState:
    """The last state of `track_states`, with a fast path for when the inventory and tool are unchanged."""
    if inventory.count(start.inventory[0].tolist()) < len(inventory) or any(
        actions.items[:, _EQUIP].tolist()
    ):
        return track_states(start, actions, np.array(inventory, int), np.array(compass), task).at(
            slice(-1, None)
        )
    pitch = reduce(_add_pitch, actions.camera[:, 0].tolist(), start.pitch.item())
    quiet_ticks = start.quiet_ticks + len(inventory)
    return start._replace(quiet_ticks=quiet_ticks, pitch=np.array([pitch]), compass=np.array(compass[-1:]))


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
    enough = state.inventory[:, :, None] >= np.array(settings.inventory_thresholds)
    parts = [np.sqrt(state.most_held) / _ROOT_SCALE, state.most_held > 0, enough.reshape(len(enough), -1)]
    parts.append(state.quiet_ticks[:, None] >= _QUIET_MARKS)
    if "equip" in task.item_actions:
        parts.append(state.tool[:, None] == np.arange(NO_TOOL, len(TOOLS)))
    parts.append(np.minimum(np.maximum((state.pitch[:, None] - _PITCH_MARKS) / _PITCH_STEP, 0), 1))
    if task.has_compass:
        angle = np.radians(state.compass)
        parts.append(np.column_stack([np.sin(angle), np.cos(angle), angle / np.pi]))
    return np.concatenate(parts, axis=1, dtype=np.float32)


def vector_size(task: Task, settings: WrapperSettings) -> int:
    return encode_states(initial_state(np.zeros(len(task.items), int), 0), task, settings).shape[1]
