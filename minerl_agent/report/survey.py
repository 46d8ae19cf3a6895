"""Counts what the players of some streams did, for the page on demonstrations."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from mlagents_wrapper.dataset.arrays import read_recording
from mlagents_wrapper.dataset.curation import Verdict
from mlagents_wrapper.dataset.labels import labels_of
from mlagents_wrapper.dataset.stream import Stream
from mlagents_wrapper.encoding.action_table import action_table
from mlagents_wrapper.encoding.actions import encode_actions, rotation
from mlagents_wrapper.encoding.ticks import TickActions
from mlagents_wrapper.settings import WrapperSettings
from mlagents_wrapper.tasks import BUTTONS, CAMERA_AXES, ITEM_ACTIONS, get_task

TURN_EDGES = np.geomspace(0.1, 360, 49)
"""Of the histograms, in degrees. A turn beyond either end counts in the bar at that end."""


class Judged(NamedTuple):
    """One task's streams, with the settings that training would read them with."""

    env_id: str
    verdicts: list[Verdict]
    rows: list[dict[str, Any]]
    """As `demos --json` lists them."""
    wrapper: WrapperSettings
    repair_labels: bool


class Survey(NamedTuple):
    """Every field adds up over streams."""

    totals: Counter[str]
    buttons: Counter[str]
    """The ticks on which each is held."""
    recorded: Counter[str]
    """How often each item action, such as `craft stick`, is labelled."""
    repaired: Counter[str]
    turns: np.ndarray
    """For pitch and for yaw, a histogram of the decisions that turn."""


def survey(stream: Stream, wrapper: WrapperSettings, repair_labels: bool) -> Survey:
    task = get_task(str(stream.env_id))
    recording = read_recording(stream, task)
    raw = recording.episode
    labelled = labels_of(stream, recording, repair_labels)
    actions = labelled.episode.actions
    decisions = encode_actions(actions, task, wrapper, carry_clipped=not labelled.was_live)
    degrees, lost_degrees = rotation(actions, decisions, action_table(task.env_id, wrapper))
    is_busy = actions.buttons.any(axis=1) | actions.camera.any(axis=1) | actions.items.any(axis=1)
    totals = Counter(
        streams=1,
        ticks=len(raw.rewards),
        idle_ticks=int((~is_busy).sum()),
        turning_ticks=int(actions.camera.any(axis=1).sum()),
        decisions=len(decisions.starts),
        clipped=int(decisions.clipped.sum()),
        degrees=round(degrees),
        lost_degrees=round(lost_degrees),
        repaired_streams=int(not labelled.was_live),
        inventory_ticks=int((raw.inventory != labelled.episode.inventory).any(axis=1).sum()),
        tilted_starts=int(abs(labelled.first_pitch) >= 1),
    )
    sizes = np.abs(np.add.reduceat(actions.camera, decisions.starts)).T
    turns = [np.histogram(axis[axis > 0].clip(*TURN_EDGES[[0, -1]]), TURN_EDGES)[0] for axis in sizes]
    buttons = Counter(dict(zip(BUTTONS, actions.buttons.sum(axis=0).tolist(), strict=True)))
    return Survey(totals, buttons, _item_actions(raw.actions), _item_actions(actions), np.array(turns))


def _item_actions(actions: TickActions) -> Counter[str]:
    counts = Counter[str]()
    for (verb, items), choices in zip(ITEM_ACTIONS.items(), actions.items.T, strict=True):
        counts.update(f"{verb} {items[choice]}" for choice in choices[choices > 0])
    return counts


def added(surveys: Sequence[Survey]) -> Survey:
    total = Survey(
        Counter(), Counter(), Counter(), Counter(), np.zeros((len(CAMERA_AXES), len(TURN_EDGES) - 1))
    )
    for each in surveys:
        total.totals.update(each.totals)
        total.buttons.update(each.buttons)
        total.recorded.update(each.recorded)
        total.repaired.update(each.repaired)
        total.turns[:] += each.turns
    return total
