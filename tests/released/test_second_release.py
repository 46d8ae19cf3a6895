"""What users stored with commit ca90706 opens, whole, today. make.py wrote the files with that code."""

import json
import re
import shutil
from pathlib import Path

import h5py
import numpy as np
import onnx
import pytest

from minerl_agent.scoring.result_file import stored_replay, stored_result
from minerl_agent.train_folder import TrainFolder
from mlagents_wrapper.formats.hdf5 import first_observations
from mlagents_wrapper.formats.loading import read_demo_files
from tests.helpers.command_line import result_of
from tests.helpers.streams import frame_numbers
from trainers import Policy, demo_to_buffer, load_demonstration
from trainers.runtime.checkpoints import checkpoints_in
from trainers.runtime.model_file import read_stored

RELEASE = Path(__file__).parent / "ca90706"


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    shutil.copytree(RELEASE, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)


def expected(prefix):
    with np.load(RELEASE / "expected.npz") as arrays:
        return {key.removeprefix(prefix): arrays[key] for key in arrays if key.startswith(prefix)}


def holds(now, stored):
    """A later release may add keys, at any depth."""
    if not isinstance(stored, dict):
        return now == stored
    return all(holds(now[key], value) for key, value in stored.items())


@pytest.mark.parametrize(
    ("path", "prefix"), [("streams", "stream/"), ("play.demo", "demo/"), ("play-v0", "demo/")]
)
def test_a_recording_gives_the_rows_that_it_gave(path, prefix):
    rows = {key: field[:] for key, field in demo_to_buffer(path, 1)[1].update_buffer.items()}
    wanted = expected(prefix)
    if path == "streams":  # decoders may round differently
        rows["visual_obs0"] = frame_numbers(rows["visual_obs0"])
    assert rows.keys() == wanted.keys()
    for key, values in wanted.items():
        np.testing.assert_array_equal(rows[key], values, key, strict=True)


@pytest.mark.parametrize("path", ["play.demo", "play-v0"])
def test_a_recording_keeps_its_wrapper_and_its_origin(path):
    brain, _, simulated = read_demo_files(Path(path))
    assert simulated
    assert (brain.wrapper_settings.frame_skip, brain.wrapper_settings.inventory_thresholds) == (100, (1, 4))
    assert brain.vector_action_descriptions[:2] == ["move", "strafe"]


def test_the_pickle_holds_the_same_play():
    brain = read_stored(Path("train/model.npz")).brain
    rows = demo_to_buffer("play.pkl", 1, brain)[1].update_buffer
    for key in ("visual_obs0", "vector_obs", "actions", "rewards"):
        np.testing.assert_array_equal(rows[key][:], expected("demo/")[key], key, strict=True)


def test_the_hdf5_file_holds_the_same_play():
    played = expected("demo/")
    assert np.array_equal(first_observations(Path("play.h5")), played["visual_obs0"][:1])
    with h5py.File("play.h5") as file:
        assert np.array_equal(file["0/action"], played["actions"])


def test_the_model_makes_the_choices_that_it_made():
    policy = Policy.load("train", precision="float32")
    choices = [policy.get_action(step).action[0] for step in load_demonstration("play.demo")[1]]
    assert np.array_equal(choices, expected("")["choices"])


def test_the_state_the_result_and_the_replay_are_read_whole_and_reported(capfd):
    folder = TrainFolder(Path("train"))
    assert holds(
        folder.read_state().model_dump(mode="json"), json.loads(Path("train/run/state.json").read_text())
    )
    result = json.loads(Path("train/test/result.json").read_text())
    assert stored_result(folder)["episodes"] == result["episodes"]
    replay = json.loads(Path("train/test/best.replay.json").read_text())
    assert stored_replay(Path("train/test/best.mp4")) == replay

    page = Path(result_of(capfd, "report")["report"]).read_text()
    text = " ".join(re.sub("<[^>]*>", " ", page).split())
    for words in ("0.0 is the mean score of 2 test episodes", "2 of 2 streams", "17.313", "never got a log"):
        assert words in text
    assert replay["captions"]["Action"][0][1] in page


def test_the_checkpoint_resumes_with_every_array(capfd):
    shutil.copy("train/model.npz", "train/run/validated/32.npz")  # to keep the files few
    folder = Path("train/run/ppo")
    released = read_stored(checkpoints_in(folder)[0]).arrays

    result_of(capfd, "train", "--resume")
    saved = read_stored(checkpoints_in(folder)[0]).arrays
    assert len(checkpoints_in(folder)) > 1
    assert [name for name, array in released.items() if not np.array_equal(saved[name], array)] == []

    result_of(capfd, "train", "--resume", "--set", "max_steps=48")
    later = read_stored(checkpoints_in(folder)[0])
    assert later.header["about"]["step"] == 48
    assert later.arrays["optimizer:steps"] > released["optimizer:steps"]


def test_a_new_export_replaces_the_old_one_and_keeps_its_description(capfd):
    def description():
        model = onnx.load("train/model.onnx")
        names = [each.name for each in (*model.graph.input, *model.graph.output)]
        return sorted(names), {each.key: json.loads(each.value) for each in model.metadata_props}

    names, described = description()
    assert described
    result_of(capfd, "export")
    new_names, newly_described = description()
    assert new_names == names
    assert holds(newly_described, described)
