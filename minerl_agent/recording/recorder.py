"""Writes live play down as MineRL's recorder would have, had a person played it with the game's menus."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from minerl_agent.recording.menus import in_bulk, with_miscounts, without_furnace_loads
from minerl_agent.recording.notes import STATIONS, VERBS, Click, Notes, find_clicks, guess_notes, read_notes
from minerl_sim.rules import DURABILITY, ITEM_IDS
from mlagents_wrapper.encoding.ticks import Episode, TickActions
from mlagents_wrapper.tasks import ITEM_ACTIONS, TOOLS, Task

_BLOCKS = ITEM_ACTIONS["place"]
_UNLABELLED_STICKS = 0.15  # as reported of the real streams
_UNLABELLED_CRAFTS = 0.03  # a guess
_BLANK_PROB = 0.0002  # on any tick
_BLANK_AT_MENU_PROB = 0.05  # on a tick that opens or closes a menu
_MIN_LEAD_IN, _MAX_LEAD_IN = 26, 292  # as in the real streams


class Recorded(NamedTuple):
    episode: Episode
    hands: list[dict[str, Any]]
    """Each observation's `mainhand`, for `episode_arrays`. Empty where the task observes none."""
    lead_in: int
    """The opening ticks left out: row t here is live row `lead_in + t`. The video keeps their frames."""


def write_down(
    live: Episode,
    held: Sequence[str],
    task: Task,
    seed: int,
    notes: Sequence[Mapping[str, Any]] | None = None,
) -> Recorded:
    """The recorded form of an episode that began level. Only its opening is cut; no tick moves.

    `live` has live commands and the true inventory. `held` names the item in the hand at each observation;
    `mainhand.type` will do, and it is empty for a task that observes no hand.

    `notes` has a dict for each tick, with any of `menu` (`inventory`, `crafting_table` or `furnace`: open
    after that tick), `selected` (an item or `air`: shown in the hand in place of `held`) and `loads` (true as
    the next smelts' ore and fuel go into the furnace). Without them, brief menu visits are assumed.

    - Like crafts or smelts in quick succession get one label, on the last one's tick, and their gains and
      rewards move there. Those that failed get none, nor do a few that succeeded.
    - Ore and fuel are gone from loading until the output is taken, except while the furnace's menu is open.
    - `equip` marks a tool of another kind than the last tool, outside a station's menu.
    - `place` marks each tick of a click with a block in hand, also of one that opens a station.
    - Counts waver in menus, and now and then an observation is blank.
    - The camera is the change of angle, so it holds nothing beyond straight up or down.
    """
    rng = np.random.default_rng([seed, 2])
    clicks = find_clicks(live, task)
    noted = guess_notes(live, task, clicks, rng) if notes is None else read_notes(notes)
    inventory, rewards = in_bulk(live, task, clicks)
    inventory = without_furnace_loads(inventory, live, task, clicks, noted, rng)

    hand = np.where(noted.selected != "", noted.selected, np.array(held, "U16") if len(held) else "air")
    pressed = _right_clicks(live, noted, hand, rng)
    for column, item in enumerate(task.items):
        hand[(hand == item) & (inventory[:, column] == 0)] = "air"
    items = _craft_labels(clicks, len(rewards), rng)
    if "place" in task.item_actions:
        items[:, VERBS.index("place")] = _place_labels(hand, pressed)
    if "equip" in task.item_actions:
        items[:, VERBS.index("equip")] = _equip_labels(hand, noted)

    inventory = with_miscounts(inventory, noted, rng)
    blank = _blanks(noted, rng)
    inventory[blank] = 0
    hand[blank] = "air"
    lead_in = _opening(live, rng)
    actions = TickActions(
        live.actions.buttons[lead_in:], _measured(live.actions.camera)[lead_in:], items[lead_in:]
    )
    hands = list(map(_mainhand, hand[lead_in:].tolist())) if "equip" in task.item_actions else []
    return Recorded(
        Episode(actions, rewards[lead_in:], inventory[lead_in:], live.compass[lead_in:]), hands, lead_in
    )


def _right_clicks(live: Episode, notes: Notes, hand: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The ticks with the right button down. Puts each block that is placed into `hand`."""
    blocks = live.actions.items[:, VERBS.index("place")]
    pressed = np.zeros(len(blocks), bool)
    for tick in np.flatnonzero(blocks):
        length = int(rng.integers(2, 5))
        first = max(int(tick - rng.integers(min(length, 3))), 0)
        pressed[first : first + length] = True
        hand[max(first - rng.integers(2), 0) : first + length + 1] = _BLOCKS[blocks[tick]]
    for tick in np.flatnonzero(np.isin(notes.menu[1:], STATIONS) & (notes.menu[1:] != notes.menu[:-1])):
        pressed[max(tick - rng.integers(1, 3), 0) : tick + 1] = True
    return pressed


def _place_labels(hand: np.ndarray, pressed: np.ndarray) -> np.ndarray:
    labels = np.zeros(len(pressed), np.int8)
    for index, block in enumerate(_BLOCKS):
        labels[pressed & (hand[:-1] == block)] = index
    return labels


def _equip_labels(hand: np.ndarray, notes: Notes) -> np.ndarray:
    labels = np.zeros(len(hand) - 1, np.int8)
    last = ""
    for tick in np.flatnonzero((np.isin(hand, TOOLS) & ~np.isin(notes.menu, STATIONS))[1:]):
        if hand[tick + 1] != last:
            last = hand[tick + 1]
            labels[tick] = ITEM_ACTIONS["equip"].index(last)
    return labels


def _craft_labels(clicks: Sequence[Click], ticks: int, rng: np.random.Generator) -> np.ndarray:
    items = np.zeros((ticks, len(VERBS)), np.int8)
    for verb, item, (*_, last) in clicks:
        if verb == "nearbySmelt":
            missed = 0.0
        elif item == "stick":
            missed = _UNLABELLED_STICKS
        else:
            missed = _UNLABELLED_CRAFTS
        if rng.random() >= missed:
            items[last, VERBS.index(verb)] = ITEM_ACTIONS[verb].index(item)
    return items


def _blanks(notes: Notes, rng: np.random.Generator) -> np.ndarray:
    probability = np.where(notes.menu != np.roll(notes.menu, 1), _BLANK_AT_MENU_PROB, _BLANK_PROB)
    return rng.random(len(probability)) < probability


def _measured(camera: np.ndarray) -> np.ndarray:
    measured = camera.copy()
    pitch = 0.0
    for tick, change in enumerate(camera[:, 0].tolist()):
        if abs(pitch + change) > 90:
            change = np.copysign(90, change) - pitch
            measured[tick, 0] = change
        pitch += change
    return measured


def _opening(live: Episode, rng: np.random.Generator) -> int:
    """How many opening ticks to cut. The cut ends before the first gain, so that no item is lost."""
    gains = np.flatnonzero((live.rewards >= 1) | np.diff(live.inventory, axis=0).any(axis=1))
    return int(min(_MIN_LEAD_IN + rng.lognormal(2.4, 1.1), _MAX_LEAD_IN, *gains[:1], len(live.rewards) - 1))


def _mainhand(item: str) -> dict[str, Any]:
    if item in TOOLS:
        return {"damage": 0, "maxDamage": int(DURABILITY[ITEM_IDS[item]]), "type": item}
    return {"damage": 0, "maxDamage": 0, "type": "none" if item in ("air", "none") else "other"}
