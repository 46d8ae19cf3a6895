"""What the Docker scripts ask of a stand-in `docker`."""

import os
import subprocess
from itertools import pairwise

import pytest

IMAGE = "aicrowd/neurips2019-minerl-challenge"


@pytest.fixture
def docker_calls(checkout, stand_in, monkeypatch, tmp_path):
    stand_in("docker", r'printf "%s\t" "$@"; echo')
    monkeypatch.setenv("MINERL_AGENT_CACHE", str(tmp_path / "frame cache"))
    for name in ("IMAGE_NAME", "IMAGE_TAG", "DOCKER_USER"):
        monkeypatch.delenv(name, raising=False)

    def run(script, *arguments):
        output = subprocess.check_output([checkout / "utility" / script, *arguments], text=True, cwd=tmp_path)
        return [line.split("\t")[:-1] for line in output.splitlines()]

    return run


def values(call, option):
    return [value for name, value in pairwise(call) if name == option]


def test_training_builds_then_runs_with_everything_mounted(docker_calls, checkout, tmp_path):
    build, run = docker_calls("docker_train_locally.sh")
    assert (build[0], build[-1]) == ("build", str(checkout))
    assert values(build, "--build-arg") == ["BUILD_MINECRAFT=1", "CUDA=0"]
    assert run[-2:] == [*values(build, "--tag"), "utility/train_locally.sh"]

    folders = ("data", "train", "performance", "logs", "shared")
    mounts = {f"{checkout / name}:/home/aicrowd/{name}" for name in folders}
    assert set(values(run, "--volume")) == {*mounts, f"{tmp_path / 'frame cache'}:/cache"}
    assert all((checkout / name).is_dir() for name in folders)
    assert "MINERL_AGENT_CACHE=/cache" in values(run, "--env")
    assert values(run, "--user") == [f"{os.getuid()}:{os.getgid()}"]
    assert {"--init", "--stop-timeout", "--shm-size"} <= set(run)
    assert not {"--gpus", "--tty", "--network"} & set(run)


def test_options_choose_the_image_and_reach_the_inner_script(docker_calls):
    (run,) = docker_calls("docker_evaluation_locally.sh", "--verbose", "--no-build", "--sim", "--nvidia")
    assert run[-3:] == [f"{IMAGE}:agent-sim-gpu", "utility/evaluation_locally.sh", "--verbose"]
    assert values(run, "--gpus") == ["all"]
    assert "MINERL_BACKEND=sim" in values(run, "--env")

    (build,) = docker_calls("docker_build.sh", "--sim", "--gpu", "--no-cache")
    assert values(build, "--build-arg") == ["BUILD_MINECRAFT=0", "CUDA=1"]
    assert build[-2] == "--no-cache"


def test_limits_and_data_are_passed_on_but_grading_is_not(docker_calls, monkeypatch, tmp_path):
    (tmp_path / "my data").mkdir()
    monkeypatch.setenv("MINERL_DATA_ROOT", "my data")
    monkeypatch.setenv("MINERL_TRAINING_MAX_STEPS", "2000")
    monkeypatch.setenv("CROWDAI_IS_GRADING", "True")
    (run,) = docker_calls("docker_run.sh", "--no-build")
    assert run[-2:] == [f"{IMAGE}:agent", "bash"]
    assert f"{tmp_path / 'my data'}:/home/aicrowd/data" in values(run, "--volume")
    assert "MINERL_TRAINING_MAX_STEPS=2000" in values(run, "--env")
    assert not any("CROWDAI" in word or "MINERL_DATA_ROOT" in word for word in run)


def test_a_command_keeps_its_own_options(docker_calls):
    (run,) = docker_calls("docker_run.sh", "--no-build", "echo", "two words", "--help")
    assert run[-3:] == ["echo", "two words", "--help"]


def test_a_mistyped_data_folder_is_not_created(docker_calls, monkeypatch, tmp_path):
    monkeypatch.setenv("MINERL_DATA_ROOT", "dta")
    with pytest.raises(subprocess.CalledProcessError):
        docker_calls("docker_train_locally.sh")
    assert not (tmp_path / "dta").exists()
