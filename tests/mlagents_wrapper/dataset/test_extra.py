"""Runs of any outcome, beside the curated ones."""

import pytest

from mlagents_wrapper.dataset.loading import load_demonstrations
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
    loaded = load_demonstrations(root, task, WrapperSettings(), DemoSettings.parse(settings))
    assert loaded.steps == kept_steps
    assert [verdict.stream.name.removeprefix("v3_") for verdict in loaded.extra] == extra
    assert [len(stream.frames) for stream in loaded.streams] == [each.steps for each in loaded.sources]


def test_an_absent_task_is_only_mentioned(root, caplog):
    caplog.set_level("INFO", "minerl_agent")
    loaded = load_demonstrations(root / DIAMOND.env_id, DIAMOND, WrapperSettings(), DemoSettings(extra=BOTH))
    assert len(loaded.extra) == 2 and f"no streams of {IRON.env_id}" in caplog.text
