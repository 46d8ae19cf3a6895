"""Runs of any outcome, beside the curated ones."""

import csv

import numpy as np
import pytest

from mlagents_wrapper.dataset.curation import curate
from mlagents_wrapper.dataset.discovery import find_streams
from mlagents_wrapper.dataset.extra import choose_extra
from mlagents_wrapper.dataset.loading import load_streams
from mlagents_wrapper.settings import DemoSettings, WrapperSettings
from mlagents_wrapper.tasks import get_task
from tests.helpers.streams import DIAMOND, busy_episode, idle_episode, write_stream

IRON, TREECHOP = get_task("MineRLObtainIronPickaxe-v0"), get_task("MineRLTreechop-v0")
BOTH = {DIAMOND.env_id: 2, IRON.env_id: 1}


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    root = tmp_path_factory.mktemp("data")
    write_stream(root, "v3_won", busy_episode(20))
    write_stream(root, "v1_won", busy_episode(20))  # a duplicate
    for name in "abc":
        write_stream(root, f"v3_lost_{name}", idle_episode(15))
        write_stream(root, f"v3_iron_{name}", busy_episode(12, task=IRON), IRON)
    write_stream(root, "v3_wood", busy_episode(10, task=TREECHOP), TREECHOP)
    return root


@pytest.mark.parametrize(
    ("task", "settings", "kept_steps", "extra"),
    [
        (DIAMOND, {"extra": BOTH}, 20, ["lost_a", "lost_b", "iron_a"]),
        (DIAMOND, {"extra": {DIAMOND.env_id: 99, IRON.env_id: 0}}, 20, ["lost_a", "lost_b", "lost_c"]),
        (
            DIAMOND,
            {"extra": {IRON.env_id: 1}, "mix": [{"env": IRON.env_id, "max_total_steps": 12}]},
            32,
            ["iron_b"],
        ),
        (DIAMOND, {"extra": BOTH, "streams": ["won"]}, 20, []),
        (TREECHOP, {"extra": BOTH}, 10, []),
    ],
)
def test_extra_streams_are_taken_once_in_proportion_to_the_kept(root, task, settings, kept_steps, extra):
    loaded = load_streams(root, task, WrapperSettings(), DemoSettings.parse(settings))
    assert loaded.steps == kept_steps
    assert [verdict.stream.name.removeprefix("v3_") for verdict in loaded.extra] == extra
    assert [len(stream.frames) for stream in loaded.streams] == [each.steps + 1 for each in loaded.sources]


def test_an_absent_task_is_only_mentioned(root, caplog):
    caplog.set_level("INFO", "minerl_agent")
    loaded = load_streams(root / DIAMOND.env_id, DIAMOND, WrapperSettings(), DemoSettings(extra=BOTH))
    assert len(loaded.extra) == 2 and f"no streams of {IRON.env_id}" in caplog.text


def extra_of(root, runs, multiple):
    """`runs` are names, each with its steps and rewards. Returns the names taken, in order."""
    for name, steps, rewards in runs:
        folder = root / DIAMOND.env_id / name
        folder.mkdir(parents=True)
        (folder / "recording.mp4").touch()
        np.savez_compressed(folder / "rendered.npz", reward=idle_episode(steps, rewards).rewards)
    found, settings = find_streams(root), DemoSettings(extra={DIAMOND.env_id: multiple})
    ((_, taken),) = choose_extra(found, curate(found, settings), DIAMOND, settings)
    return [verdict.stream.name for verdict in taken]


def test_the_real_dataset_gives_every_run_with_a_diamond_before_any_failure(tmp_path, shared_data):
    with (shared_data / "minerl/diamond_streams.csv").open() as file:
        runs = [
            (row["stream"], int(row["steps"]), [int(reward) for reward in row["reward_sequence"].split()])
            for row in csv.DictReader(file)
        ]
    taken = extra_of(tmp_path, runs, 3.5)
    long_wins = [name for name, steps, rewards in runs if 1024 in rewards and steps > 12_000]
    assert len(long_wins) == 39 and set(taken[:39]) == set(long_wins)
    lengths = {name: steps for name, steps, _ in runs}
    assert [lengths[name] for name in taken[:39]] == sorted(lengths[name] for name in long_wins)
    assert {sum(rewards) for name, _, rewards in runs if name in taken[39:]} == {547}


@pytest.mark.parametrize(("player", "order"), [("person", "321"), ("simulated_teacher", "123")])
def test_only_the_teachers_runs_stay_in_the_order_of_recording(tmp_path, player, order):
    runs = [(10, [1024]), (10, [1]), (20, [1, 2]), (10, [1, 2])]
    taken = extra_of(tmp_path, [(f"v3_{player}-{number}", *run) for number, run in enumerate(runs)], 9)
    assert taken == [f"v3_{player}-{number}" for number in order]
