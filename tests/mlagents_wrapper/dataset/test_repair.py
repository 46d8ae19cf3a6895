"""Recordings written out by hand from the recorder's rules, and what the live game needs of them."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.label_repair import commands
from minerl_sim import blocks
from mlagents_wrapper.dataset.repair import repair
from mlagents_wrapper.dataset.repair.pitch import first_pitch
from mlagents_wrapper.encoding.actions import turn_degrees
from mlagents_wrapper.encoding.ticks import actions_to_dicts
from mlagents_wrapper.tasks import BUTTONS, HELD_ITEMS, ITEM_ACTIONS, ITEMS, TASKS, get_task
from tests.helpers.streams import (
    DIAMOND,
    busy_episode,
    hands_holding,
    idle_episode,
    real_treechop_stream,
    rewrite_arrays,
    to_2019_layout,
    write_stream,
)
from tests.minerl_sim.sandbox import Sandbox
from trainers import demo_to_buffer

VERBS = list(ITEM_ACTIONS)


def recording(steps, start, *events, moving=(), attacking=()):
    """An event is a tick, then its labels, its changes to the inventory and its `reward`."""
    episode = idle_episode(steps)
    for tick, changes in ((-1, start), *events):
        for key, value in changes.items():
            if key in VERBS:
                episode.actions.items[tick, VERBS.index(key)] = ITEM_ACTIONS[key].index(value)
            elif key == "reward":
                episode.rewards[tick] = value
            else:
                episode.inventory[tick + 1 :, ITEMS.index(key)] += value
    episode.actions.buttons[list(moving), BUTTONS.index("forward")] = True
    episode.actions.buttons[list(attacking), BUTTONS.index("attack")] = True
    return episode


def sent(episode):
    found = list(commands(episode))
    assert all(allowed for *_, allowed in found)
    return [(tick, item) for tick, _, item, _ in found]


def held(episode, tick):
    return {item: count for item, count in zip(ITEMS, episode.inventory[tick], strict=True) if count}


def repaired(episode, *hands, task=DIAMOND):
    """`hands` are names, each with its number of observations."""
    shown = (
        np.repeat([HELD_ITEMS.index(n) for n, _ in hands], [count for _, count in hands]) if hands else None
    )
    return repair(episode, task, shown).episode


def test_one_click_becomes_a_command_for_each_batch():
    click = {"craft": "planks", "log": -11, "planks": 44, "reward": 2}
    live = repaired(recording(60, {"log": 12}, (30, click)))
    assert sent(live) == [(tick, "planks") for tick in range(20, 31)]
    assert (held(live, 21), held(live, 31)) == ({"log": 11, "planks": 4}, {"log": 1, "planks": 44})
    assert np.flatnonzero(live.rewards).tolist() == [20]


def test_a_gain_with_no_label_gets_one_and_a_label_with_no_gain_goes():
    episode = recording(40, {"planks": 9}, (10, {"planks": -2, "stick": 4}), (25, {"craft": "torch"}))
    assert sent(repaired(episode)) == [(10, "stick")]


def test_what_is_made_and_used_on_one_tick_is_made_in_order():
    episode = recording(20, {"log": 1}, (5, {"craft": "planks", "log": -1, "planks": 2, "stick": 4}))
    assert sent(repaired(episode)) == [(5, "planks"), (6, "stick")]


def test_ingredients_that_vanish_into_the_grid_stay_until_the_craft():
    episode = recording(60, {"planks": 5}, (10, {"planks": -4}), (30, {"crafting_table": 1}))
    live = repaired(episode)
    assert (sent(live), held(live, 30)) == ([(30, "crafting_table")], {"planks": 5})


def test_a_table_that_is_picked_up_again_was_not_crafted():
    episode = recording(40, {"planks": 8}, (20, {"crafting_table": 1}), attacking=range(10))
    assert sent(repaired(episode)) == []


def test_flickers_rollbacks_and_blank_ticks_leave_no_trace():
    flickers = [(5, {"stick": 4}), (8, {"stick": -4}), (12, {"planks": -6}), (40, {"planks": 6})]
    rollback = [(45, {"planks": -2, "stick": 4}), (47, {"planks": 2, "stick": -4})]
    episode = recording(60, {"planks": 6, "stone_pickaxe": 1}, *flickers, *rollback)
    episode.inventory[[20, 52, 53, 60]] = 0
    live = repaired(episode)
    assert sent(live) == []
    assert (live.inventory == episode.inventory[0]).all()


FURNACE_KIT = {"furnace": 1, "iron_ore": 5, "coal": 3, "stone_pickaxe": 1}
SET_DOWN = (10, {"place": "furnace", "furnace": -1})
THREE_INGOTS = {"nearbySmelt": "iron_ingot", "iron_ingot": 3, "reward": 128}


@pytest.mark.parametrize(
    ("events", "moving"),
    [
        pytest.param(
            [(40, {"iron_ore": -5, "coal": -3}), (690, {"iron_ore": 2, "coal": 2}), (700, THREE_INGOTS)],
            range(50, 680),
            id="walks off, and takes the rest back",
        ),
        pytest.param(
            [
                (40, {"iron_ore": -5, "coal": -3}),
                *[(300, {"iron_ore": 4, "coal": 2}), (320, {"iron_ore": -4, "coal": -2})],
                *[
                    (690, {"iron_ore": 2, "coal": 2}),
                    (700, THREE_INGOTS),
                    (710, {"iron_ore": -2, "coal": -2}),
                ],
            ],
            [*range(50, 290), *range(330, 680)],
            id="looks in, and leaves the rest behind",
        ),
        pytest.param(
            [(30, {"coal": -1}), *[(t, {"iron_ore": -1}) for t in (230, 430, 630)], (700, THREE_INGOTS)],
            (),
            id="waits in the menu",
        ),
    ],
)
def test_smelts_go_where_the_furnace_was_loaded(events, moving):
    live = repaired(recording(750, FURNACE_KIT, SET_DOWN, *events, moving=moving))
    assert sent(live) == [(10, "furnace"), (11, "iron_ingot"), (12, "iron_ingot"), (13, "iron_ingot")]
    assert held(live, 12) == {"iron_ore": 4, "coal": 2, "iron_ingot": 1, "stone_pickaxe": 1}
    assert (live.inventory[14:] == live.inventory[14]).all()
    assert held(live, 14) == {"iron_ore": 2, "coal": 2, "iron_ingot": 3, "stone_pickaxe": 1}
    assert np.flatnonzero(live.rewards).tolist() == [11]


def loaded_twice(between):
    """The smelts' ticks, when a second furnace gets three more ore."""
    second = (
        (2000, {"place": "furnace", "furnace": -1}),
        (2040, {"iron_ore": -3, "coal": -1}),
        (2700, THREE_INGOTS),
    )
    events = SET_DOWN, (40, {"iron_ore": -5, "coal": -1}), *between, (1500, {"iron_ore": 3}), *second
    moving = [*range(50, 680), *range(720, 1990), *range(2050, 2680)]
    live = repaired(recording(2750, FURNACE_KIT | {"furnace": 2}, *events, moving=moving))
    return [tick for tick, item in sent(live) if item == "iron_ingot"]


