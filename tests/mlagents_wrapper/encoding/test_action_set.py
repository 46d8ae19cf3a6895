"""The user's own action set, from the setting to rows, live play and stored files."""

import json

import av
import numpy as np
import pytest
from hypothesis import given, seed
from hypothesis import strategies as st

from minerl_agent.cli.preview_demo import write_preview
from mlagents_wrapper import MineRLToMLAgentWrapper as Wrapper
from mlagents_wrapper.brain import join_agents
from mlagents_wrapper.dataset.discovery import find_streams
from mlagents_wrapper.encoding.actions import branches, decode_actions, encode_actions
from mlagents_wrapper.encoding.mirror import mirror_steps, mirrored_choices
from mlagents_wrapper.encoding.rows import RowOptions, encode_episode
from mlagents_wrapper.encoding.ticks import actions_from_dicts, actions_to_dicts
from mlagents_wrapper.formats.demo.reader import read_demo
from mlagents_wrapper.formats.demo.writer import write_demo
from mlagents_wrapper.settings import WrapperSettings
from mlagents_wrapper.support.errors import UserError
from mlagents_wrapper.tasks import BUTTON_BRANCHES, BUTTONS, ITEM_ACTIONS, ITEMS
from tests.helpers.streams import ALL_REWARDS, DIAMOND, busy_episode, idle_actions, idle_episode, write_stream
from trainers import demo_to_buffer
from trainers.data.agreement import Predictions, held_out_report
from trainers.data.held_out import hold_out
from trainers.data.minibatches import DemoBatches

MOVES = {
    "attack": {"attack": 1},
    "walk": {"forward": 1},
    "hop": {"forward": 1, "jump": 1},
    "left": {"camera": [0, -10]},
    "right": {"camera": [0, 10]},
    "down": {"camera": [10, 0]},
}
FLAT = {"act": MOVES | {"planks": {"craft": "planks"}}}
SPLIT = {"act": MOVES, "craft": "default", "strafe": "default"}
SEEN = {"pov": np.zeros((64, 64, 3), np.uint8), "inventory": dict.fromkeys(ITEMS, 0)}
seeds = st.integers(0, 2**32)


def using(action_set, frame_skip=4):
    return WrapperSettings.parse({"action_set": action_set, "frame_skip": frame_skip})


def named(actions, settings):
    choices = branches(DIAMOND, settings).values()
    return [" ".join(names[i] for names, i in zip(choices, row, strict=True) if i) for row in actions]


def encoded(ticks, action_set=FLAT, frame_skip=1, **options):
    settings = using(action_set, frame_skip)
    return named(encode_actions(actions_from_dicts(ticks), DIAMOND, settings, **options).actions, settings)


class Game:
    env_id = DIAMOND.env_id

    def reset(self):
        self.sent = []
        return SEEN

    def step(self, action):
        self.sent.append(action)
        return SEEN, 0, False, {}


def test_text_scalars_are_typed_and_the_setting_survives_a_dump():
    text = using({"a": {"b": {"jump": "1", "back": "0", "camera": ["0", "-1e1"], "craft": "none"}}})
    typed = using({"a": {"b": {"camera": np.array([0, -10]), "jump": True}}})
    assert (text, hash(text)) == (typed, hash(typed))
    assert WrapperSettings.parse(json.loads(text.model_dump_json())) == text
    assert using(SPLIT) != using(dict(reversed(SPLIT.items())))


def test_none_unsets_the_action_set():
    assert using("none", 1) == WrapperSettings()


@pytest.mark.parametrize(
    ("action_set", "message"),
    [
        ({}, "should map each branch"),
        (["attack"], "should map each branch"),
        ({"act": {}}, "the branch act should be `default`, or have choices"),
        ({"act": "default"}, "act is no default branch"),
        ({"act": {1: {"jump": 1}}}, "a name should be"),
        ({"act": {"noop": {}}}, "leave out act.noop"),
        ({"act": {"a": "jump"}}, "act.a should be a MineRL action"),
        ({"act": {"a": {"jump": 0}}}, "act.a does the same as act.none"),
        ({"act": {"a": {"jump": 1}, "b": {"jump": "1"}}}, "act.b does the same as act.a"),
        ({"act": {"a": {"foward": 1}}}, "unknown key 'foward'; the nearest is 'forward'"),
        ({"act": {"a": {"jump": 2}}}, "should be 0 or 1"),
        ({"act": {"a": {"craft": "furnace"}}}, "one of torch, stick"),
        *[({"act": {"a": {"camera": bad}}}, r"\[pitch, yaw\]") for bad in (5, "12", [1], [0, "nan"])],
        ({"act": MOVES, "move": "default"}, "act and move both set forward"),
        ({"yaw": "default", "act": MOVES}, "yaw and act both set yaw"),
    ],
)
def test_a_bad_set_is_refused(action_set, message):
    with pytest.raises(UserError, match=message):
        using(action_set)


