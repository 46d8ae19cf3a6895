"""PPO must improve a clone whose mistake is paid for 300 decisions later, as too little wood is."""

import numpy as np
import pytest

from minerl_agent.configuration.flags import Flags
from minerl_agent.configuration.precedence import load_settings
from tests.helpers.learning import SMALL, gym_pool, gym_spec, learn
from trainers import BCTrainer, PPOTrainer, make_demo_buffer

ENVS = 5
PRESET = load_settings(Flags("diamond"), "diamond").ppo
WHOLE_EPISODES = {
    key: getattr(PRESET, key) for key in ("time_horizon", "lambd", "critic_lambd", "async_updates")
}
SHORT_SIGHTED = {"time_horizon": 128, "lambd": 0.9, "async_updates": True}


def chance_of_the_right_tool(policy):
    return policy.action_probabilities(gym_spec("Errand").make().reset(0))["action0"][0, 1]


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    """Of a player who picks the right tool in every other episode."""
    env = gym_spec("Errand").make()
    infos = []
    for tool in (0, 1):
        infos += env.reset(0), env.step(np.array([tool]))
    folder = tmp_path_factory.mktemp("clone")
    parameters = SMALL | {"max_steps": 50, "batches_per_epoch": 50, "held_out_share": 0, "model_path": folder}
    shown = make_demo_buffer(infos, env.brain_parameters, 1)
    trainer = BCTrainer(env.brain_parameters, parameters, demonstrations=shown)
    trainer.update_policy()
    trainer.save_model()
    assert chance_of_the_right_tool(trainer.policy) == pytest.approx(0.5, abs=0.05)
    return folder


def improved(clone, critic, seed=0):
    parameters = SMALL | critic
    parameters |= {"init_path": clone, "max_steps": 36_000, "buffer_size": 4500, "batch_size": 256, "beta": 0}
    parameters |= {"learning_rate_schedule": "constant", "learning_rate": 0.01, "critic_learning_rate": 0.002}
    parameters |= {"reward_signals": {"extrinsic": {"gamma": 0.999}}, "critic_warmup_steps": 4600}
    trainer = PPOTrainer(gym_spec("Errand").make().brain_parameters, 1, parameters, seed=seed)
    with gym_pool("Errand", ENVS) as pool:
        learn(pool, trainer, parameters["max_steps"])
    return chance_of_the_right_tool(trainer.policy)


def test_the_presets_critic_carries_the_reward_back_to_the_choice(clone):
    assert improved(clone, WHOLE_EPISODES) > 0.8


def test_a_critic_of_short_trajectories_does_not(clone):
    assert improved(clone, SHORT_SIGHTED) < 0.75
