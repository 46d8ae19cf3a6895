"""Nothing that a user made is overwritten, deleted or displaced, and the model is the one promised."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from minerl_agent.recording import teacher_cache
from mlagents_wrapper.support.files import atomic_write, partial_path
from mlagents_wrapper.workers.processes import Worker
from tests.helpers.command_line import refusal_of, result_of, run
from tests.helpers.streams import busy_episode, write_stream
from trainers.runtime.model_file import read_stored

RELEASED = Path(__file__).parents[2] / "released/3a202f8/train"
TRAIN = ("train", "--config", "tiny.yaml", "--data-root", "scripted", "--set", "num_workers=0")


@pytest.fixture(autouse=True)
def stream(project):
    return write_stream(project / "scripted", "v3_simulated_teacher-1", busy_episode(100))


@pytest.fixture
def trained(project):
    return shutil.copytree(RELEASED, project / "train")


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("[!.]*")}


def test_a_report_replaces_only_a_report(capfd, trained):
    Path("notes.html").write_text("<!doctype html><title>Mine</title>")
    before = contents(Path())
    for target in ("train/model.npz", "notes.html", "train"):
        assert "is not an earlier report" in refusal_of(capfd, "report", "--output", target)
    assert contents(Path()) == before
    assert result_of(capfd, "report") == result_of(capfd, "report")


def test_a_preview_replaces_only_a_preview(capfd, stream):
    before = contents(stream)
    for name in ("recording.mp4", "rendered.npz"):
        assert "is not an earlier preview" in refusal_of(
            capfd, "demos", "--preview", stream, "--output", stream / name
        )
    assert contents(stream) == before
    assert result_of(capfd, "demos", "--preview", stream) == result_of(capfd, "demos", "--preview", stream)


def test_a_model_keeps_the_data_origin_of_the_one_that_it_started_from(capfd):
    result_of(capfd, *TRAIN, "--set", "max_steps=0")
    result_of(capfd, *TRAIN, "--train-dir", "later", "--set", "init_path=train", "--set", "cloning=null")
    assert read_stored(Path("later/model.npz")).header["about"]["data_origin"] == "simulated"


def test_resuming_without_checkpoints_is_refused_and_its_remedy_works(capfd):
    result_of(capfd, *TRAIN)
    shutil.rmtree("train/run/ppo/checkpoints")
    before = contents(Path("train"))
    assert "init_path=train/run/ppo/model.npz" in refusal_of(capfd, *TRAIN, "--resume")
    assert contents(Path("train")) == before
    result_of(capfd, *TRAIN, "--set", "init_path=train/run/ppo/model.npz", "--set", "trainer=offline_bc")
    assert (
        next(Path("train/previous").glob("*/run/ppo/model.npz")).read_bytes()
        == before[Path("train/run/ppo/model.npz")]
    )


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        (["init_path=nowhere"], "no model at nowhere"),
        (["init_path=train/model.npz"], "keeps its own network"),
        (["demonstrations.max_steps=1"], "too long"),
        (["budget.max_ticks=0"], "budget.max_ticks is 0"),
        (["budget.max_ticks=60", "cloning=null"], "no decision"),
        (["max_steps=0", "cloning=null"], "nothing would be trained"),
    ],
)
def test_a_start_that_fails_leaves_the_earlier_run_and_model_in_place(capfd, trained, changes, message):
    before = contents(trained)
    assert message in refusal_of(capfd, *TRAIN, *(f"--set={change}" for change in changes))
    assert contents(trained) == before


def test_a_folder_of_the_users_that_is_called_run_is_not_moved(capfd):
    Path("run").mkdir()
    Path("run/notes.txt").touch()
    assert "is no run of ours" in refusal_of(capfd, *TRAIN, "--train-dir", ".")
    assert Path("run/notes.txt").exists()


def test_a_data_root_whose_name_is_not_utf8_trains_and_resumes(capfd, project):
    root = Path("scripted").rename(os.fsdecode(b"caf\xe9"))
    flags = (*TRAIN, "--data-root", root, "--set", "trainer=offline_bc")
    assert result_of(capfd, *flags)["demo_steps"] == 100
    assert "Resuming with" not in run(capfd, *flags, "--resume")[2]
    assert "not UTF-8" in refusal_of(capfd, *flags, "--train-dir", root / "train")


def test_a_killed_writers_files_are_swept_and_a_living_ones_are_not(project):
    script = (
        "import os, pathlib; from mlagents_wrapper.support.files import partial_path as p;"
        "p(pathlib.Path('out/a')).touch(); (p(pathlib.Path('out/b')) / 'c').mkdir(parents=True);"
        "os.kill(os.getpid(), 9)"
    )
    Path("out").mkdir()
    living = Path("out", partial_path(Path("d")).name)
    living.touch()
    users = Path("out/.notes.partial")
    users.touch()
    subprocess.run([sys.executable, "-c", script])
    assert len(list(Path("out").iterdir())) == 4
    with atomic_write(Path("out/e")):
        pass
    assert set(Path("out").iterdir()) == {living, users, Path("out/e")}


def test_a_killed_worker_leaves_nothing_in_the_temporary_folder():
    worker = Worker()
    worker.request("tempfile:mkdtemp")  # as minerl does for its copy of the game
    copy = Path(worker.result())
    assert copy.is_dir()
    worker.process.kill()
    worker.kill()
    assert not copy.parent.exists()


def test_the_teacher_is_recorded_with_the_workers_asked_for(capfd, monkeypatch, project):
    asked = []
    monkeypatch.setenv("MINERL_AGENT_CACHE", str(project / "cache"))

    def nothing(function, jobs, workers):
        asked.append(workers)
        yield from ()

    monkeypatch.setattr(teacher_cache, "ordered_map", nothing)
    refusal_of(capfd, "train", "--config", "tiny.yaml", "--set", "num_workers=0")
    assert asked == [0]
