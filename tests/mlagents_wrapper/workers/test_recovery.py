import subprocess
import sys
import time
from itertools import count
from pathlib import Path

import numpy as np
import pytest

from minerl_agent.resources.usage import InstanceLimit
from mlagents_wrapper.settings import Recovery, WrapperSettings
from mlagents_wrapper.tasks import DEFAULT_ENV
from mlagents_wrapper.workers.env_group import EnvSpec
from mlagents_wrapper.workers.env_pool import EnvPool, EnvsLost
from tests.helpers.servers import wait_until, wait_until_ended

ROOT = Path(__file__).parents[3]


@pytest.fixture
def faults(tmp_path, monkeypatch):
    monkeypatch.setenv("TOY_FAULTS", str(tmp_path))
    return tmp_path


def faulty_pool(envs=2, limit=None, **recovery):
    recipe = EnvSpec("tests.helpers.toys:FaultyEnv", DEFAULT_ENV, WrapperSettings())
    return EnvPool(recipe, envs, envs, Recovery(step_timeout_seconds=1, **recovery), InstanceLimit(limit))


def played_worlds(pool, episodes=6, stop_after=None):
    pool.start(iter(range(episodes)))
    finished = []
    while len(finished) != stop_after and (turn := pool.receive()):
        finished += turn.finished.values()
        pool.respond(turn, np.zeros((1, 12), int))
    assert {episode.steps for episode in finished} == {10}
    return sorted(episode.seed for episode in finished)


def logged(faults, word):
    return [line.split()[1:] for line in (faults / "log").read_text().splitlines() if line.startswith(word)]


def assert_all_ended(faults):
    wait_until_ended(int(pid) for pids in logged(faults, "launch") for pid in pids)


@pytest.mark.parametrize(
    ("fault", "launches"), [("error", 2), ("hang", 2), ("gone", 3), ("die", 3), ("freeze", 3)]
)
def test_an_env_is_reconnected_first_and_relaunched_if_it_must_be(faults, fault, launches):
    (faults / fault).touch()
    with faulty_pool() as pool:
        assert played_worlds(pool) == list(range(6))
        # A worker is relaunched only when there is a world for it, and the other env may have taken all.
        assert played_worlds(pool) == list(range(6))
        wait_until(lambda: len(logged(faults, "launch")) >= launches)
    assert not (faults / fault).exists()
    assert len(logged(faults, "launch")) == launches
    assert pool.usage.ticks == len(logged(faults, "tick")) == 124
    assert_all_ended(faults)


@pytest.mark.parametrize("limits", [{"limit": 2}, {"max_relaunches": 0}])
def test_when_no_more_may_be_started_the_survivors_go_on_until_there_are_none(faults, limits):
    with faulty_pool(**limits) as pool:
        (faults / "gone").touch()
        assert played_worlds(pool) == list(range(6))
        (faults / "die").touch()
        with pytest.raises(EnvsLost, match="died"):
            played_worlds(pool)
    assert len(logged(faults, "launch")) == 2


def test_a_slow_reset_stalls_neither_the_other_envs_nor_closing(faults):
    (faults / "slow reset").touch()
    start = time.monotonic()
    with faulty_pool() as pool:
        assert len(played_worlds(pool, stop_after=5)) == 5
    assert time.monotonic() - start < 30


def test_a_made_up_observation_is_never_learned_from(faults):
    (faults / "error").touch()
    from tests.helpers.learning import BRAIN, PPO, learn  # spares `play_for_ever` importing TensorFlow
    from trainers import PPOTrainer

    trainer = PPOTrainer(BRAIN, 10, PPO)
    with faulty_pool(envs=1) as pool:
        learn(pool, trainer, 13)
    rows, ends = trainer.training_buffer.update_buffer, trainer.rollout.ends
    assert max(rows["visual_obs0"][:].max(), ends["visual_obs0"][:].max()) < 255
    assert (ends["stop"][:].tolist(), ends["terminal"][:].tolist()) == ([3, 13], [False, True])
    assert trainer.stats["Environment/Episode Length"] == [10]


def test_neither_workers_nor_games_outlive_a_killed_parent(faults):
    (faults / "slow reset").touch()
    script = "import tests.mlagents_wrapper.workers.test_recovery as t; t.play_for_ever()"
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE, cwd=ROOT) as parent:
        parent.stdout.readline()
        while len(logged(faults, "launch")) < 2:
            time.sleep(0.1)
        parent.kill()
    assert_all_ended(faults)


def play_for_ever():
    pool = faulty_pool()
    pool.start(count())
    print(pool.receive().group, flush=True)
    time.sleep(60)
