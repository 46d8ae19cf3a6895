"""The real minerl package plays the embedded world."""

import socket
import sys

import numpy as np
import pytest

import minerl_sim
from minerl_sim.teacher import Teacher
from mlagents_wrapper.envs import minerl_adapter
from mlagents_wrapper.envs.ports import attached_ports, claimed_port
from mlagents_wrapper.support.errors import UserError
from mlagents_wrapper.tasks import DEFAULT_ENV, TASKS
from tests.client import plays
from tests.helpers.command_line import refusal_of, result_of
from tests.helpers.minerls import python_with_minerl
from tests.helpers.servers import episodes_in, serving, status_of
from tests.helpers.streams import busy_episode, write_stream
from trainers.runtime.model_file import read_stored

IRON_PICKAXE = "MineRLObtainIronPickaxe-v0"


@pytest.fixture(scope="module")
def won_episode():
    """The teacher's way to an iron pickaxe, which takes every kind of command."""
    env = minerl_sim.make(IRON_PICKAXE)
    for seed in range(20):
        env.reset(seed=seed)
        teacher, actions, done = Teacher(env, seed), [], False
        while not done and len(actions) < 3000 and (action := teacher.act()):
            actions.append(env.action_space.noop() | action | {"camera": np.float32(action["camera"])})
            _, reward, done, *_ = env.step_unseen(actions[-1])
        if reward == TASKS[IRON_PICKAXE].goal_reward:
            return seed, actions
    pytest.fail("The teacher won no world quickly.")


@pytest.mark.parametrize("version", ["0.4.4", "0.3.7", "0.2.9"])
def test_minerl_shows_what_the_world_does_and_reconnects(version, server, won_episode, project):
    environment = python_with_minerl(version, "")[1] | {"MINERL_AGENT_PORTS": str(server.port)}
    env_ids = TASKS if version == "0.4.4" else [DEFAULT_ENV, "MineRLTreechop-v0", "MineRLNavigateDense-v0"]
    jobs = [("replay", IRON_PICKAXE, *won_episode), *(("decisions", env_id, 8) for env_id in env_ids)]
    *results, failures = plays.through_minerl([*jobs, ("failures", DEFAULT_ENV)], environment)
    for result, (name, env_id, *arguments) in zip(results, jobs, strict=True):
        direct = getattr(plays, name)(minerl_sim.make(env_id), env_id, *arguments)
        np.testing.assert_equal(result, direct, f"{name} in {env_id}")
    assert sum(episodes_in(project / "performance")[0]["rewards"]) == 547
    plays.assert_recovered(*failures)


def test_train_and_test_through_minerl(project, capfd, monkeypatch):
    python_with_minerl("0.4.4", "")
    write_stream(project / "data", episode=busy_episode(300))
    with serving(project / "mc", "--episode-ticks", 50) as server:
        monkeypatch.setenv("MINERL_AGENT_PORTS", str(server.port))
        result = result_of(capfd, "run", "--config", "tiny.yaml", "--set", "num_envs=1")
        assert server.stop() == result["env_steps"] + 2 * 50
    assert result["env_steps"] > 100
    assert (result["backend"], result["served"]) == ("minerl", True)
    assert read_stored(project / "train/model.npz").header["about"]["served"]
    assert [episode["steps"] for episode in result["episodes"]] == [50, 50]
    assert status_of(server.folder)["currentEnvironment"] == DEFAULT_ENV


@pytest.mark.parametrize(
    ("version", "ports", "message"),
    [("1.0.2", "9", "0.4.4, 0.3.7 and 0.2.9"), ("0.3.7", "", "would run Gradle"), ("0.4.4", "", "not built")],
)
def test_an_unusable_minerl_is_refused_without_being_imported(
    project, capfd, monkeypatch, version, ports, message
):
    for name, text in {
        "minerl/__init__.py": "raise AssertionError('imported')",
        f"minerl-{version}.dist-info/METADATA": f"Name: minerl\nVersion: {version}\n",
    }.items():
        (project / "site" / name).parent.mkdir(parents=True)
        (project / "site" / name).write_text(text)
    monkeypatch.syspath_prepend(project / "site")
    monkeypatch.delitem(sys.modules, "minerl", raising=False)
    monkeypatch.setenv("MINERL_AGENT_PORTS", ports)
    assert message in refusal_of(capfd, "train", "--backend", "minerl")
    with pytest.raises(UserError, match=message):
        minerl_adapter.make(DEFAULT_ENV)
    with pytest.raises(UserError, match=message):
        minerl_adapter.run_instance_manager()


def test_each_env_claims_its_own_listening_port(server, monkeypatch):
    with socket.socket() as silent, socket.create_server(("127.0.0.1", 0)) as other:
        silent.bind(("127.0.0.1", 0))
        ports = [silent.getsockname()[1], server.port, other.getsockname()[1]]
        monkeypatch.setenv("MINERL_AGENT_PORTS", ", ".join(map(str, ports * 2)))
        assert attached_ports() == ports
        with claimed_port() as first, claimed_port() as second:
            assert [first, second] == ports[1:]
            with pytest.raises(UserError, match=f"{ports[0]} is not listening, {first} is in use"):
                claimed_port().__enter__()
        with claimed_port() as again:
            assert again == first


@pytest.mark.parametrize("text", ["localhost:9000", "0", "70000", "-1", "9000;9001"])
def test_bad_ports_are_refused(monkeypatch, text):
    monkeypatch.setenv("MINERL_AGENT_PORTS", text)
    with pytest.raises(UserError, match="expected port numbers"):
        attached_ports()
