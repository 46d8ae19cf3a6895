"""Envs that play on while PPO updates, and the quicker ways to act."""

import threading
from itertools import count

import numpy as np
import pytest

from mlagents_wrapper.workers.env_pool import EnvPool
from mlagents_wrapper.workers.processes import InlineWorker
from tests.helpers.learning import PPO, gym_spec, score_on, trained_on, weights
from trainers import Policy, PPOTrainer
from trainers.loop import play
from trainers.settings import NetworkSettings

ASYNC = {"async_updates": True, "learning_rate": 5e-3}


def test_it_learns():
    assert score_on("Aim", trained_on("Aim", ASYNC | {"max_steps": 10_000}).policy) > -1


def test_a_seeded_run_repeats():
    first, second = (trained_on("Aim", ASYNC | {"max_steps": 1500}) for _ in range(2))
    assert np.array_equal(weights(first), weights(second))


def test_envs_play_during_an_update_and_no_step_is_lost():
    class Held(PPOTrainer):
        def learn(self):
            assert release.wait(60)
            learned.append(self.rollout.steps)
            super().learn()

    release, learned, spec = threading.Event(), [], gym_spec("Aim")
    trainer = Held(spec.make().brain_parameters, 1, PPO | ASYNC | {"buffer_size": 64})
    with EnvPool(spec, 8, 4, start_worker=InlineWorker) as pool:
        pool.start(count())
        for _ in play(pool, trainer.policy, trainer, stop=lambda: trainer.step > 200):
            if trainer.step > 110 and not release.is_set():
                assert not learned
                release.set()
    assert len(learned) == 3 and sum(learned) + trainer.rollout.steps == trainer.step


def test_a_failed_update_stops_the_loop(monkeypatch):
    monkeypatch.setattr(PPOTrainer, "learn", lambda _: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        trained_on("Aim", ASYNC | {"max_steps": 1000})


def test_a_lone_agent_acts_the_same_once_xla_takes_over(monkeypatch):
    env = gym_spec("Panel").make()
    settings = NetworkSettings(chain_branches=True, use_recurrent=True, memory_size=8, hidden_units=8)
    policy, step, decided = Policy(env.brain_parameters, settings, precision="float32"), env.reset(0), []
    for threshold in (1000, 0):
        monkeypatch.setattr("trainers.policy._ACTIONS_WORTH_XLA", threshold)
        decided.append(policy.get_action(step, np.random.default_rng(0)))
    assert np.array_equal(decided[0].action, decided[1].action)
    np.testing.assert_allclose(decided[0].memory, decided[1].memory, atol=1e-5)