def test_a_set_must_fit_the_task():
    treechop = "MineRLTreechop-v0"
    assert Wrapper.get_brain_params(treechop, using(SPLIT)).vector_action_space_size == [7, 3]
    with pytest.raises(UserError, match=r"cannot craft planks\. Remove act\.planks"):
        Wrapper.get_brain_params(treechop, using(FLAT))
    with pytest.raises(UserError, match="none of the branches"):
        Wrapper.get_brain_params(treechop, using({"craft": "default"}))


def test_items_come_first_then_the_turn_then_the_buttons():
    everything = {"craft": "planks", "camera": (0, 9), "forward": 1}
    assert encoded([everything, {"forward": 1}, {"forward": 1}]) == ["planks", "right", "walk"]
    assert encoded([{"forward": 1, "jump": 1, "sprint": 1}, {"sneak": 1}]) == ["hop", ""]
    assert encoded([{"forward": 1}], {"act": {"run": {"forward": 1, "sprint": 1}}}) == ["run"]


def test_only_an_item_action_of_the_set_ends_a_decision():
    assert encoded([{"craft": "stick"}, {"craft": "planks"}, {"attack": 1}], FLAT, 4) == ["planks", "attack"]


def test_a_large_turn_is_finished_unless_that_would_displace_buttons():
    flick = [{"camera": (-90, 30)}, *[{"attack": 1}] * 3]
    assert encoded(flick, carry_clipped=True) == ["right", "attack", "attack", "attack"]
    look = {"look": {name: MOVES[name] for name in ("right", "down")}}
    assert encoded([*flick, {"camera": (10, 0)}], look, carry_clipped=True) == [*["right"] * 3, "", "down"]


@seed(0)
@given(seeds, st.sampled_from([FLAT, SPLIT]))
def test_any_decision_survives_minerls_dicts(number, action_set):
    settings = using(action_set, 1)
    sizes = [len(names) for names in branches(DIAMOND, settings).values()]
    decisions = np.random.default_rng(number).integers(sizes, size=(30, len(sizes)))
    dicts = actions_to_dicts(decode_actions(decisions, DIAMOND, settings), DIAMOND)
    assert encode_actions(actions_from_dicts(dicts), DIAMOND, settings).actions.tolist() == decisions.tolist()


@seed(0)
@given(st.lists(st.floats(-5, 5, width=32), min_size=1, max_size=200))
def test_rounding_error_is_carried_forward(turns):
    ticks, settings = idle_actions(len(turns)), using(FLAT, 1)
    ticks.camera[:, 1], ticks.buttons[:, BUTTONS.index("attack")] = turns, True
    replayed = decode_actions(encode_actions(ticks, DIAMOND, settings).actions, DIAMOND, settings)
    assert abs(replayed.camera[:, 1].sum() - sum(turns)) <= 5 + 1e-3


@seed(0)
@given(seeds, st.integers(1, 5), st.builds(RowOptions), st.booleans(), st.booleans())
def test_the_default_branches_written_out_give_the_default_rows(number, skip, options, pauses, repaired):
    turns = [sign * degrees for degrees in WrapperSettings().camera_bins for sign in (-1, 1)]
    written = {
        **{name: {key: {key: 1} for key in keys} for name, keys in BUTTON_BRANCHES.items()},
        "pitch": {str(turn): {"camera": [turn, 0]} for turn in turns},
        "yaw": {str(turn): {"camera": [0, turn]} for turn in turns},
        **{verb: {item: {verb: item} for item in items[1:]} for verb, items in ITEM_ACTIONS.items()},
    }
    episode, options = busy_episode(80, number), options._replace(skip_pauses=pauses, every_offset=True)
    episode.actions.buttons[30:60] = False
    (ours, counts), (theirs, their_counts) = (
        encode_episode(episode, DIAMOND, using(each, skip), options, repaired=repaired)
        for each in (None, written)
    )
    assert (ours == theirs).all() and counts == their_counts


def test_a_skipped_pause_borrows_buttons_but_neither_a_turn_nor_the_items_place():
    episode = idle_episode(8)
    episode.actions.items[[1, 4], 2] = ITEM_ACTIONS["craft"].index("planks")
    episode.actions.buttons[3, BUTTONS.index("forward")], episode.actions.camera[6, 1] = True, 10
    for action_set, first in ((FLAT, "planks"), (SPLIT, "walk planks")):
        rows, _ = encode_episode(episode, DIAMOND, using(action_set, 1), RowOptions(skip_pauses=True))
        assert named(rows["actions"], using(action_set)) == [first, "walk", "planks", "right", ""]