def test_each_smelt_goes_to_its_own_furnace_whatever_became_of_the_first_load():
    assert loaded_twice([(900, {"iron_ore": 5, "furnace": 1})]) == [2001, 2002, 2003]  # it was broken
    bucket = (900, {"iron_ingot": -3})
    assert loaded_twice([(700, THREE_INGOTS), bucket]) == [11, 12, 13, 2001, 2002, 2003]


def test_ingots_that_were_found_and_planks_that_were_dropped_are_no_part_of_a_smelt():
    assert sent(repaired(recording(40, {"coal": 1}, (20, {"iron_ingot": 2})))) == []
    events = SET_DOWN, (40, {"iron_ore": -3}), (400, {"planks": -2}), (700, THREE_INGOTS)
    live = repaired(recording(750, FURNACE_KIT | {"planks": 2}, *events, moving=range(50, 680)))
    assert [tick for tick, _ in sent(live)] == [10, 11, 12, 13]


def test_a_block_placed_on_the_move_counts_though_another_is_picked_up():
    events = (10, {"place": "dirt", "dirt": -1}), (12, {"dirt": 1})
    assert sent(repaired(recording(20, {"dirt": 5}, *events, moving=range(20)))) == [(10, "dirt")]


def test_the_reward_for_a_craft_that_was_undone_stays_where_it_was():
    events = (10, {"planks": -2, "stick": 4, "reward": 4}), (12, {"planks": 2, "stick": -4})
    assert np.flatnonzero(repaired(recording(20, {"planks": 6}, *events)).rewards).tolist() == [10]


def test_an_inventory_that_never_rests_is_refused():
    episode = idle_episode(40_000)
    episode.inventory[:, ITEMS.index("iron_ingot")] = 64 * np.arange(40_001)
    with pytest.raises(ValueError, match="limit for repairing"):
        repair(episode, DIAMOND)


def test_charcoal_is_told_from_mined_coal_by_its_label():
    load, take = (20, {"log": -1, "planks": -1}), (300, {"nearbySmelt": "coal", "coal": 1})
    events = SET_DOWN, load, (100, {"coal": 1}), take
    live = repaired(recording(320, {"furnace": 1, "log": 2, "planks": 2}, *events, moving=range(30, 290)))
    assert sent(live) == [(10, "furnace"), (11, "coal")]
    assert held(live, 320) == {"log": 1, "planks": 1, "coal": 2}


