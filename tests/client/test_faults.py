"""Training through the real minerl package, while its games, its workers and itself are killed."""

import random
import signal
import sys
import time
from pathlib import Path

import psutil
import pytest

from minerl_agent.configuration.flags import Flags
from minerl_agent.training.pipeline import train_model
from tests.helpers.minerls import python_with_minerl
from tests.helpers.servers import running, serving, wait_until, wait_until_ended
from tests.helpers.streams import busy_episode, write_stream
from trainers import Policy
from trainers.runtime.model_file import read_stored

MODEL = Path("train/model.npz")


@pytest.fixture(autouse=True)
def recordings(project):
    python_with_minerl("0.4.4", "")
    write_stream(project / "data", episode=busy_episode(300))


def workers_of(process):
    return [child for child in process.children() if "processes" in " ".join(child.cmdline())]


def test_training_outlasts_a_hung_game_a_killed_worker_and_a_killed_game(project, monkeypatch, caplog):
    with serving(project / "a") as steady, serving(project / "b") as troubled:
        monkeypatch.setenv("MINERL_AGENT_PORTS", f"{steady.port},{troubled.port}")

        def players(server):
            return [
                worker
                for worker in workers_of(psutil.Process())
                if any(link.raddr and link.raddr.port == server.port for link in worker.net_connections())
            ]

        def until_playing_again():
            """The server writes its count every 1,000 ticks."""
            before = troubled.ticks
            while troubled.ticks < before + 1000:
                yield

        def until_logged(text):
            caplog.clear()
            while text not in caplog.text:
                yield

        def faults():
            yield from until_playing_again()
            troubled.process.send_signal(signal.SIGSTOP)
            yield from until_logged("is being reconnected")
            troubled.process.send_signal(signal.SIGCONT)
            yield from until_playing_again()
            players(troubled)[0].kill()
            yield from until_logged("is being relaunched")
            yield from until_playing_again()
            troubled.process.kill()
            yield from until_logged("Going on without")
            before = steady.ticks
            while steady.ticks < before + 1000:
                yield

        script, finished = faults(), object()

        def follow_the_script(_run, stage, *_):
            if stage == "ppo" and next(script, finished) is finished:
                signal.raise_signal(signal.SIGTERM)

        monkeypatch.setattr("minerl_agent.training.run.Run.after_step", follow_the_script)
        changes = (
            "max_steps=1000000", "buffer_size=256", "batch_size=256", "budget.timeout_minutes=4",
            "recovery.step_timeout_seconds=2", "recovery.max_relaunches=1",
        )  # fmt: skip
        with pytest.raises(SystemExit, match=str(128 + signal.SIGTERM)):
            train_model(Flags("tiny.yaml", changes))
    assert Policy.load(MODEL).about["step"] > 1000


def saved_at():
    return MODEL.exists() and MODEL.stat().st_mtime_ns


@pytest.mark.kills
def test_twenty_kills_end_in_a_model_and_within_the_budget(project, monkeypatch):
    budget, dice = 60_000, random.Random(0)
    command = [sys.executable, "-m", "minerl_agent", "train", "--config", "tiny.yaml", "--resume"]
    for change in (
        "num_envs=1", "max_steps=1000000", "buffer_size=64", "batch_size=64", "cloning.max_steps=2000",
        "checkpoint_seconds=0.1", f"budget.max_ticks={budget}",
    ):  # fmt: skip
        command += ["--set", change]
    with serving(project / "mc") as server:
        monkeypatch.setenv("MINERL_AGENT_PORTS", str(server.port))
        for kill in range(20):
            with running(command) as training:
                # Whatever the machine's speed, a third each land in start-up, after a save, and in PPO.
                saved, ticks = saved_at(), server.ticks
                if kill % 3 == 1:
                    wait_until(lambda saved=saved: saved_at() != saved, 120)
                elif kill % 3 == 2:
                    wait_until(lambda ticks=ticks: server.ticks > ticks + 100, 120)
                time.sleep(dice.uniform(0, 2 if kill % 3 else 5))
                assert training.poll() is None, "the run ended before its kill"
                workers = workers_of(psutil.Process(training.pid))
            wait_until_ended(worker.pid for worker in workers)
            step = read_stored(MODEL).header["about"]["step"] if MODEL.exists() else None
            print(f"Killed with {server.ticks} ticks played, and the model at step {step}.")
        killed_at = server.ticks
        with running(command) as training:
            assert training.wait(600) == 0
        ticks = server.stop()
    print(f"The server counted {ticks} ticks of {budget}.")
    assert killed_at > 600 and 0.9 * budget < ticks <= budget
    assert Policy.load(MODEL).about["complete"]
