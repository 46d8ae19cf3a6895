import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mlagents_wrapper.encoding.actions import branches, decode_actions, encode_actions, turn_degrees
from mlagents_wrapper.encoding.rows import RowOptions, encode_episode
from mlagents_wrapper.encoding.ticks import actions_from_dicts, actions_to_dicts
from mlagents_wrapper.settings import WrapperSettings
from mlagents_wrapper.tasks import BUTTONS, ITEM_ACTIONS, TASKS
from tests.helpers.streams import DIAMOND, busy_episode, idle_actions, idle_episode

SKIP_4 = WrapperSettings(frame_skip=4)
seeds, skips = st.integers(0, 2**32), st.integers(1, 9)


def named(ticks, settings=SKIP_4):
    choices = branches(DIAMOND, settings)
    return [
        {branch: names[index] for (branch, names), index in zip(choices.items(), row, strict=True) if index}
        for row in encode_actions(actions_from_dicts(ticks), DIAMOND, settings).actions
    ]


def test_branches_cover_moving_looking_attacking_and_all_item_actions():
    assert list(branches(DIAMOND, SKIP_4)) == [
        "move", "strafe", "jump", "pace", "attack", "pitch", "yaw",
        "place", "equip", "craft", "nearbyCraft", "nearbySmelt",
    ]  # fmt: skip


def test_a_decision_ends_at_an_item_action():
    ticks = [{"attack": 1}, {"attack": 1, "craft": "planks"}, {"craft": "stick"}, *[{"back": 1}] * 5]
    assert named(ticks) == [
        {"attack": "attack", "craft": "planks"},
        {"craft": "stick"},
        *[{"move": "back"}] * 2,
    ]


def test_buttons_go_by_majority_but_one_tap_jumps_or_steps_and_opposites_cancel():
    assert named([{"jump": 1, "forward": 1}, {"attack": 1}, {"attack": 1}, {"sprint": 1}]) == [
        {"move": "forward", "jump": "jump", "attack": "attack"}
    ]
    assert named([{"forward": 1, "back": 1, "sprint": 1, "sneak": 1}]) == [{"pace": "sneak"}]


@given(seeds, skips, st.integers(20, 200))
def test_no_item_action_is_lost(seed, skip, steps):
    settings, ticks = WrapperSettings(frame_skip=skip), busy_episode(steps, seed).actions
    decisions = encode_actions(ticks, DIAMOND, settings)
    replayed = decode_actions(decisions.actions, DIAMOND, settings).items
    assert replayed[replayed.any(axis=1)].tolist() == ticks.items[ticks.items.any(axis=1)].tolist()
    assert np.diff([*decisions.starts, steps]).max() <= skip


def test_ticks_with_two_item_actions_are_counted_and_kept():
    episode = idle_episode(8)
    episode.actions.items[2, [0, 2]] = episode.actions.items[5, 1] = 3
    rows, counts = encode_episode(episode, DIAMOND, SKIP_4, RowOptions(drop_idle=True))
    assert counts.multi_item_ticks == 1
    assert rows["actions"][0, -5:].tolist() == [3, 0, 3, 0, 0]


@given(st.lists(st.floats(-4, 4, width=32), min_size=1, max_size=300))
def test_rounding_error_is_carried_forward(turns):
    ticks = idle_actions(len(turns))
    ticks.camera[:, 1] = turns
    replayed = decode_actions(encode_actions(ticks, DIAMOND, SKIP_4).actions, DIAMOND, SKIP_4)
    assert abs(replayed.camera[:, 1].sum() - sum(turns)) <= (22.5 - 10) / 2 + 1e-3


def test_a_slow_pan_survives_and_a_flick_is_clipped_without_a_tail():
    assert sum("yaw" in decision for decision in named([{"camera": (0, 0.1)}] * 200)) == 10
    flick = [{"camera": (-90, 0)}, *[{}] * 11]
    assert named(flick) == [{"pitch": "-22.5"}, {}, {}]
    assert encode_actions(actions_from_dicts(flick), DIAMOND, SKIP_4).clipped.tolist() == [True, False, False]


@given(seeds, st.sampled_from(list(TASKS.values())))
def test_any_decision_survives_minerls_dicts(seed, task):
    settings = WrapperSettings()
    sizes = [len(names) for names in branches(task, settings).values()]
    decisions = np.random.default_rng(seed).integers(sizes, size=(20, len(sizes)))
    dicts = actions_to_dicts(decode_actions(decisions, task, settings), task)
    assert encode_actions(actions_from_dicts(dicts), task, settings).actions.tolist() == decisions.tolist()
    assert set(dicts[0]) == {*BUTTONS, "camera", *task.item_actions}
    assert {type(dicts[0][button]) for button in BUTTONS} == {int}


def test_integer_enums_are_read_in_their_2019_order():
    items = actions_from_dicts([{"craft": np.int64(2), "equip": np.array("air")}]).items[0]
    assert [names[i] for names, i in zip(ITEM_ACTIONS.values(), items, strict=True)][1:3] == ["air", "stick"]


def test_idle_decisions_are_dropped_unless_rewarded_or_last():
    episode = idle_episode(20)
    episode.rewards[5], episode.actions.buttons[8:12, 0] = 4, True
    rows, _ = encode_episode(episode, DIAMOND, SKIP_4, RowOptions(drop_idle=True))
    assert rows["tick"].tolist() == [4, 8, 16]
    assert rows["rewards"].tolist() == [4, 0, 0]
    assert rows["done"].tolist() == [False, False, True]


def test_camera_bins_are_a_setting():
    assert turn_degrees(WrapperSettings(camera_bins=(3, 30))) == [0, -3, 3, -30, 30]
    with pytest.raises(ValueError, match=r"camera_bins.*rising"):
        WrapperSettings.parse({"camera_bins": [10, 5]})