@pytest.mark.parametrize("task", [DIAMOND, get_task("MineRLNavigate-v0")])
def test_one_click_is_one_place_and_opening_a_table_is_none(task):
    clicks = [(tick, {"place": "dirt"}) for tick in (9, 10, 11, 30, 31)]
    episode = recording(40, {"dirt": 5}, *clicks, (10, {"dirt": -1}))
    episode = episode._replace(inventory=episode.inventory[:, [ITEMS.index(item) for item in task.items]])
    assert np.argwhere(repaired(episode, task=task).actions.items).tolist() == [[10, 0]]


def test_the_spare_pickaxe_is_equipped_and_other_changes_of_slot_are_not():
    events = (4, {"equip": "stone_pickaxe"}), (39, {"stone_pickaxe": -1}), (69, {"equip": "wooden_pickaxe"})
    episode = recording(80, {"stone_pickaxe": 2, "wooden_pickaxe": 1}, *events, attacking=range(30, 40))
    hands = [("none", 5), ("stone_pickaxe", 15), ("other", 10), ("stone_pickaxe", 10), ("none", 10)]
    hands += [("stone_pickaxe", 20), ("wooden_pickaxe", 2), ("stone_pickaxe", 9)]
    assert sent(repaired(episode, *hands)) == [(4, "stone_pickaxe"), (49, "stone_pickaxe")]
    assert sent(repaired(episode))[:2] == [(4, "stone_pickaxe"), (40, "stone_pickaxe")]


def test_the_reward_tells_of_a_last_craft_that_the_inventory_never_showed():
    episode = recording(20, {"iron_ingot": 3, "stick": 2}, (19, {"reward": 256}))
    assert sent(repaired(episode, task=get_task("MineRLObtainIronPickaxe-v0"))) == [(19, "iron_pickaxe")]


@pytest.mark.parametrize("lag", [0, 2])
def test_live_commands_come_through_unchanged(lag):
    events = [(5, {"craft": "planks"}), (5 + lag, {"log": -1, "planks": 4})]
    episode = recording(30, {"log": 2}, *events)
    episode.actions.camera[:10, 0] = 12  # on, against the stop
    result = repair(episode, DIAMOND)
    assert (result.episode is episode, result.first_pitch) == (True, 0)
    episode.actions.items[20, VERBS.index("place")] = 1
    assert repair(episode, DIAMOND, ours=True).episode is episode
    assert not repair(episode, DIAMOND).was_live


@pytest.mark.parametrize("ours", [False, True])
def test_two_live_crafts_on_one_tick_come_through_unchanged(ours):
    both = {"craft": "planks", "nearbyCraft": "wooden_pickaxe", "log": -1, "planks": 1, "stick": -2}
    episode = recording(30, {"log": 1, "stick": 2}, (5, both | {"wooden_pickaxe": 1}))
    assert repair(episode, DIAMOND, ours=ours).episode is episode


def test_whatever_commands_the_world_was_sent_come_through_unchanged():
    world, rng = Sandbox(log=40, cobblestone=30, iron_ore=9, coal=3), np.random.default_rng(0)
    world.put(blocks.CRAFTING_TABLE, (1, 0, 3))
    world.put(blocks.FURNACE, (-1, 0, 3))
    episode = idle_episode(150)
    episode.actions.items[:] = rng.integers([len(ITEM_ACTIONS[verb]) for verb in VERBS], size=(150, 5))
    episode.inventory[0] = [world.count(item) for item in ITEMS]
    for tick, action in enumerate(actions_to_dicts(episode.actions, DIAMOND)):
        world.do(**action)
        episode.inventory[tick + 1] = [world.count(item) for item in ITEMS]
    made = np.diff(episode.inventory, axis=0) > 0
    assert np.count_nonzero(made, axis=1).max() > 1
    assert repair(episode, DIAMOND, ours=True).episode is episode


def test_a_recording_that_is_marked_ours_but_holds_a_persons_click_is_repaired():
    episode = recording(30, {"log": 2}, (9, {"craft": "planks", "log": -2, "planks": 8}))
    assert sent(repair(episode, DIAMOND, ours=True).episode) == [(8, "planks"), (9, "planks")]


@pytest.mark.parametrize("moving", [(), range(2000)])
@pytest.mark.parametrize("found", ["log", "kit"])
def test_a_death_empties_the_inventory_and_is_no_command(found, moving):
    kit = {"crafting_table": 1, "furnace": 1, "torch": 1, "planks": 8, "stick": 4, "iron_ingot": 2, "log": 1}
    death = (100, {"place": "torch", **{item: -count for item, count in kit.items()}})
    craft = (1700, {"craft": "planks", "log": -1, "planks": 4})
    episode = recording(2000, kit, death, (1600, kit if found == "kit" else {"log": 1}), craft, moving=moving)
    live = repaired(episode)
    assert sent(live) == [(1700, "planks")]
    np.testing.assert_array_equal(live.inventory, episode.inventory)


