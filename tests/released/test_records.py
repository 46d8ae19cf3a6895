"""What commit 06c8ffd stores opens, whole, today. make_records.py wrote the files with that code."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from tests.helpers.command_line import result_of
from trainers import Policy, demo_to_buffer, load_demonstration

RELEASE = Path(__file__).parent / "06c8ffd"


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    shutil.copytree(RELEASE, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)


def test_a_model_with_a_memory_sees_and_chooses_as_it_did():
    expected = np.load("expected.npz")
    policy = Policy.load("memory.npz", precision="float32")
    vectors = demo_to_buffer("streams", 1, policy.brain)[1].update_buffer["vector_obs"][:]
    assert np.allclose(vectors, expected["vectors"], atol=1e-6)
    last = load_demonstration("streams", settings=policy.brain.wrapper_settings)[1][-1]
    probabilities = np.hstack(list(policy.action_probabilities(last).values()))
    assert np.allclose(probabilities, expected["probabilities"], atol=0.01)


def test_a_runs_config_gives_its_settings_and_its_first_model(capfd):
    result_of(capfd, "train", "--config", "tuned/run/config.yaml")
    then, now = (json.loads(Path(name, "run/state.json").read_text()) for name in ("tuned", "train"))
    for key in then["settings"].keys() - {"train_dir", "init_path"}:
        assert now["settings"][key] == then["settings"][key]
    assert list(now["checksums"].values()) == list(then["checksums"].values())


def test_dagger_resumes_with_its_labels_and_its_log_of_episodes(capfd):
    stage = Path("dagger/run/online_bc")
    logged = (stage / "episodes.jsonl").read_text()
    result_of(capfd, "train", "--resume", "--train-dir", "dagger", "--set=max_steps=96")
    last = json.loads((stage / "metrics.jsonl").read_text().splitlines()[-1])
    assert last["Policy/Replay Steps"] >= 96
    assert (stage / "episodes.jsonl").read_text().startswith(logged)
