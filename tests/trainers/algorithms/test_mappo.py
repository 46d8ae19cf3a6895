"""Several agents in one env."""

import numpy as np
import pytest

from mlagents_wrapper.workers.env_group import gymnasium_spec
from mlagents_wrapper.workers.env_pool import EnvPool
from mlagents_wrapper.workers.processes import InlineWorker
from tests.helpers.command_line import refusal_of, result_of
from tests.helpers.learning import PPO, learn
from trainers import PPOTrainer

GIFTS = "tests.helpers.team_toys:parallel_env"


def test_a_step_has_a_row_for_each_agent_that_plays_or_has_just_ended():
    env = gymnasium_spec(GIFTS).make(7)
    infos = [env.reset(0)]
    for _ in range(3):
        infos.append(env.step(infos[-1].vector_observations.argmax(axis=1)[:, None]))
    assert infos[0].agents == [(7, "a"), (7, "b"), (7, "c")] and infos[3].agents == [(7, "b"), (7, "c")]
    assert [info.episode_start.sum() for info in infos] == [3, 0, 0, 0]
    assert (infos[2].local_done.tolist(), infos[2].max_reached.any()) == ([True, False, False], False)
    assert infos[3].local_done.all() and infos[3].max_reached.all()
    assert all((info.rewards % 10 == 1).all() for info in infos[1:])
    assert env.episode.score == pytest.approx(sum(info.rewards.sum() for info in infos) / 3)
    assert infos[3].states.tolist() == [[0, 0, *infos[3].vector_observations.ravel()]] * 2


def test_the_envs_own_state_is_preferred():
    env = gymnasium_spec("tests.helpers.team_toys:stated_parallel_env").make()
    env.reset(0)
    assert (
        env.brain_parameters.state_size == 1 and env.step(np.zeros((3, 1), int)).states.tolist() == [[1]] * 3
    )


def test_only_a_centralised_critic_foresees_what_another_agent_sees():
    losses, recipe = {}, gymnasium_spec(GIFTS)
    for kind in ("ppo", "mappo"):
        parameters = PPO | {
            "trainer": kind,
            "critic_learning_rate": 0.03,
            "normalize": True,
            "max_steps": 8000,
        }
        parameters |= {"reward_signals": {"extrinsic": {"gamma": 0}}}
        trainer = PPOTrainer(recipe.make().brain_parameters, 10, parameters)
        with EnvPool(recipe, 8, 1, start_worker=InlineWorker) as pool:
            learn(pool, trainer, 8000)
        losses[kind] = np.mean(trainer.stats["Losses/Value Loss"][-20:])
    assert losses["ppo"] > 20 and losses["mappo"] < 0.7 * losses["ppo"]  # a gift's variance is 25


def test_the_command_trains_on_workers_and_the_model_acts_without_the_state(capfd, tmp_path):
    changes = "trainer=mappo", "max_steps=8000", "buffer_size=512", "num_workers=2", "num_epoch=4"
    flags = "--train-dir", tmp_path, *(f"--set={change}" for change in changes)
    result = result_of(capfd, "run", "--env", GIFTS, *flags, "--set", "reward_signals.extrinsic.gamma=0")
    named_right = [round(3 * episode["score"]) % 10 for episode in result["episodes"]]
    assert np.mean(named_right) > 6 and result["env_steps"] < 3200  # of 8; chance gets 4
    assert "needs a PettingZoo env" in refusal_of(capfd, "train", "--env", "CartPole-v1", *flags)
    assert "c has Discrete(3)" in refusal_of(
        capfd, "train", "--env", "tests.helpers.team_toys:unequal_parallel_env", *flags
    )
    assert "makes a PettingZoo env" in refusal_of(capfd, "train", "--env", "nowhere:parallel_env", *flags)
