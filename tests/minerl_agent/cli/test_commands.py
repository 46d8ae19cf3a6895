import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from minerl_agent.cli import main
from minerl_agent.recording.teacher_cache import teacher_root
from mlagents_wrapper.dataset.discovery import find_streams
from mlagents_wrapper.tasks import MILESTONES
from tests.helpers import command_line
from tests.helpers.command_line import refusal_of, result_of, run
from tests.helpers.streams import busy_episode, idle_episode, write_stream
from trainers.runtime.model_file import read_stored

ROOT = Path(__file__).parents[3]
TINY = ("--config", "tiny.yaml", "--set", "num_workers=0")  # a worker takes seconds to start
REHEARSAL = (*TINY, "--data-root", "scripted")


@pytest.fixture
def human_data(project):
    for seed in range(3):
        write_stream(project / "data", f"v3_player-{seed}", busy_episode(100, seed))
    write_stream(project / "data", "v3_quitter", idle_episode(30, [1]))
    write_stream(project / "data", "v3_simulated_teacher-1")
    return project / "data"


@pytest.fixture(scope="module")
def trained_once(tmp_path_factory):
    """A run on the simulator, from a small recording that is marked as the teacher's."""
    folder = tmp_path_factory.mktemp("trained")
    write_stream(folder / "scripted", "v3_simulated_teacher-1", busy_episode(100))
    (folder / "tiny.yaml").write_text(command_line.TINY)
    with pytest.MonkeyPatch.context() as patch, pytest.raises(SystemExit, match="0"):
        patch.chdir(folder)
        main(["train", *REHEARSAL])
    return folder


@pytest.fixture
def trained(trained_once, project):
    shutil.copytree(trained_once, project, dirs_exist_ok=True)


def test_the_default_run_records_curates_clones_improves_and_tests(capfd, project):
    flags = "--config", "tiny.yaml", "--set", "demonstrations.max_total_steps=12000", "--seed", 5
    result = result_of(capfd, "run", *flags)
    assert (result["backend"], result["env"]) == ("sim", "MineRLObtainDiamond-v0")
    assert 4000 <= result["env_steps"] <= 4200
    assert 3000 < result["demo_steps"] <= 12_000
    assert [episode["seed"] for episode in result["episodes"]] == [5, 6]
    assert result["mean_score"] == np.mean([episode["score"] for episode in result["episodes"]])
    assert list(result["item_rates"]) == list(MILESTONES)
    about = read_stored(project / "train/model.npz").header["about"]
    assert (about["trainer"], about["backend"], about["data_origin"]) == ("ppo", "sim", "simulated")

    stream = find_streams(teacher_root())[0]
    metadata = stream.metadata()
    assert metadata["simulated"] is True
    assert metadata["true_video_frame_count"] > metadata["duration_steps"] + 1
    with np.load(Path(stream.folder, "rendered.npz")) as arrays:
        assert len(arrays.files) == 36  # as in the real ObtainDiamond files
    listed = result_of(capfd, "record", "--episodes", 1, "--set", "num_workers=0")["streams"]
    assert [(row["name"], row["steps"]) for row in listed] == [(stream.name, metadata["duration_steps"])]
    assert listed[0]["furthest_item"] in MILESTONES


def test_testing_needs_no_data_and_is_repeatable_and_labelled(capfd, trained, monkeypatch):
    monkeypatch.setenv("MINERL_DATA_ROOT", "absent")
    assert result_of(capfd, "test", *TINY) == result_of(capfd, "test", *TINY)
    _, out, _ = run(capfd, "test", "--episodes", 1, "--set", "num_workers=0")
    assert "not a Minecraft score" in out
    assert "iron_pickaxe" in out
    assert "spaces differ" in refusal_of(capfd, "test", "--env", "MineRLTreechop-v0")


def test_the_tick_budget_holds_validation_included(capfd, project, monkeypatch):
    write_stream(project / "scripted", "v3_simulated_teacher-1", busy_episode(100))
    monkeypatch.setenv("MINERL_TRAINING_MAX_STEPS", "50000")
    result = result_of(capfd, "train", *REHEARSAL, "--set", "validation.episodes=2", "--set", "max_steps=60")
    state = json.loads(Path("train/run/state.json").read_text())
    validated = sum(episode["steps"] for entry in state["validations"] for episode in entry["episodes"])
    assert len(state["validations"]) == 2
    assert validated < result["env_steps"] <= 50_000


