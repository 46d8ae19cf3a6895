"""A run keeps what repeats it, and what it was made from."""

import hashlib
import json
import shutil
from contextlib import chdir
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pytest

import minerl_agent
from minerl_agent.configuration.flags import Flags
from minerl_agent.configuration.precedence import load_settings
from minerl_agent.configuration.run_config import write_run_config
from minerl_agent.configuration.sections import PRESETS
from tests.helpers.command_line import refusal_of, result_of, run
from tests.helpers.streams import busy_episode, idle_episode, write_stream
from trainers.runtime.model_file import read_stored

CARTPOLE = ["--env", "CartPole-v1", "--set=max_steps=32", "--set=buffer_size=16", "--set=batch_size=16"]
CARTPOLE += ["--set=num_envs=2", "--set=num_workers=0", "--set=hidden_units=4"]


def weights_in(folder):
    return np.concatenate([array.ravel() for array in read_stored(Path(folder, "model.npz")).arrays.values()])


def state_of(folder):
    return json.loads(Path(folder, "run/state.json").read_text())


def sha256(path):
    return hashlib.sha256(Path(path).read_bytes()).hexdigest()


@pytest.mark.parametrize("preset", PRESETS)
def test_the_config_gives_back_every_setting(preset):
    odd = 'wrapper.env_arguments={a: "none", b: "1e3", c: 1.0e-5, d: "é 🙂: #", e: [true, null]}'
    settings = load_settings(Flags(preset, (odd,)), preset)
    write_run_config(Path("config.yaml"), settings, Path("absent.npz"), was_resumed=False)
    assert load_settings(Flags("config.yaml"), "quick") == settings


def test_a_moved_run_repeats_from_elsewhere_and_names_its_sources(capfd, project):
    kept = write_stream(project / "data", "v3_simulated_teacher-1", busy_episode(300))
    extra = write_stream(project / "data", "v3_simulated_teacher-2", idle_episode(100))
    Path("my_plugin.py").write_text("# registers nothing\n")
    flags = ["--config", "tiny.yaml", "--data-root", "data", "--seed", "5", "--set=num_workers=0"]
    flags += ["--set=demonstrations.extra={MineRLObtainDiamond-v0: 1}", "--plugin", "my_plugin.py"]
    result_of(capfd, "train", *flags)
    state = state_of("train")
    (start,) = state["starts"]
    assert start["command"].startswith("minerl-agent train --config tiny.yaml --data-root data --seed 5")
    assert start["version"] == minerl_agent.__version__
    assert start["libraries"]["tensorflow"] == version("tensorflow")
    assert start["plugins"] == {"my_plugin.py": sha256("my_plugin.py")}
    files = [folder / name for folder in (kept, extra) for name in ("recording.mp4", "rendered.npz")]
    assert state["checksums"] == {str(path): sha256(path) for path in files}

    page = Path(result_of(capfd, "report")["report"]).read_text()
    assert "learned from 400 ticks" in page and "The other 100 are of extra runs" in page
    assert "taken as an extra run" in page

    Path("tiny.yaml").unlink()
    Path("elsewhere").mkdir()
    shutil.move("train", "old")
    with chdir("elsewhere"):
        status, _, err = run(
            capfd, "train", "--config", "../old/run/config.yaml", "--plugin", "../my_plugin.py"
        )
    assert status == 0 and "may give other weights" not in err
    assert np.array_equal(weights_in("elsewhere/train"), weights_in("old"))
    assert not Path("old/previous").exists()

    write_stream(project / "data", "v3_simulated_teacher-3", busy_episode(50, seed=3))
    err = run(capfd, "train", "--config", "old/run/config.yaml", "--set=max_steps=0")[2]
    assert "These differ: the plugins; the data or models v3_simulated_teacher-3/recording.mp4" in err


def test_a_fine_tuning_repeats_after_it_has_replaced_the_model_that_it_began_from(capfd):
    result_of(capfd, "train", *CARTPOLE)
    first = sha256("train/model.npz")
    assert result_of(capfd, "fine-tune", "train", *CARTPOLE[2:], "--seed", 1)["env"] == "CartPole-v1"
    tuned = weights_in("train")
    assert state_of("train")["checksums"] == {"train": first}
    assert sha256("train/run/init.npz") == first != sha256("train/model.npz")
    result_of(capfd, "train", "--config", "train/run/config.yaml")
    assert np.array_equal(weights_in("train"), tuned)

    result_of(capfd, "train", "--resume", "--set=max_steps=48")
    assert (
        state_of("train")["starts"][1]["command"] == "minerl-agent train --resume --set=max_steps=48 --json"
    )
    result_of(capfd, "train", "--resume", "--set=init_path=train")
    assert sha256("train/run/init.npz") == first
    config = Path("train/run/config.yaml")
    assert "It was resumed" in config.read_text() and "\nmax_steps: 48\n" in config.read_text()
    config.write_text(config.read_text().replace("run_config_format: 1", "run_config_format: 2"))
    assert "has format 2" in refusal_of(capfd, "train", "--config", config)


def test_the_module_of_an_env_is_among_the_checksums(capfd, monkeypatch):
    Path("my_poles.py").write_text("# CartPole is registered already\n")
    monkeypatch.syspath_prepend(Path.cwd())
    result_of(capfd, "train", "--env", "my_poles:CartPole-v1", *CARTPOLE[2:])
    assert state_of("train")["starts"][0]["plugins"] == {"my_poles.py": sha256("my_poles.py")}
