"""MineRL's per-tick dicts as arrays with a time axis, and back."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from mlagents_wrapper.support.errors import UserError
from mlagents_wrapper.tasks import BUTTONS, ITEM_ACTIONS, Task


class TickActions(NamedTuple):
    buttons: np.ndarray
    """(T, 8) bool, in the order of BUTTONS."""
    camera: np.ndarray
    """(T, 2) degrees of pitch and yaw."""
    items: np.ndarray
    """(T, 5) indices into ITEM_ACTIONS; 0 is none, also for a verb that the task lacks."""


class Tick(NamedTuple):
    """A row of TickActions in plain numbers."""

    buttons: int
    """A bit for each of BUTTONS, the lowest first."""
    pitch: float
    yaw: float
    items: tuple[int, ...]


class Played(NamedTuple):
    """The last frame of some ticks, each tick's results, and how the last one ended."""

    pov: np.ndarray
    inventories: list[list[int]]
    """As `read_inventory` gives them. Lists may be shared, so none is ever changed."""
    angles: list[float]
    rewards: list[float]
    done: bool
    max_reached: bool


class Episode(NamedTuple):
    """T ticks, without their frames. Row t of actions and rewards leads from observation t to t + 1."""

    actions: TickActions
    rewards: np.ndarray
    inventory: np.ndarray
    """(T + 1, items), in the order of the task's `items`."""
    compass: np.ndarray
    """(T + 1,) degrees; zeros where the task has no compass."""


def read_inventory(observation: Mapping[str, Any], task: Task) -> list[int]:
    try:
        return [int(observation["inventory"][item]) for item in task.items]
    except KeyError as error:
        raise UserError(f"The observation lacks {error}, which {task.env_id} has.") from None


def read_compass(observation: Mapping[str, Any], task: Task) -> float:
    if not task.has_compass:
        return 0.0
    if "compass" in observation:
        return float(observation["compass"]["angle"])
    if "compassAngle" not in observation:
        raise UserError(f"The observation lacks the compass, which {task.env_id} has.")
    return float(np.ravel(observation["compassAngle"])[0])


def _item_index(verb: str, value: Any) -> int:
    """Only minerl 0.2.9 records enums as integers, in their declared order."""
    names = ITEM_ACTIONS[verb]
    if type(value) not in (str, int):
        value = np.asarray(value).item()
    if isinstance(value, str):
        return names.index(value) if value in names else 0
    if value not in range(len(names)):
        raise UserError(f"The action's {verb} is {value!r}; expected one of {', '.join(names)}.")
    return int(value)


def actions_from_dicts(actions: Sequence[Mapping[str, Any]]) -> TickActions:
    buttons = [[bool(action.get(button, 0)) for button in BUTTONS] for action in actions]
    camera = [action.get("camera", (0, 0)) for action in actions]
    items = [[_item_index(verb, action.get(verb, 0)) for verb in ITEM_ACTIONS] for action in actions]
    return TickActions(
        np.array(buttons, bool).reshape(-1, len(BUTTONS)),
        np.array(camera, np.float32).reshape(-1, 2),
        np.array(items, np.int8).reshape(-1, len(ITEM_ACTIONS)),
    )


def plain_ticks(actions: TickActions) -> list[Tick]:
    bits = actions.buttons @ (1 << np.arange(len(BUTTONS)))
    return list(map(Tick, bits.tolist(), *actions.camera.T.tolist(), map(tuple, actions.items.tolist())))


def tick_to_dict(tick: Tick, task: Task) -> dict[str, Any]:
    """The form that every minerl accepts: every key, buttons as Python ints and enums as names."""
    action: dict[str, Any] = {button: (tick.buttons >> bit) & 1 for bit, button in enumerate(BUTTONS)}
    action["camera"] = np.array([tick.pitch, tick.yaw], np.float32)
    for verb, index in zip(ITEM_ACTIONS, tick.items, strict=True):
        if verb in task.item_actions:
            action[verb] = task.item_actions[verb][index]
    return action


def actions_to_dicts(actions: TickActions, task: Task) -> list[dict[str, Any]]:
    return [tick_to_dict(tick, task) for tick in plain_ticks(actions)]
