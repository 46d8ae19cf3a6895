import shutil
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import pytest

from mlagents_wrapper.dataset.loading import load_streams
from mlagents_wrapper.settings import DemoSettings, WrapperSettings
from mlagents_wrapper.tasks import DEFAULT_ENV, get_task
from tests.helpers.command_line import result_of
from tests.helpers.streams import busy_episode, write_stream


def test_train_clones_extra_runs_and_counts_them_apart(capfd):
    for name, steps in (("v3_short-1", 100), ("v3_long-2", 150)):
        write_stream(Path("data"), name, busy_episode(steps))
    chosen = "demonstrations={max_steps: 120, extra: {MineRLObtainDiamond-v0: 2}}"
    flags = ("--config", "tiny.yaml", "--data-root", "data", "--backend", "sim", "--set", "max_steps=0")
    result = result_of(capfd, "train", *flags, "--set", chosen)
    assert (result["demo_steps"], result["extra_steps"]) == (100, 150)


@pytest.fixture
def load(project, monkeypatch):
    """Two curated streams and three extra ones, with an empty cache."""
    monkeypatch.setenv("MINERL_AGENT_CACHE", str(project / "cache"))
    for number, steps in enumerate((100, 100, 150, 150, 150)):
        write_stream(Path("data"), f"v3_player-{number}", busy_episode(steps))
    chosen = DemoSettings(max_steps=120, extra={DEFAULT_ENV: 9})
    return partial(load_streams, Path("data"), get_task(DEFAULT_ENV), WrapperSettings(), chosen)


def test_out_of_time_one_curated_stream_is_decoded_and_no_extra_one(load, caplog):
    loaded = load(lambda: True)
    assert (loaded.steps, len(loaded.streams), len(loaded.extra)) == (100, 1, 0)
    assert "left out for lack of time" in caplog.text
    assert len(load().streams) == len(load(lambda: True).streams) == 5  # what is cached costs no time


def test_extra_runs_give_way_to_a_small_disk(load, monkeypatch, caplog):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=10**9 + 200 * 7500))
    loaded = load()
    assert (loaded.steps, len(loaded.extra), loaded.left_out) == (200, 1, 2)
    assert "2 streams are left out for lack of disk" in caplog.text
