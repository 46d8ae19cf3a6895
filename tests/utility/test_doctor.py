import json
import os
import subprocess
from pathlib import Path
from types import SimpleNamespace

import pytest

from minerl_agent.configuration.flags import Flags
from minerl_agent.configuration.precedence import load_settings
from minerl_agent.doctor import machine, submission
from minerl_agent.resources.display import ensure_display
from mlagents_wrapper.support.errors import UserError
from tests.helpers.command_line import run
from trainers.runtime.model_file import read_stored, write_stored

MODEL = Path("train/model.npz")
FAILING_GPU = """
__version__ = "2.0"
class config:
    list_physical_devices = get_visible_devices = set_visible_devices = lambda *_: ["a GPU"]
def ones(shape):
    raise RuntimeError("CUDNN_STATUS_EXECUTION_FAILED")
"""


@pytest.fixture
def modules(tmp_path, monkeypatch):
    """Stand-ins that doctor's child processes import, which saves loading TensorFlow."""
    folder = tmp_path / "modules"
    folder.mkdir()
    (folder / "minerl.py").touch()
    (folder / "keras.py").touch()
    (folder / "tensorflow.py").write_text(
        "__version__ = '2.0'\nclass config:\n    list_physical_devices = get_visible_devices = lambda *_: []"
    )
    monkeypatch.setenv("PYTHONPATH", str(folder))
    return folder


def commit():
    subprocess.run(["git", "add", "."], check=True)
    identity = ["-c", "user.name=Alex", "-c", "user.email=alex@example.com", "-c", "commit.gpgsign=false"]
    subprocess.run(["git", *identity, "commit", "--quiet", "--message", "Submit"], check=True)


def write_model(backend="minerl", origin="human"):
    header, arrays, _ = read_stored(Path(__file__).parents[1] / "released/3a202f8" / MODEL)
    write_stored(MODEL, header | {"about": {"backend": backend, "data_origin": origin}}, arrays)


@pytest.fixture
def repository(checkout, monkeypatch):
    """One that is fit to submit."""
    monkeypatch.chdir(checkout)
    for name in [name for name in os.environ if name.startswith("GIT_")]:
        monkeypatch.delenv(name)
    subprocess.run(["git", "init", "--quiet"], check=True)
    for name in ("run.py", "train.py", "test.py", "Dockerfile", "environment.yml", "apt.txt"):
        Path(name).touch()
    for name in ("data", "shared"):
        Path(name).mkdir()
    Path("aicrowd.json").write_text('{"authors": ["alex"]}')
    write_model()
    commit()


def errors(*findings):
    assert all(finding.fix for finding in findings if finding.status != "ok")
    return " | ".join(finding.detail for finding in findings if finding.status == "error")


def test_a_missing_game_is_an_error_only_when_it_is_asked_for(capfd, modules, repository, stand_in):
    stand_in("java", "echo 'openjdk version \"17.0.15\"' >&2")
    status, out, _ = run(capfd, "doctor", "--submission", "--json")
    checks = {check["name"]: check for check in json.loads(out)["checks"]}
    assert status == 0 and json.loads(out)["ok"]
    assert [checks[name]["status"] for name in ("Java", "Data", "Model")] == ["warning", "warning", "ok"]

    status, out, _ = run(capfd, "doctor", "--backend", "minerl")
    assert status == 1 and "needs Java 8" in out and "Fix: " in out and "Model" not in out


def test_broken_imports_are_named(modules):
    (modules / "tensorflow.py").write_text("raise ImportError('no AVX')")
    (modules / "minerl.py").write_text("raise ImportError('libGL.so.1: cannot open shared object file')")
    assert "no AVX" in errors(*machine.check_tensorflow())
    assert "apt.txt" in machine.check_minerl("error").fix


def test_a_gpu_that_tensorflow_cannot_use_is_noticed(modules, stand_in):
    stand_in("nvidia-smi", "echo GPU 0: Tesla P100")
    assert "[gpu]" in list(machine.check_tensorflow())[-1].fix


def test_a_gpu_that_fails_its_trial_shows_the_error_and_the_installed_cudnn(modules, stand_in, monkeypatch):
    stand_in("nvidia-smi", "echo GPU 0: Tesla P100")
    (modules / "tensorflow.py").write_text(FAILING_GPU)
    monkeypatch.setattr(machine.metadata, "version", {"nvidia-cudnn-cu12": "9.14.0.64"}.get)
    gpu = list(machine.check_tensorflow())[-1]
    assert "CUDNN_STATUS_EXECUTION_FAILED" in gpu.detail
    assert "9.14.0.64" in gpu.fix and "[gpu]" not in gpu.fix


@pytest.mark.parametrize(
    ("backend", "origin", "fit"),
    [("none", "human", True), ("sim", "human", False), ("minerl", "human and simulated", False)],
)
def test_a_model_from_the_simulator_is_caught(repository, backend, origin, fit):
    write_model(backend, origin)
    assert (not errors(submission.check_model())) == fit


def test_a_damaged_or_missing_model_is_caught(repository):
    MODEL.write_text("version https://git-lfs")
    assert "damaged" in errors(submission.check_model())
    MODEL.unlink()
    assert "there is no" in errors(submission.check_model())


def test_uncommitted_and_oversized_files_are_caught(repository):
    Path("notes.txt").touch()
    assert errors(*submission.check_commit()) == "not committed: notes.txt"
    os.truncate(MODEL, submission.MAX_FILE_BYTES)
    assert errors(*submission.check_commit()) == f"{MODEL} is not committed | too large: {MODEL} (15.0 MB)"


def test_an_ignored_model_is_caught(repository):
    subprocess.run(["git", "rm", "--quiet", "--cached", MODEL], check=True)
    Path(".gitignore").write_text("train/")
    commit()
    assert errors(*submission.check_commit()) == f"{MODEL} is not committed"


@pytest.mark.parametrize(
    "text", ['{"authors": ["your-aicrowd-username"]}', '{"authors": []}', '{"authors": "alex"}', "[]", "{"]
)
def test_placeholder_or_malformed_authors_are_caught(repository, text):
    Path("aicrowd.json").write_text(text)
    assert errors(submission.check_authors())


def test_a_game_with_no_display_needs_xvfb(monkeypatch, stand_in, tmp_path):
    monkeypatch.setattr("sys.platform", "linux")
    monkeypatch.delenv("DISPLAY", raising=False)
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    with pytest.raises(UserError, match="apt install xvfb"):
        ensure_display()
    for name in ("DISPLAY", "MINERL_AGENT_PORTS", "MINERL_INSTANCE_MANAGER_REMOTE"):
        with monkeypatch.context() as patch:
            patch.setenv(name, "1")
            ensure_display()
    stand_in("xvfb-run", "")
    stand_in("xauth", "")
    ensure_display()


@pytest.mark.parametrize(("has_human_data", "status"), [(False, "ok"), (True, "warning")])
def test_human_data_needs_room_for_the_extra_runs(monkeypatch, has_human_data, status):
    monkeypatch.setattr("shutil.disk_usage", lambda _: SimpleNamespace(free=10e9))
    assert machine.check_disk(load_settings(Flags(), "diamond"), has_human_data)[1].status == status
