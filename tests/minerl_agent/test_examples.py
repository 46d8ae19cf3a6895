"""The scripts in examples/, each run as a user would, but with few steps."""

import json
import runpy
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest

from mlagents_wrapper.tasks import BUTTONS
from tests.helpers.command_line import refusal_of, result_of
from tests.helpers.streams import busy_episode, idle_episode, numbered_frame, write_stream
from trainers.runtime.model_file import read_stored

pytestmark = pytest.mark.usefixtures("own_extensions")
EXAMPLES = Path(__file__).parents[2] / "examples"
TINY_MINERL = "--config", "tiny.yaml", "--backend", "sim", "--data-root", "data", "--episodes", "1"


@pytest.fixture
def example(project, monkeypatch, capfd):
    write_stream(project / "data", episode=busy_episode(400))
    monkeypatch.setattr(sys, "path", list(sys.path))

    def run(name, *flags):
        monkeypatch.setattr(sys, "argv", [name, "--json", *flags])
        with pytest.raises(SystemExit) as ended:
            runpy.run_path(str(EXAMPLES / name), run_name="__main__")
        out, err = capfd.readouterr()
        assert ended.value.code == 0, err
        return json.loads(out), err

    return run


def tags(stage):
    return {
        tag
        for line in Path("train/run", stage, "metrics.jsonl").read_text().splitlines()
        for tag in json.loads(line)
    }


def test_every_example_is_tested_here():
    """But for "stable_baselines.py", which is tested beside its wrapper."""
    assert all(f'"{path.name}"' in Path(__file__).read_text() for path in EXAMPLES.glob("*.py"))


def test_the_encoder_and_its_model_that_needs_the_plugin(example, capfd, own_extensions, monkeypatch):
    result, _ = example("encoder.py", *TINY_MINERL)
    assert any("/user/" in name for name in read_stored(Path("train/model.npz")).arrays)
    own_extensions()
    assert "needs the encoder 'small_cnn', from encoder.py" in refusal_of(capfd, "test", *TINY_MINERL)
    assert result_of(capfd, "report")["report"]
    again = result_of(capfd, "test", *TINY_MINERL, "--plugin", EXAMPLES / "encoder.py")
    del sys.modules["encoder"]
    assert again["episodes"] == result["episodes"]


def test_the_auxiliary_loss(example):
    example("auxiliary_loss.py", *TINY_MINERL, "--set", "validation.episodes=1", "--set", "stall_ticks=200")
    assert "auxiliary/reward_prediction/0" in read_stored(Path("train/model.npz")).arrays
    assert "Losses/Auxiliary reward_prediction" in tags("bc") & tags("ppo")


def test_the_callback_stops_a_solved_run_which_counts_as_complete(example):
    result, err = example("callback.py", "--set", "validation.rounds=2")
    assert result["env_steps"] < 50_000 and result["mean_score"] > 100
    assert "a second" in err and err.count("validated at") == 1 and "A callback stopped" in err
    assert read_stored(Path("train/model.npz")).header["about"]["complete"]


def test_the_reward_signal(example):
    example("reward_signal.py", "--set", "max_steps=2100", "--set", "reward_signals.novelty.cell_size=0.5")
    assert {"Policy/Novelty Reward", "Policy/Extrinsic Reward"} <= tags("ppo")


def test_the_trainer_learns_resumes_and_is_reported_without_its_code(example, capfd, own_extensions):
    flags = "--set", "learning_rate_schedule=constant", "--set", "trainer_options.discount=0.95"
    example("reinforce.py", *flags, "--set", "max_steps=5000")
    result, _ = example("reinforce.py", *flags, "--set", "max_steps=40000", "--resume")
    assert result["mean_score"] > 60 and 40_000 <= result["env_steps"] < 41_000  # random play scores 22
    assert "Policy/Gradient Norm" in tags("reinforce")
    own_extensions()
    assert "Score during reinforce" in Path(result_of(capfd, "report")["report"]).read_text()


def test_advantage_weighted_cloning_outdoes_its_random_demonstrator_and_resumes(example, capfd):
    task = "--env", "CartPole-v1", "--set", "num_workers=0"
    result_of(capfd, "record", *task, "--player", "random", "--episodes", 20, "--output", "random.pkl")
    flags = *task, "--set=demo_path=random.pkl", "--set=learning_rate_schedule=constant"
    flags += "--set=learning_rate=0.003", "--set=num_epoch=2"
    example("advantage_weighted.py", *flags, "--set=max_steps=2100")
    result, _ = example("advantage_weighted.py", *flags, "--set=max_steps=12000", "--resume")
    assert result["mean_score"] > 60  # random play scores 22
    assert "heads/value/0" in read_stored(Path("train/model.npz")).arrays


def test_advantage_weighted_cloning_reads_the_runs_own_streams(example):
    example("advantage_weighted.py", *TINY_MINERL, "--set=num_workers=0", "--set=mirror=true")
    assert "Losses/Value Loss" in tags("advantage_weighted")


@pytest.mark.parametrize(
    ("name", "library"), [("pytorch_cloning.py", "torch"), ("tf_data_cloning.py", "tensorflow")]
)
def test_another_librarys_loop_learns_from_the_streams(project, name, library):
    if not find_spec(library):
        pytest.skip(f"needs {library}")
    episode = idle_episode(1000)
    attacks = np.random.default_rng(0).random(1001) < 0.5
    episode.actions.buttons[:, BUTTONS.index("attack")] = attacks[:-1]
    frames = [numbered_frame(0xFF00 if attack else 0x00FF) for attack in attacks]
    write_stream(project / "data", episode=episode, frames=frames)
    command = [sys.executable, EXAMPLES / name, "data", "30"]
    out = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
    assert float(out.split()[-1]) < 0.3  # a frame that is one tick off gives ln 2


def test_the_action_set(example, capfd, monkeypatch):
    monkeypatch.setenv("MINERL_DATA_ROOT", "data")
    runpy.run_path(str(EXAMPLES / "action_set.py"), run_name="__main__")
    assert capfd.readouterr().out


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("absent.py", "no file"),
        ("absent", "no module"),
        ("json.py", "another module"),
        ("my-file.py", "named as"),
    ],
)
def test_a_bad_plugin_is_named(example, capfd, name, message):
    for each in ("json.py", "my-file.py"):
        Path(each).write_text("raise SystemExit(7)")
    assert message in refusal_of(capfd, "report", "--plugin", name)
