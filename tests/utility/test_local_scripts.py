"""The local scripts around a stand-in run.py, and the score that they read."""

import json
import signal
import socket
import subprocess
import sys

import pytest

DIAMOND = "MineRLObtainDiamond-v0"
RUN_PY = """
import os, pathlib, signal, sys, time, Pyro4

if os.environ["EVALUATION_STAGE"] == "manager":
    if os.path.exists("no game"):
        sys.exit("Error: Minecraft is not built.")
    manager = Pyro4.expose(type("Manager", (), {"ping": lambda _: 0}))
    Pyro4.Daemon.serveSimple({manager: "minerl.instance_manager"})

def save(*_):
    time.sleep(0.2)
    Pyro4.Proxy("PYRONAME:minerl.instance_manager")._pyroBind()
    print("saved")
    sys.exit(3)

signal.signal(signal.SIGTERM, save)
print(os.environ["PYRO_NS_PORT"], os.environ["MINERL_INSTANCE_MANAGER_REMOTE"], flush=True)
time.sleep(30)
"""


@pytest.fixture
def training(checkout, monkeypatch):
    (checkout / "run.py").write_text(RUN_PY)
    monkeypatch.setenv("PYTHON", sys.executable)
    return [checkout / "utility/train_locally.sh"]


def test_a_stop_lets_training_save_before_the_services_end(training):
    with subprocess.Popen(training, stdout=subprocess.PIPE, text=True) as script:
        port, remote = script.stdout.readline().split()
        script.send_signal(signal.SIGTERM)
        assert script.stdout.read() == "saved\n"
    assert (script.returncode, remote) == (3, "1")
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(("127.0.0.1", int(port)))


def test_a_manager_that_cannot_start_is_reported_at_once(training, checkout):
    (checkout / "no game").touch()
    result = subprocess.run(training, capture_output=True, text=True, timeout=30)
    assert (result.returncode, result.stdout) == (1, "")
    assert "Minecraft is not built" in result.stderr


def score(checkout, stage, *instances, env=DIAMOND):
    for number, episodes in enumerate(instances, 1):
        folder = checkout / f"performance/mc_{number}"
        folder.mkdir(parents=True)
        (folder / "status.json").write_text(json.dumps({"totalNumberSteps": sum(map(len, episodes))}))
        for index, rewards in enumerate(episodes):
            (folder / f"{index:06}-{env}.json").write_text(
                json.dumps({"environment": env, "rewards": rewards})
            )
    command = [sys.executable, "utility/score.py", stage]
    result = subprocess.run(command, cwd=checkout, capture_output=True, text=True)
    return result.returncode, result.stdout + result.stderr


def test_the_score_is_the_mean_of_the_episodes_sums(checkout):
    status, text = score(checkout, "testing", [[1, 2, 0], [0], [4]])
    assert status == 0 and "5 ticks" in text and "Score: 2.33." in text


@pytest.mark.parametrize(
    ("stage", "instances", "env", "fault"),
    [
        ("testing", [], DIAMOND, "No instance"),
        ("testing", [[[1]], []], DIAMOND, "limit of 1 instance"),
        ("testing", [[[1]]], "MineRLTreechop-v0", "MineRLTreechop-v0 was played"),
        ("training", [[[0, 0]], [[0, 0]]], DIAMOND, "limit of 3 ticks"),
        ("training", [[[0, 0]], [[0]]], "MineRLTreechop-v0", None),
    ],
)
def test_what_the_evaluator_would_reject_fails(checkout, monkeypatch, stage, instances, env, fault):
    monkeypatch.setenv("MINERL_TRAINING_MAX_STEPS", "3")
    status, text = score(checkout, stage, *instances, env=env)
    assert status == bool(fault)
    assert fault in text if fault else "Error" not in text