def test_training_again_keeps_the_earlier_model_and_resuming_goes_on(capfd, trained):
    first = Path("train/model.npz").read_bytes()
    resumed = result_of(capfd, "train", *REHEARSAL, "--resume", "--set", "max_steps=60")
    assert 6000 <= resumed["env_steps"] <= 6400
    assert 60 <= read_stored(Path("train/model.npz")).header["about"]["step"] < 64
    assert [path.read_bytes() for path in Path("train/previous").glob("*/model.npz")] == [first]
    assert "frame_skip" in refusal_of(capfd, "train", *REHEARSAL, "--resume", "--set", "wrapper.frame_skip=2")


def test_human_data_without_minecraft_is_cloned_and_not_scored(capfd, human_data):
    status, out, err = run(capfd, "run", *TINY, "--json")
    result = json.loads(out)
    assert (status, result["backend"], result["env_steps"], result["demo_steps"]) == (0, "none", 0, 300)
    assert "mean_score" not in result
    assert "nearbySmelt" in result["held_out"]["accuracy"]
    assert "skipping PPO and scoring" in err
    assert "trained on backend none with human data" in run(capfd, "test", *TINY, "--episodes", 1)[2]


def test_demos_gives_each_stream_a_verdict(capfd, human_data):
    streams = result_of(capfd, "demos", human_data)["streams"]
    assert [(s["name"], s["steps"], s["total_reward"], s["kept"]) for s in streams[2:4]] == [
        ("v3_player-2", 100, 1571, True),
        ("v3_quitter", 30, 1, False),
    ]
    assert "unsuccessful" in streams[3]["reason"]
    assert "Kept 3 of 5 streams, 300 steps." in run(capfd, "demos")[1]


def test_a_streams_name_cannot_drive_the_terminal(capfd, project):
    write_stream(project / "data", "v3_[red]\x1b[2J")
    assert r"v3_[red]\x1b[2J" in run(capfd, "demos")[1]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["test", "--train-dir", "train"], "There is no model at train"),
        (["train", "--config", "qick"], "The presets are"),
        (["train", "--data-root", "absent"], "absent does not exist"),
        (["train", "--data-root", "."], "holds no streams"),
        (["train", "--set", "demo_path=absent"], "absent does not exist"),
        (["train", "--backend", "minerl"], "needs the real game"),
        (["train", "--env", "MineRLObtainDiamond"], "MineRLObtainDiamond-v0"),
        (["train", "--train-dir", "tiny.yaml"], "tiny.yaml"),
    ],
)
def test_a_mistake_gets_one_message_and_no_model(capfd, arguments, message):
    assert message in refusal_of(capfd, *arguments)
    assert not Path("train/model.npz").exists()


def test_the_teacher_is_never_recorded_into_human_data(capfd, human_data):
    assert "holds human recordings" in refusal_of(capfd, "record", "--data-root", human_data)


def test_auto_never_means_the_simulator_under_the_evaluator(capfd, monkeypatch):
    assert (
        "needs the real game"
        in subprocess.run([sys.executable, ROOT / "run.py"], capture_output=True, text=True).stderr
    )
    monkeypatch.setenv("CROWDAI_IS_GRADING", "False")
    assert "needs the real game" in refusal_of(capfd, "train")


def test_train_py_trains_nothing_in_the_testing_stage(monkeypatch):
    monkeypatch.setenv("EVALUATION_STAGE", "testing")
    monkeypatch.setenv("MINERL_DATA_ROOT", "absent")
    out = subprocess.check_output([sys.executable, ROOT / "train.py", "--json"])
    assert json.loads(out)["env_steps"] == 0
    assert not Path("train").exists()


def test_the_entry_points_main_reads_no_command_line_and_is_cheap_to_import(trained, monkeypatch):
    monkeypatch.setenv("MINERL_MAX_EVALUATION_EPISODES", "1")
    script = (
        f"import sys; sys.path.insert(0, {str(ROOT)!r}); import run, train, test;"
        "assert 'numpy' not in sys.modules; test.main()"
    )
    out = subprocess.check_output([sys.executable, "-c", script, "--not-a-flag"], text=True)
    assert "over 1 episode of" in out
