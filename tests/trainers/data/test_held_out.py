"""The split, and the report's figures for predictors whose answers are known."""

import numpy as np
import pytest

from mlagents_wrapper.tasks import ITEM_ACTIONS, get_task
from tests.helpers.streams import ALL_REWARDS, busy_episode, idle_episode, write_stream
from trainers import BCTrainer, Buffer, demo_to_buffer
from trainers.data.agreement import Predictions, count_matches, held_out_report
from trainers.data.held_out import hold_out
from trainers.data.minibatches import DemoBatches

TREECHOP = get_task("MineRLTreechop-v0")
MIX = [{"env": TREECHOP.env_id, "inventory": {}}]
PLAY = {"craft planks": (10, 100), "nearbySmelt iron_ingot": (150,), "place dirt": (60,)}
TINY = {"batch_size": 16, "learning_rate": 1e-3, "max_steps": 1, "hidden_units": 8}


def crafting_episode():
    episode = idle_episode(200, ALL_REWARDS)
    for name, ticks in PLAY.items():
        verb, item = name.split()
        episode.actions.items[ticks, list(ITEM_ACTIONS).index(verb)] = ITEM_ACTIONS[verb].index(item)
    episode.actions.camera[[30, 40, 50]] = [(-10, 0), (0, 10), (0, 10)]
    return episode


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    """Three ObtainDiamond streams of the same play, and one of Treechop."""
    root = tmp_path_factory.mktemp("data")
    for number in range(3):
        write_stream(root, f"v3_crafter-{number}", crafting_episode())
    write_stream(root, "v3_chopper", busy_episode(300, task=TREECHOP), TREECHOP)
    return root


def load(data, length=1, frame_skip=1, **demonstrations):
    return demo_to_buffer(data, length, settings={"frame_skip": frame_skip}, demonstrations=demonstrations)


def split_of(brain, buffer, share=0.1, seed=0):
    steps = DemoBatches(buffer, brain, {}).steps()
    return steps, hold_out(steps, share, np.random.default_rng(seed))


def report_of(brain, buffer, choose, share=0.1):
    """`choose` gives every step's choices."""
    steps, split = split_of(brain, buffer, share)
    chosen = choose(steps)
    return held_out_report(
        brain, steps, split, lambda rows: Predictions(-1.0 * steps.real[rows], chosen[rows], chosen[rows])
    )


def idle(steps):
    return 0 * steps.actions


def perfect(steps):
    return steps.actions


def figures(scores):
    return scores["count"], scores["precision"], scores["recall"]


@pytest.mark.parametrize(
    ("demonstrated", "chosen", "matches"),
    [
        ([50], [30], 1),
        ([50], [70], 1),
        ([50], [29], 0),
        ([50], [71], 0),
        ([50], [49, 50, 51], 1),
        ([49, 50, 51], [50], 1),
        ([0, 21], [20, 41], 2),  # pairing the nearest two would leave one match
        ([100, 0], [5, 95], 2),
        ([], [1], 0),
        ([1], [], 0),
    ],
)
def test_matching_is_one_to_one_within_twenty_ticks(demonstrated, chosen, matches):
    assert count_matches(np.array(demonstrated), np.array(chosen)) == matches


def test_doing_nothing_gets_the_baseline_no_recall_and_a_warning(data):
    report = report_of(*load(data), idle)
    assert report["accuracy"] == report["baseline"] and report["baseline"]["craft"] == 0.99
    assert {name: figures(scores) for name, scores in report["item_actions"].items()} == {
        name: (len(ticks), None, 0) for name, ticks in PLAY.items()
    }
    assert {way: scores["count"] for way, scores in report["turns"].items()} == {
        "up": 1,
        "down": 0,
        "left": 0,
        "right": 2,
    }
    assert report["never_chosen"] == {"craft planks": 6, "nearbySmelt iron_ingot": 3}
    assert report_of(*load(data), idle, share=0) == {"never_chosen": report["never_chosen"]}


@pytest.mark.parametrize("length", [1, 16])
def test_each_action_counts_once_however_the_buffer_is_cut_or_shuffled(data, length):
    brain, buffer = load(data, length, frame_skip=4, every_offset=True, drop_idle=True)
    buffer.shuffle(rng=np.random.default_rng(0))
    report = report_of(brain, buffer, perfect)
    assert figures(report["item_actions"]["craft planks"]) == (2, 1, 1)
    assert figures(report["turns"]["right"]) == (2, 1, 1)
    assert (report["loss"], report["never_chosen"]) == (1, {})


