"""What a recording shows and live commands do not: open menus, the selected slot, and loading a furnace."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from mlagents_wrapper.encoding.ticks import Episode
from mlagents_wrapper.tasks import ITEM_ACTIONS, Task

VERBS = tuple(ITEM_ACTIONS)
MENUS = {"craft": "inventory", "nearbyCraft": "crafting_table", "nearbySmelt": "furnace"}
STATIONS = ("crafting_table", "furnace")
_ONE_CLICK = 10  # like commands that are at most this many ticks apart count as one click
_LOADED_BEFORE = 600  # a furnace is loaded at most this many ticks before its output is taken
_BLOCK_IN_HAND_PROB = 0.25


class Notes(NamedTuple):
    """Each array has a row for each observation."""

    menu: np.ndarray
    """One of MENUS' values, or empty."""
    selected: np.ndarray
    """An item, or `air`. Empty where the selected slot is the live hand."""
    loads: list[int]
    """The ticks on which ore and fuel go into a furnace."""


class Click(NamedTuple):
    """Successful commands that a person gives with one click, on the last of their ticks."""

    verb: str
    item: str
    ticks: list[int]


def read_notes(per_tick: Sequence[Mapping[str, Any]]) -> Notes:
    menu = np.array(["", *(note.get("menu", "") for note in per_tick)], "U16")
    selected = np.array(["", *(note.get("selected", "") for note in per_tick)], "U16")
    return Notes(menu, selected, [tick for tick, note in enumerate(per_tick) if note.get("loads")])


def find_clicks(live: Episode, task: Task) -> list[Click]:
    clicks: list[Click] = []
    last_command = -1
    for tick, column in np.argwhere(live.actions.items).tolist():
        verb = VERBS[column]
        item = ITEM_ACTIONS[verb][live.actions.items[tick, column]]
        if verb not in MENUS:
            last_command = tick
            continue
        counts = live.inventory[:, task.items.index(item)]
        if counts[tick + 1] <= counts[tick]:  # the command failed
            continue
        earliest = max(last_command + 1, tick - _ONE_CLICK)
        if clicks and clicks[-1].item == item and clicks[-1].ticks[-1] >= earliest:
            clicks[-1].ticks.append(tick)
        else:
            clicks.append(Click(verb, item, [tick]))
    return clicks


def guess_notes(live: Episode, task: Task, clicks: Sequence[Click], rng: np.random.Generator) -> Notes:
    """For a player who opens no menus: the briefest visits that would explain its crafts and smelts."""
    notes = read_notes([{}] * len(live.rewards))
    places = live.actions.items[:, VERBS.index("place")]
    furnaces_set = np.flatnonzero(places == ITEM_ACTIONS["place"].index("furnace"))
    last_take = -1
    for verb, _, ticks in clicks:
        opens = max(ticks[0] - 1, 1)
        closes = ticks[-1] + 3
        if verb == "nearbySmelt":
            set_down = furnaces_set[furnaces_set < ticks[0]].max(initial=-1)
            load = min(max(set_down + 2, last_take + 3, ticks[0] - _LOADED_BEFORE), ticks[0])
            notes.loads.append(int(load))
            notes.menu[load + 1] = "furnace"
            last_take = ticks[-1]
            opens = max(last_take - 1, 1)
        notes.menu[opens:closes] = MENUS[verb]
        if verb != "craft" and rng.random() < _BLOCK_IN_HAND_PROB:
            carried = [
                b for b in ("dirt", "cobblestone", "torch") if live.inventory[opens, task.items.index(b)]
            ]
            notes.selected[max(opens - 2, 0) : closes] = rng.choice(carried or [""])
    return notes
