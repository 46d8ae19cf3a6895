"""`demos --export`, read back by Minari itself."""

from pathlib import Path

import numpy as np
import pytest

from mlagents_wrapper.tasks import ITEMS, get_task
from tests.helpers.command_line import refusal_of, result_of
from tests.helpers.streams import ALL_REWARDS, frame_numbers, idle_episode, write_stream
from trainers import demo_to_buffer

minari = pytest.importorskip("minari")


@pytest.fixture(autouse=True)
def data(project, monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(project / "minari"))
    episode = idle_episode(40, ALL_REWARDS)
    episode.inventory[:12, ITEMS.index("log")] = 1
    episode.inventory[12:, ITEMS.index("planks")] = 4
    episode.inventory[40, ITEMS.index("dirt")] = 1
    write_stream(project / "data", "v3_won", episode)
    write_stream(project / "data", "v3_lost", idle_episode(30, [1]))
    write_stream(project / "data", "v3_logs", task=get_task("MineRLTreechop-v0"))


def test_the_kept_streams_are_whole_episodes_with_repaired_labels(capfd):
    result = result_of(capfd, "demos", "data", "--export", "minari/people-v0")
    assert result["episodes"] == [{"name": "v3_won", "steps": 10}]
    dataset = minari.load_dataset("people-v0")
    (episode,) = dataset.iterate_episodes()
    about = dataset.storage.metadata
    assert "Guss" in about["description"] and not about["minerl_mlagents"]["simulated"]
    assert next(iter(dataset.storage.get_episode_metadata([0])))["stream"] == "v3_won"
    assert frame_numbers(episode.observations["visual_obs0"]).tolist() == list(range(1000, 1041, 4))
    dirt = about["minerl_mlagents"]["features"].index("inventory/dirt>=1")
    assert episode.observations["vector_obs"][:, dirt].tolist() == [0] * 10 + [1]
    assert episode.actions[:, about["minerl_mlagents"]["branches"].index("craft")].tolist()[:4] == [
        0,
        0,
        3,
        0,
    ]
    assert episode.rewards.sum() == 1571
    assert np.flatnonzero(episode.terminations).tolist() == [9] and not episode.truncations.any()
    assert demo_to_buffer("minari/people-v0", 1)[1].update_buffer.length() == 10


def test_the_settings_choose_the_streams_and_the_steps(capfd):
    changes = "--set=demonstrations.require_success=false", "--set=wrapper.frame_skip=1"
    result_of(capfd, "demos", "data", "--export", "minari/all-v0", *changes)
    lost, won = minari.load_dataset("all-v0").iterate_episodes()
    assert (len(lost), len(won)) == (30, 40)
    assert lost.truncations[-1] and not lost.terminations.any()
    assert result_of(capfd, "demos", "data", "--export", "logs-v0", "--env", "MineRLTreechop-v0")["episodes"]


def test_mistakes_are_named_and_nothing_is_overwritten(capfd):
    Path("mine-v0").write_text("mine")
    assert "never overwritten" in refusal_of(capfd, "demos", "data", "--export", "mine-v0")
    assert "such as diamond-v0" in refusal_of(capfd, "demos", "data", "--export", "people")
    assert "only one of" in refusal_of(capfd, "demos", "data", "--export", "a-v0", "--report")
    flags = "--export", "a-v0", "--set=demonstrations.max_steps=5"
    assert "None of the 2" in refusal_of(capfd, "demos", "data", *flags)
    assert not Path("a-v0").exists()