@pytest.mark.parametrize(("late", "recall"), [(20, 1), (21, 0)])
def test_a_late_clone_is_matched_up_to_a_second(data, late, recall):
    report = report_of(*load(data), lambda steps: np.roll(steps.actions, late, axis=0))
    assert figures(report["item_actions"]["craft planks"]) == (2, recall, recall)
    assert ("craft planks" in report["never_chosen"]) == (not recall)


def test_the_window_is_in_ticks_and_not_in_rows(data):
    report = report_of(*load(data, drop_idle=True), lambda steps: np.roll(steps.actions, 1, axis=0))
    assert report["item_actions"]["craft planks"]["matched"] == 1  # 10 to 30, but not 100 to 150


def test_a_clone_that_always_crafts_has_little_precision(data):
    brain, buffer = load(data)
    planks = [3 * (name == "craft") for name in brain.vector_action_descriptions]
    report = report_of(brain, buffer, lambda steps: idle(steps) + planks)
    assert figures(report["item_actions"]["craft planks"]) == (2, 0.01, 1)
    assert list(report["never_chosen"]) == ["nearbySmelt iron_ingot"]


def test_the_warning_judges_the_cloned_streams_too(data):
    brain, buffer = load(data)
    held = split_of(brain, buffer)[1].held
    report = report_of(brain, buffer, lambda steps: steps.actions * ~held[..., None])
    assert (report["item_actions"]["craft planks"]["recall"], report["never_chosen"]) == (0, {})


def test_a_mix_holds_out_every_task_and_treechop_does_not_flatter_crafting(data):
    alone, mixed = report_of(*load(data), idle), report_of(*load(data, mix=MIX), idle)
    diamond, treechop = mixed["streams"]
    assert diamond["name"].startswith("v3_crafter") and (diamond["first_tick"], diamond["ticks"]) == (0, 200)
    assert treechop == {"name": "v3_chopper", "env": TREECHOP.env_id, "first_tick": 270, "ticks": 30}
    assert mixed["item_actions"] == alone["item_actions"]
    assert mixed["accuracy"]["craft"] == mixed["baseline"]["craft"] == 0.99
    assert mixed["baseline"]["yaw"] < alone["baseline"]["yaw"]


@pytest.mark.parametrize("length", [1, 16])
@pytest.mark.parametrize(("share", "first_tick"), [(0.03, 270), (0.5, 150), (0, 300)])
def test_an_only_stream_holds_out_its_end_in_every_cut(data, length, share, first_tick):
    steps, split = split_of(*load(data / TREECHOP.env_id, length, 4, every_offset=True), share)
    assert sorted(steps.tick[split.held]) == list(range(first_tick, 300))
    assert steps.tick[~split.held.any(axis=1)].max() < first_tick


def test_a_stream_that_fits_in_one_sequence_is_all_cloned(data):
    assert split_of(*load(data / TREECHOP.env_id, 300))[1].first_ticks == {}


@pytest.mark.parametrize("seed", range(4))
def test_a_seed_holds_out_the_streams_that_it_always_has(data, seed):
    expected = np.random.default_rng(seed).choice(3, 2, replace=False)
    assert set(split_of(*load(data), 0.6, seed)[1].first_ticks) == set(expected)


def test_a_buffer_filled_by_hand_is_reported_too(data):
    brain, loaded = load(data)
    buffer = Buffer()
    for key in ("actions", "done"):
        buffer.update_buffer[key].extend(loaded.update_buffer[key][:])
    report = report_of(brain, buffer, perfect)
    assert report["streams"][0]["name"].startswith("episode ")
    assert figures(report["item_actions"]["craft planks"]) == (2, 1, 1)


def test_a_recurrent_chained_trainer_reports_what_it_evaluates(data):
    brain, buffer = load(data, 16, 4, every_offset=True, mix=MIX)
    network = {"use_recurrent": True, "sequence_length": 16, "chain_branches": True}
    trainer = BCTrainer(brain, TINY | network | {"use_previous_action": ["yaw"]}, demonstrations=buffer)
    loss, accuracy = trainer.evaluate()
    buffer.shuffle()
    report = trainer.report()
    assert report["loss"] == pytest.approx(loss, rel=1e-3)
    assert report["accuracy"] == pytest.approx(accuracy, abs=0.01)
    assert (report["item_actions"]["craft planks"]["count"], report["sees_previous"]) == (2, ["yaw"])
