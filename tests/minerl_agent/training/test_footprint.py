"""A command that cannot fit is refused before it starts, and one that can is not."""

import resource
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from minerl_agent.configuration.backends import Setup
from minerl_agent.configuration.flags import Flags
from minerl_agent.configuration.precedence import load_settings
from minerl_agent.resources.pools import describe_env
from minerl_agent.training.budget import make_plan
from minerl_agent.training.preflight.footprint import require_room_to_train
from mlagents_wrapper.support import memory
from mlagents_wrapper.support.errors import UserError
from tests.helpers.command_line import refusal_of
from trainers.networks import sizes

RELEASED = Path(__file__).parents[2] / "released/0.1.0"
LONG = "max_steps=1e9 budget.max_ticks=1e12"


@pytest.fixture(autouse=True)
def machine(project, monkeypatch):
    """4 GB in a cgroup above ours, 20 GB of disk, an empty cache, and no GPU."""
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
    monkeypatch.setattr(shutil, "disk_usage", lambda _: disk)
    monkeypatch.setattr(shutil, "which", lambda _: None)
    monkeypatch.setenv("MINERL_AGENT_CACHE", str(project / "cache"))
    disk = SimpleNamespace(free=20 * 10**9)
    return disk


def planned(changes="", config="quick", backend="sim", data_root=None):
    setup = Setup(load_settings(Flags(config, tuple(changes.split())), "quick"), backend, data_root)
    brain, limit = describe_env(setup, setup.settings.wrapper)
    return setup, brain, make_plan(setup.settings, backend != "none", limit)


def check(*arguments, **options):
    require_room_to_train(*planned(*arguments, **options))


@pytest.mark.parametrize(
    ("changes", "setting"),
    [
        ("hidden_units=1e6", r"hidden_units \(1,000,000\)"),
        ("hidden_units=" + "9" * 400, "hidden_units"),
        ("num_layers=1e6", r"num_layers \(1,000,000\)"),
        ("num_layers=1e6 hidden_units=1", "num_layers"),
        ("use_recurrent=true memory_size=1e6", "memory_size"),
        ("use_recurrent=true sequence_length=1e8", "sequence_length"),
        ("reward_signals.curiosity.encoding_size=1e6", "reward_signals.curiosity.encoding_size"),
        ("num_envs=1e9", "num_envs"),
        ("num_envs=1e9 trainer=offline_bc", "num_envs"),
        ("num_envs=200 num_workers=200", "num_workers"),
        (f"{LONG} buffer_size=3.4e6", "buffer_size"),
        (f"{LONG} buffer_size=2e5 batch_size=2e5", "batch_size"),
        ("cloning.batch_size=1e9 demonstrations.max_total_steps=1e6", "cloning.batch_size"),
        (f"{LONG} trainer=online_bc replay_capacity=1e7", "replay_capacity"),
    ],
)
def test_the_setting_to_lower_is_named(changes, setting):
    with pytest.raises(UserError, match=f"needs at least .* Lower .*{setting}"):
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
        ("demonstrations.max_total_steps=1e9 budget.timeout_minutes=5", "sim"),
    ],
)
def test_a_large_setting_that_is_never_reached_is_no_obstacle(changes, backend):
    check(changes, backend=backend)


def test_cgroup_version_1_and_swap_count(project):
    (project / "proc/self/cgroup").write_text("4:memory:/job\n1:cpu:/\n")
    (project / "cgroup/memory").mkdir()
    (project / "cgroup/memory/memory.limit_in_bytes").write_text("100000000\n")
    with pytest.raises(UserError, match=r"cgroup allows 0\.1 GB"):
        check()
    (project / "proc/meminfo").write_text("SwapTotal:  2000000 kB\n")
    check()


def test_an_address_limit_holds_for_each_process(monkeypatch):
    limits = {resource.RLIMIT_AS: (10**9, 10**9)}
    monkeypatch.setattr(resource, "getrlimit", lambda kind: limits.get(kind, (resource.RLIM_INFINITY,) * 2))
    check("cloning=none num_envs=100 num_workers=2")
    for changes, part in [("cloning=none num_envs=100 num_workers=1", "envs")]:
        with pytest.raises(UserError, match=f"`ulimit -v` allows 1 GB. The largest part is the {part}"):
            check(changes)


def test_checkpoints_need_disk(machine, caplog):
    machine.free = 10**8
    check("cloning=none keep_checkpoints=100")
    assert "Lower keep_checkpoints (100)" in caplog.text
    with pytest.raises(UserError, match=r"of disk.* the checkpoints"):
        check("cloning=none hidden_units=2000")


@pytest.mark.parametrize("encoder", ["simple", "nature_cnn", "fine_cnn", "resnet"])
def test_the_count_of_weights_is_a_close_lower_bound(encoder):
    from trainers.networks.policy_network import PolicyNetwork

    setup, brain, _ = planned(f"vis_encode_type={encoder} use_recurrent=true hidden_units=384")
    network = setup.settings.network
    weights = PolicyNetwork(brain, network, np.random.default_rng(0), "float32").named_weights
    counted = sizes.encoder_weights(brain, network, network.hidden_units, 2) + sizes.lstm_weights(network)
    assert 0.75 < counted / sum(np.prod(weight.shape) for weight in weights.values()) <= 1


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
