"""A setting that is absurd for the machine is refused before anything starts, and no other is."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from minerl_agent.configuration.backends import Setup
from minerl_agent.configuration.flags import Flags
from minerl_agent.configuration.precedence import load_settings
from minerl_agent.resources.pools import describe_env
from minerl_agent.resources.room import require_room_to_train
from minerl_agent.training.budget import make_plan
from mlagents_wrapper.support import memory
from mlagents_wrapper.support.errors import UserError
from tests.helpers.command_line import refusal_of

RELEASED = Path(__file__).parents[1] / "released/3a202f8"
LONG = "max_steps=1e9 budget.max_ticks=1e12"


@pytest.fixture(autouse=True)
def machine(project, monkeypatch):
    """4 GB, in a cgroup above ours."""
    files = {
        "proc/self/cgroup": "0::/user/job\n",
        "cgroup/user/memory.max": "4000000000\n",
        "cgroup/user/job/memory.max": "max\n",
    }
    for name, text in files.items():
        (project / name).parent.mkdir(parents=True, exist_ok=True)
        (project / name).write_text(text)
    monkeypatch.setattr(memory, "_PROC", project / "proc")
    monkeypatch.setattr(memory, "_CGROUPS", project / "cgroup")


def check(changes="", config="quick", backend="sim"):
    setup = Setup(load_settings(Flags(config, tuple(changes.split())), "quick"), backend)
    brain, limit = describe_env(setup, setup.settings.wrapper)
    require_room_to_train(setup, brain, make_plan(setup.settings, backend != "none", limit).online_steps)


@pytest.mark.parametrize(
    ("changes", "setting"),
    [
        ("hidden_units=1e6", "hidden_units"),
        ("hidden_units=" + "9" * 400, "hidden_units"),
        ("num_layers=1e6", "num_layers"),
        ("num_layers=1e6 hidden_units=1", "num_layers"),
        ("use_recurrent=true memory_size=1e6", "memory_size"),
        ("use_recurrent=true sequence_length=1e8", "sequence_length"),
        ("reward_signals.curiosity.encoding_size=1e6", "reward_signals.curiosity.encoding_size"),
        ("num_envs=1e9", "num_envs"),
        ("num_envs=1e9 trainer=offline_bc", "num_envs"),
        ("num_envs=250 num_workers=250", "num_workers"),
        (f"{LONG} buffer_size=3.4e6", "buffer_size"),
        ("cloning.batch_size=1e9 demonstrations.max_total_steps=1e6", "cloning.batch_size"),
        (f"{LONG} trainer=online_bc replay_capacity=1e7", "replay_capacity"),
    ],
)
def test_the_setting_to_lower_is_named(changes, setting):
    with pytest.raises(UserError, match=f"needs more memory than .* Lower .*{setting}"):
        check(changes)


@pytest.mark.parametrize("preset", ["quick", "diamond", "treechop", "navigate"])
def test_the_presets_fit_a_small_machine(preset, caplog):
    check(config=preset)
    assert not caplog.messages


@pytest.mark.parametrize(
    ("changes", "backend"),
    [
        ("buffer_size=1e9 batch_size=1e9 max_steps=60000", "sim"),  # max_steps comes first
        ("memory_size=1e9 sequence_length=1e9 replay_capacity=1e9 num_workers=1e9 episodes=1e9", "sim"),
        ("num_envs=1000 ray_address=auto", "sim"),
        ("num_envs=1e9", "minerl"),
        (f"{LONG} num_envs=1e9 buffer_size=1e9", "none"),
    ],
)
def test_a_large_setting_that_is_never_reached_is_no_obstacle(changes, backend):
    check(changes, backend=backend)


def test_cgroup_version_1_and_swap_count(project):
    (project / "proc/self/cgroup").write_text("4:memory:/job\n1:cpu:/\n")
    (project / "cgroup/memory").mkdir()
    (project / "cgroup/memory/memory.limit_in_bytes").write_text("100000000\n")
    with pytest.raises(UserError, match=r"0\.1 GB that this container"):
        check()
    (project / "proc/meminfo").write_text("SwapTotal:  2000000 kB\n")
    check()


@pytest.mark.parametrize(
    ("arguments", "setting"),
    [
        ("test --episodes 1000000000", "episodes"),
        ("test --episodes 1000 --set num_envs=1000", "num_envs"),
        ("record --episodes 1000000000", "episodes"),
        ("record --episodes 1000 --set num_workers=1000", "num_workers"),
    ],
)
def test_testing_and_recording_are_checked_too(capfd, arguments, setting):
    shutil.copytree(RELEASED / "train", "train")
    assert f"Lower {setting}" in refusal_of(capfd, *arguments.split(), "--backend", "sim")


def test_training_is_refused_before_it_writes_or_loads_tensorflow():
    script = "import sys; sys.modules['tensorflow'] = None; from minerl_agent.cli import main; main()"
    arguments = ["train", "--env", "CartPole-v1", "--set", "hidden_units=1e7"]
    done = subprocess.run([sys.executable, "-c", script, *arguments], capture_output=True, text=True)
    assert done.returncode == 1 and "Lower hidden_units" in done.stderr
    assert not Path("train").exists()
