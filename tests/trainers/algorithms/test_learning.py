"""A cue task pays 10 at best, and 5 on average to a policy that cannot see the cue."""

import numpy as np
import pytest

from tests.helpers.learning import BRAIN, PPO, cloned, learn, mean_score, record_expert, toy_pool, weights
from trainers import PPOTrainer

TASKS = [("image", True), ("inventory", True), ("image_blanked", False), ("inventory_blanked", False)]


@pytest.mark.parametrize(("task", "solvable"), TASKS)
def test_bc_solves_a_task_only_when_it_sees_the_cue(tmp_path, task, solvable):
    record_expert(tmp_path, task)
    trainer = cloned(tmp_path)
    with toy_pool(task) as pool:
        score = mean_score(pool, trainer.policy)
    held_out = trainer.evaluate()
    assert (score > 9.5 and held_out.loss < 0.1) if solvable else (score < 6 and held_out.loss > 0.5)


@pytest.mark.parametrize(("task", "solvable"), TASKS)
def test_ppo_solves_a_task_only_when_it_sees_the_cue(task, solvable):
    trainer = PPOTrainer(BRAIN, 10, PPO, True, False, 0, "toy")
    with toy_pool(task) as pool:
        learn(pool, trainer, PPO["max_steps"])
        score = mean_score(pool, trainer.policy)
    assert score > 9 if solvable else score < 6


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    root = tmp_path_factory.mktemp("clone")
    record_expert(root, "image")
    cloned(root, steps=120, learning_rate=2e-3, model_path=root).save_model()
    return root


def test_ppo_starts_from_the_clone_leaves_it_alone_while_the_critic_warms_up_and_keeps_its_skill(clone):
    trainer = PPOTrainer(
        BRAIN, 10, PPO | {"model_path": clone, "critic_warmup_steps": 1000}, True, True, 0, "toy"
    )
    before = weights(trainer)
    with toy_pool("image") as pool:
        learn(pool, trainer, 1000)
        assert trainer.stats["Losses/Value Loss"][-1] < trainer.stats["Losses/Value Loss"][0] / 2
        assert (weights(trainer) == before).all()
        learn(pool, trainer, 2500)
        assert (weights(trainer) != before).any()
        assert mean_score(pool, trainer.policy) > 9.5


def test_a_warm_up_that_is_shorter_than_the_buffer_still_takes_the_first_update(clone):
    trainer = PPOTrainer(BRAIN, 10, PPO | {"init_path": clone, "critic_warmup_steps": 10, "buffer_size": 64})
    before = weights(trainer)
    with toy_pool("image") as pool:
        learn(pool, trainer, 100)
        assert trainer.updates == 1 and (weights(trainer) == before).all()
        learn(pool, trainer, 170)
        assert (weights(trainer) != before).any()


def test_the_kl_penalty_holds_the_policy_near_the_clone(tmp_path):
    record_expert(tmp_path, "image_blanked")
    cloned(tmp_path, steps=60, model_path=tmp_path).save_model()
    drift = {}
    for strength in (1e-6, 10):
        trainer = PPOTrainer(BRAIN, 10, PPO | {"init_path": tmp_path, "clone_kl_strength": strength})
        with toy_pool("image") as pool:
            learn(pool, trainer, 2000)
        drift[strength] = np.mean(trainer.stats["Losses/Clone KL"][-10:])
    assert drift[10] < drift[1e-6] / 5
