import shutil
from pathlib import Path

import pytest

from minerl_agent.configuration.flags import Flags
from minerl_agent.rehearsal import model_to_play
from tests.helpers.command_line import refusal_of, result_of
from trainers import Policy
from trainers.runtime.model_file import REHEARSAL_MODEL, fingerprint, model_file, read_stored


def test_it_is_small_and_says_where_it_learned():
    about = read_stored(REHEARSAL_MODEL).header["about"]
    assert (about["backend"], about["data_origin"]) == ("sim", "simulated")
    assert REHEARSAL_MODEL.stat().st_size < 10e6


def test_test_plays_it_before_any_training_and_leaves_nothing_behind(capfd):
    result = result_of(capfd, "test", "--episodes", 1, "--set", "num_workers=0")
    assert result["rehearsal"]
    assert result["backend"] == "sim"
    assert result["item_rates"]["cobblestone"] > 0
    assert not list(Path().glob("train/*"))


@pytest.mark.parametrize(
    "flags",
    [
        Flags(evaluator=True, backend="sim"),
        Flags(backend="minerl"),
        Flags(env="MineRLTreechop-v0"),
        Flags(train_dir=Path("train")),
        Flags(assignments=("train_dir=train",)),
        Flags(config="tiny.yaml"),
        Flags(own_model_only=True),
    ],
)
def test_it_never_stands_in_for_a_model_that_was_asked_for(flags):
    assert model_to_play(flags) != REHEARSAL_MODEL


@pytest.mark.parametrize("name", ["CROWDAI_IS_GRADING", "MINERL_INSTANCE_MANAGER_REMOTE", "EVALUATION_STAGE"])
def test_it_never_reaches_the_evaluator(capfd, monkeypatch, name):
    monkeypatch.setenv(name, "1")
    assert "There is no model at train" in refusal_of(capfd, "test", "--backend", "sim")


def test_it_does_not_hide_a_run_that_left_no_model():
    assert model_to_play(Flags()) == REHEARSAL_MODEL
    Path("train/run").mkdir(parents=True)
    assert model_to_play(Flags()) == Path("train/model.npz")


def test_a_file_a_folder_and_the_word_name_the_same_model(capfd):
    Path("folder").mkdir()
    for copy in ("folder/model.npz", "theirs.npz"):
        shutil.copy(REHEARSAL_MODEL, copy)
    for name in ("theirs.npz", "folder", "rehearsal"):
        assert fingerprint(model_to_play(Flags(train_dir=Path(name)))) == fingerprint(REHEARSAL_MODEL)
    flags = "--episodes", 1, "--env", "MineRLObtainIronPickaxe-v0", "--set", "num_workers=0"
    assert result_of(capfd, "test", "theirs.npz", *flags)["episodes"]
    assert result_of(capfd, "export", "rehearsal")["file"] == "rehearsal.onnx"
    assert {path.name for path in Path().iterdir()} == {"folder", "theirs.npz", "rehearsal.onnx", "tiny.yaml"}
    assert "Leave one out" in refusal_of(capfd, "test", "folder", "--train-dir", "other")


def test_the_word_never_hides_or_overwrites_anything():
    shipped = fingerprint(REHEARSAL_MODEL)
    Policy.load("rehearsal").save("rehearsal")
    assert model_file("rehearsal") == Path("rehearsal/model.npz")
    assert fingerprint(REHEARSAL_MODEL) == shipped