@pytest.mark.parametrize("item", ["crafting_table", "furnace", "torch"])
def test_what_is_dropped_is_not_placed(item):
    episode = recording(200, {item: 1, "dirt": 3}, (20, {item: -1}), (150, {item: 1}), moving=range(200))
    live = repaired(episode)
    assert (sent(live), held(live, 100)) == ([], {"dirt": 3})


def test_a_table_with_no_label_was_placed_only_if_it_was_the_one_used():
    craft = (90, {"cobblestone": -8, "furnace": 1})
    kit, gone = {"crafting_table": 2, "cobblestone": 8}, {"crafting_table": -1}
    for second in (gone, gone | {"place": "crafting_table"}):
        episode = recording(100, kit, (20, gone), (60, second), craft, moving=range(70))
        assert sent(repaired(episode)) == [(60, "crafting_table"), (90, "furnace")]


@settings(max_examples=25)
@given(st.integers(0, 2**32), st.sampled_from(list(TASKS.values())), st.integers(13, 80))
def test_whatever_a_file_holds_only_possible_commands_come_of_it(seed, task, steps):
    episode = busy_episode(steps, seed, task)
    live = repair(
        episode, task, np.random.default_rng(seed).integers(len(HELD_ITEMS), size=steps + 1)
    ).episode
    assert live.inventory.shape == episode.inventory.shape and live.inventory.min(initial=0) >= 0
    assert live.rewards.sum() == episode.rewards.sum()
    if task.items == ITEMS:
        assert all(allowed for _, verb, _, allowed in commands(live) if verb != "nearbySmelt")


@pytest.mark.parametrize(
    ("pitches", "yaw", "start"),
    [
        ([20, 90, 30, 90, 40], 0, 20),  # comes back to exactly the same angle
        ([-12, -90, -90, -90, 10], 8, -12),  # slides along the stop
        ([15, 90, -90], 0, 15),
        ([-30, 70, 10], 0, -10),  # all that is known is that it never passed 90
        ([25, 50, 50, 10], 1, 0),
    ],
)
def test_the_stops_give_the_starting_pitch(pitches, yaw, start):
    camera = np.column_stack([np.diff(pitches), np.full(len(pitches) - 1, yaw)]).astype(np.float32)
    assert first_pitch(camera) == pytest.approx(start)


def test_both_layouts_give_the_same_repaired_rows_and_it_is_off_by_default(tmp_path):
    events = (9, {"craft": "planks", "log": -3, "planks": 12}), (29, {"reward": 1024})
    episode = recording(30, {"log": 3, "stone_pickaxe": 1}, *events)
    hands = hands_holding(*["air"] * 20, *["stone_pickaxe"] * 11)
    later, earlier = (write_stream(tmp_path / name, episode=episode, hands=hands) for name in "ab")
    rewrite_arrays(earlier, to_2019_layout)
    raw = demo_to_buffer(later, 1)[1].update_buffer["actions"][:, -5:]
    assert np.argwhere(raw).tolist() == [[9, 2]]
    for folder in (later, earlier):
        rows = demo_to_buffer(folder, 1, demonstrations={"repair_labels": True})[1].update_buffer
        assert np.argwhere(rows["actions"][:, -5:]).tolist() == [[7, 2], [8, 2], [9, 2], [19, 1]]


@pytest.mark.parametrize("bins", [[2, 5, 10, 22.5], [2, 5, 10, 22.5, 45, 80]])
def test_the_real_file_keeps_its_rotation_and_begins_looking_down(tmp_path, shared_data, bins):
    folder = real_treechop_stream(tmp_path, shared_data)
    camera = np.load(folder / "rendered.npz")["action$camera"]
    chosen = {"repair_labels": True, "skip_pauses": True}
    brain, buffer = demo_to_buffer(
        folder, 1, settings={"frame_skip": 4, "camera_bins": bins}, demonstrations=chosen
    )
    turns = np.array(turn_degrees(brain.wrapper_settings))[buffer.update_buffer["actions"][:, 5:7]]
    assert np.abs(turns).sum(axis=0) == pytest.approx(np.abs(camera).sum(axis=0), rel=0.05)
    assert turns.sum(axis=0) == pytest.approx(camera.sum(axis=0), abs=4)
    assert buffer.update_buffer["vector_obs"][0][-12:].sum() * 15 - 90 == pytest.approx(15.4, abs=0.05)
