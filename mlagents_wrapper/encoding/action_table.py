"""What every choice of every action branch does, as arrays: the usual branches, or `wrapper.action_set`."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from mlagents_wrapper.brain import BrainParameters, settings_of
from mlagents_wrapper.encoding.ticks import actions_from_dicts
from mlagents_wrapper.settings import DEFAULT_BRANCH, WrapperSettings
from mlagents_wrapper.support.errors import UserError
from mlagents_wrapper.tasks import BUTTON_BRANCHES, ITEM_ACTIONS, TASKS, Task, get_task


class Branch(NamedTuple):
    name: str
    choices: tuple[str, ...]
    rows: slice
    """Its choices' rows in the table."""
    is_default: bool


class ActionTable(NamedTuple):
    """One row for each choice, branch after branch. Choice 0 of every branch does nothing."""

    branches: tuple[Branch, ...]
    offsets: np.ndarray
    """Each branch's first row, so that `decisions + offsets` are rows."""
    buttons: np.ndarray
    camera: np.ndarray
    """Degrees over the whole decision. `buttons` and `items` are as in TickActions."""
    items: np.ndarray
    effects: np.ndarray
    """The three side by side as float32, so that decoding is one look-up."""


def turn_degrees(settings: WrapperSettings) -> list[float]:
    """The choices of the default `pitch` and `yaw` branches."""
    return [0.0, *(sign * degrees for degrees in settings.camera_bins for sign in (-1, 1))]


@lru_cache(maxsize=64)
def action_table(env_id: str, settings: WrapperSettings) -> ActionTable:
    task = get_task(env_id)
    defaults = _default_branches(task, settings)
    wanted: dict[str, Any] = dict.fromkeys(defaults, DEFAULT_BRANCH)
    if settings.action_set:
        wanted = settings.action_set.as_dict()
    branches: list[Branch] = []
    actions: list[Mapping[str, Any]] = []
    for name, given in wanted.items():
        if given != DEFAULT_BRANCH:
            _require_items(task, name, given)
        elif name not in defaults:
            continue  # as without an action set, a task has no branch for a verb that it lacks
        choices: list[tuple[str, Any]] = [("none", {})]
        choices += defaults[name] if given == DEFAULT_BRANCH else given.items()
        rows = slice(len(actions), len(actions) + len(choices))
        branches.append(Branch(name, tuple(choice for choice, _ in choices), rows, given == DEFAULT_BRANCH))
        actions += [action for _, action in choices]
    if not branches:
        raise UserError(f"{env_id} has none of the branches of wrapper.action_set: {', '.join(wanted)}.")
    buttons, _, items = actions_from_dicts(actions)
    camera = np.array([action.get("camera", (0, 0)) for action in actions], np.float64)
    offsets = np.array([branch.rows.start for branch in branches])
    effects = np.hstack([buttons, camera, items], dtype=np.float32)
    return ActionTable(tuple(branches), offsets, buttons, camera, items, effects)


def table_of(brain: BrainParameters) -> ActionTable | None:
    """None unless our codec made the brain. Another project's .demo file may name a MineRL task too."""
    if brain.brain_name not in TASKS:
        return None
    table = action_table(brain.brain_name, settings_of(brain))
    sizes = list(zip(brain.vector_action_descriptions, brain.vector_action_space_size, strict=False))
    return table if sizes == [(branch.name, len(branch.choices)) for branch in table.branches] else None


def _default_branches(task: Task, settings: WrapperSettings) -> dict[str, list[tuple[str, Any]]]:
    turns = turn_degrees(settings)[1:]
    return {
        **{name: [(key, {key: 1}) for key in buttons] for name, buttons in BUTTON_BRANCHES.items()},
        "pitch": [(f"{degrees:+g}", {"camera": (degrees, 0)}) for degrees in turns],
        "yaw": [(f"{degrees:+g}", {"camera": (0, degrees)}) for degrees in turns],
        **{verb: [(item, {verb: item}) for item in items[1:]] for verb, items in task.item_actions.items()},
    }


def _require_items(task: Task, branch: str, choices: Mapping[str, Mapping[str, Any]]) -> None:
    for choice, action in choices.items():
        for verb in ITEM_ACTIONS:
            if verb in action and action[verb] not in task.item_actions.get(verb, ()):
                raise UserError(
                    f"{task.env_id} cannot {verb} {action[verb]}. Remove {branch}.{choice} from "
                    "wrapper.action_set."
                )
