"""Live play, written down as MineRL's recorder would have."""

import numpy as np
import pytest

from minerl_agent.recording import menus, recorder
from minerl_agent.recording.recorder import write_down
from mlagents_wrapper.encoding.ticks import Episode, actions_from_dicts
from mlagents_wrapper.tasks import DEFAULT_ENV, ITEM_ACTIONS, ITEMS, get_task

TICKS = 1200
SMELT = {"nearbySmelt": "iron_ingot"}, {"iron_ore": -1, "iron_ingot": 1}
PLANKS = {"craft": "planks"}, {"log": -1, "planks": 4}


@pytest.fixture
def steady(monkeypatch):
    """No miscounts, blanks or lost labels."""
    monkeypatch.setattr(menus, "_MISCOUNT_PROB", 0)
    for name in ("_BLANK_PROB", "_BLANK_AT_MENU_PROB", "_UNLABELLED_CRAFTS"):
        monkeypatch.setattr(recorder, name, 0)


class Written:
    """`events` maps a tick to its command and its change of inventory. Everything is by live tick."""

    def __init__(self, start, events, held=None, notes=None, seed=0):
        changes, rewards = np.zeros((TICKS + 1, len(ITEMS)), int), np.zeros(TICKS)
        for row, change in [(0, start), *((tick + 1, change) for tick, (_, change) in events.items())]:
            changes[row] = [change.get(item, 0) for item in ITEMS]
            rewards[row - 1] = row and any(change.values())
        actions = actions_from_dicts([events.get(tick, [{}])[0] for tick in range(TICKS)])
        self.live = Episode(actions, rewards, changes.cumsum(axis=0), np.zeros(TICKS + 1))
        hands = ["air"] * (TICKS + 1)
        for row, item in (held or {}).items():
            hands[row:] = [item] * (TICKS + 1 - row)
        notes = notes and [notes.get(tick, {}) for tick in range(TICKS)]
        self.episode, self.hands, self.lead_in = write_down(
            self.live, hands, get_task(DEFAULT_ENV), seed, notes
        )

    def labels(self, verb):
        column = self.episode.actions.items[:, list(ITEM_ACTIONS).index(verb)]
        return {
            row + self.lead_in: ITEM_ACTIONS[verb][column[row]] for row in np.flatnonzero(column).tolist()
        }

    def counts(self, item, *rows):
        return self.episode.inventory[np.array(rows) - self.lead_in, ITEMS.index(item)].tolist()


def in_menu(menu, *spans):
    return {tick: {"menu": menu} for span in spans for tick in span}


def test_many_batches_get_one_label_and_a_failed_craft_gets_none(steady):
    written = Written({"log": 11}, dict.fromkeys(range(400, 411), PLANKS) | {500: (PLANKS[0], {})})
    assert written.labels("craft") == {410: "planks"}
    assert written.counts("planks", 410, 411) == [0, 44] and written.counts("log", 410, 411) == [11, 0]
    assert written.episode.rewards[410 - written.lead_in] == written.episode.rewards.sum() == 11


def test_about_15_percent_of_stick_gains_have_no_label(steady):
    sticks = dict.fromkeys(range(300, TICKS, 12), ({"craft": "stick"}, {"planks": -2, "stick": 4}))
    labelled = [len(Written({"planks": 150}, sticks, seed=seed).labels("craft")) for seed in range(6)]
    assert 0.8 < np.mean(labelled) / len(sticks) < 0.9


def test_ore_and_fuel_leave_at_loading_and_count_while_the_furnace_is_open(steady):
    notes = in_menu("furnace", range(300, 320), range(550, 560), range(900, 940))
    notes[310] = {"menu": "furnace", "loads": True}
    events = {920: (SMELT[0], SMELT[1] | {"coal": -1}), 921: SMELT, 922: SMELT}
    written = Written({"iron_ore": 3, "coal": 1}, events, notes=notes)
    assert written.labels("nearbySmelt") == {922: "iron_ingot"}
    assert written.counts("iron_ore", 315, 330, 555, 600, 905, 922) == [3, 0, 2, 0, 1, 0]
    assert written.counts("coal", 305, 330) == [1, 0] and written.counts("iron_ingot", 922, 923) == [0, 3]


def test_with_no_notes_a_smelt_is_still_labelled_with_no_ore_left(steady):
    events = {400: ({"place": "furnace"}, {"furnace": -1}), 406: SMELT, 413: SMELT, 420: SMELT}
    written = Written({"iron_ore": 3, "furnace": 1}, events)
    assert written.labels("nearbySmelt") == {420: "iron_ingot"}
    assert written.counts("iron_ore", 401, 406, 420) == [3, 0, 0]
    assert np.array_equal(written.episode.inventory[-1], written.live.inventory[-1])


def test_only_another_kind_of_tool_is_equipped_and_not_in_a_stations_menu(steady):
    held = {400: "stone_pickaxe", 500: "other", 510: "stone_pickaxe", 600: "air", 610: "stone_pickaxe"}
    written = Written(
        {"stone_pickaxe": 2, "iron_pickaxe": 1},
        {},
        held | {700: "iron_pickaxe"},
        in_menu("crafting_table", range(690, 720)),
    )
    assert written.labels("equip") == {399: "stone_pickaxe", 720: "iron_pickaxe"}


def test_a_click_is_several_places_with_the_block_in_hand_and_so_is_opening_a_table(steady):
    notes = {tick: {"selected": "dirt", "menu": "crafting_table" * (tick >= 600)} for tick in range(590, 620)}
    start, torch = {"torch": 4, "dirt": 1, "iron_pickaxe": 1}, ({"place": "torch"}, {"torch": -1})
    written = Written(start, {400: torch}, {0: "iron_pickaxe"}, notes)
    places = written.labels("place")
    assert (places[400], places[600]) == ("torch", "dirt") and list(places.values()).count("torch") > 1
    hands = [written.hands[row - written.lead_in]["type"] for row in (390, 400, 410)]
    assert hands == ["iron_pickaxe", "other", "iron_pickaxe"] and not written.labels("equip")


def test_counts_waver_only_in_menus_and_some_observations_are_blank():
    notes = in_menu("inventory", *(range(tick, tick + 10) for tick in range(300, 900, 15)))
    written = Written({"dirt": 9}, {}, notes=notes)
    dirt = np.array(written.counts("dirt", *range(300, TICKS)))
    assert dirt.min() == 0 and dirt.max() > 9 and ((dirt > 0) & (dirt < 9)).any()
    assert set(dirt[600:]) <= {0, 9}


def test_the_opening_is_cut_and_the_camera_stops_at_straight_down():
    turns = {tick: ({"camera": (change, 7)}, {}) for tick, change in ((5, 20), (400, 100), (401, -10))}
    written = Written({}, turns)
    camera = written.episode.actions.camera
    assert 26 <= written.lead_in <= 292 and len(camera) == len(written.hands) - 1 == TICKS - written.lead_in
    assert camera[camera.any(axis=1)].tolist() == [[70, 7], [-10, 7]]
    assert Written({}, {9: ({}, {"log": 1})}).lead_in == 9