def test_mirror_swaps_sides_or_names_the_choice_without_an_image():
    steps = {"visual_obs0": np.zeros((2, 4, 4, 3), np.uint8), "actions": np.array([[4, 3, 2], [3, 0, 0]])}
    mirror_steps(steps, np.arange(2), Wrapper.get_brain_params(DIAMOND.env_id, using(SPLIT)))
    assert named(steps["actions"], using(SPLIT)) == ["right planks left", "hop"]
    with pytest.raises(UserError, match=r"act\.left has no mirror image"):
        mirrored_choices(Wrapper.get_brain_params(DIAMOND.env_id, using({"act": {"left": MOVES["left"]}})))


def test_live_buttons_are_held_the_turn_is_spread_and_limited_and_the_item_fires_once():
    action = {"forward": 1, "camera": [60, 8], "craft": "planks"}
    env = Wrapper(game := Game(), using({"act": {"all": action}}))
    env.reset(), env.step([1]), env.step([1])
    assert [(a["forward"], *a["camera"], a["craft"]) for a in game.sent[:4]] == [
        (1, 15, 2, item) for item in ("planks", "none", "none", "none")
    ]
    assert sum(a["camera"][0] for a in game.sent) == pytest.approx(89.9)


def test_a_demo_file_keeps_the_set(tmp_path):
    env = Wrapper(Game(), using(FLAT))
    write_demo(tmp_path / "a.demo", env.brain_parameters, [join_agents([env.reset(), env.step([7])])])
    assert read_demo(tmp_path / "a.demo").brain == env.brain_parameters


def test_one_recorded_tick_becomes_a_choice():
    brain = Wrapper.get_brain_params(DIAMOND.env_id, using(FLAT))
    info = Wrapper.create_brain_info(SEEN, 0, brain, action={"forward": 1, "jump": 1})
    info = Wrapper.process_brain_info_through_wrapped_envs(DIAMOND.env_id, info, using(FLAT))
    assert info.previous_vector_actions.tolist() == [[3]]


@pytest.fixture
def data(tmp_path):
    episode = idle_episode(60, ALL_REWARDS)
    episode.actions.items[[10, 20], 2] = [ITEM_ACTIONS["craft"].index(item) for item in ("planks", "stick")]
    episode.actions.buttons[30:33, BUTTONS.index("sneak")], episode.actions.camera[40, 1] = True, -10
    for number in range(2):
        write_stream(tmp_path / "data", f"v3_player-{number}", episode)
    return tmp_path / "data"


def test_loading_caches_each_set_apart_and_always_names_what_is_missing(data, caplog):
    for action_set, width, missing in [
        (FLAT, 1, "sneak (6), craft stick (2)."),
        (SPLIT, 3, "sneak (6)."),
    ] * 2:
        caplog.clear()
        _, buffer = demo_to_buffer(data, 1, settings=using(action_set))
        assert buffer.update_buffer["actions"][:].shape[1] == width
        assert f"(ticks): {missing}" in caplog.text


def test_the_held_out_report_finds_item_actions_and_turns_in_a_flat_list(data):
    brain, buffer = demo_to_buffer(data, 1, settings=using(FLAT))
    steps = DemoBatches(buffer, brain, {}).steps()

    def perfect(entries):
        return Predictions(np.zeros((len(entries), 1)), steps.actions[entries], steps.actions[entries])

    report = held_out_report(brain, steps, hold_out(steps, 0.5, np.random.default_rng(0)), perfect)
    found = report["item_actions"] | report["turns"]
    assert {name: s["recall"] for name, s in found.items() if s["count"]} == {"craft planks": 1, "left": 1}
    assert (report["accuracy"], report["never_chosen"]) == ({"act": 1}, {})


@pytest.mark.parametrize(
    "action_set",
    [
        FLAT,
        {key: {"on": {key: 1}} for key in BUTTONS}
        | dict.fromkeys(["pitch", "yaw", *ITEM_ACTIONS], "default"),
    ],
)
def test_the_preview_shows_the_sets_choices(data, tmp_path, action_set):
    write_preview(find_streams(data)[0], using(action_set, 1), False, tmp_path / "preview.mp4")
    with av.open(tmp_path / "preview.mp4") as video:
        panels = np.array([frame.to_ndarray(format="rgb24")[:, 260:] for frame in video.decode()], int)
    highlighted = (panels[..., 0] - panels[..., 2] > 80).any(axis=(1, 2))
    assert highlighted[[9, 10, 15, 40, 41]].tolist() == [False, True, True, True, False]
