"""Trains and scores through the real env workers and loop."""

from itertools import count

import numpy as np

from mlagents_wrapper import MineRLToMLAgentWrapper
from mlagents_wrapper.encoding.ticks import Episode, actions_from_dicts, read_inventory
from mlagents_wrapper.settings import WrapperSettings
from mlagents_wrapper.tasks import DEFAULT_ENV
from mlagents_wrapper.workers.env_group import EnvSpec, gymnasium_spec
from mlagents_wrapper.workers.env_pool import EnvPool
from mlagents_wrapper.workers.processes import InlineWorker
from tests.helpers import gym_toys, toys
from tests.helpers.streams import DIAMOND, write_stream
from trainers import BCTrainer, PPOTrainer, make_demo_buffer
from trainers.loop import play

BRAIN = MineRLToMLAgentWrapper.get_brain_params(DEFAULT_ENV)
SMALL = {"hidden_units": 32, "num_layers": 1, "batch_size": 64, "learning_rate": 2e-3}
PPO = SMALL | {
    "buffer_size": 256,
    "max_steps": 5000,
    "beta": 0,
    "reward_signals": {"extrinsic": {"gamma": 0.1}},
}


def toy_pool(name):
    return EnvPool(EnvSpec(f"tests.helpers.toys:{name}", DEFAULT_ENV, WrapperSettings()), envs=16, workers=1)


def mean_score(pool, policy, episodes=48):
    pool.start(iter(range(10**6, 10**6 + episodes)))
    return np.mean([episode.score for turn in play(pool, policy) for episode in turn.finished.values()])


def learn(pool, trainer, steps):
    pool.start(count())
    for _ in play(pool, trainer.policy, trainer):
        if trainer.step >= steps:
            break


def record_expert(root, name, episodes=12):
    env = getattr(toys, name)()
    for seed in range(episodes):
        seen, actions = [env.reset(seed=seed)[0]], []
        for _ in range(env.STEPS):
            actions.append(env.expert_action())
            seen.append(env.step(actions[-1])[0])
        inventory = np.array([read_inventory(ob, DIAMOND) for ob in seen])
        episode = Episode(actions_from_dicts(actions), np.ones(env.STEPS), inventory, np.zeros(len(seen)))
        write_stream(root, f"v3_expert-{seed}", episode, frames=[ob["pov"] for ob in seen])


def cloned(root, steps=250, load=False, **changes):
    parameters = SMALL | {
        "demo_path": root, "demonstrations": {"require_success": False}, "max_steps": steps,
        "batches_per_epoch": steps, "learning_rate": 5e-3,
    }  # fmt: skip
    trainer = BCTrainer(BRAIN, parameters | changes, True, load, 0, "toy")
    trainer.update_policy()
    return trainer


def gym_spec(name):
    return gymnasium_spec(f"tests.helpers.gym_toys:{name}-v0")


def gym_pool(name, envs=16):
    return EnvPool(gym_spec(name), envs, workers=1, patience=1, start_worker=InlineWorker)


def expert_buffer(name, episodes=100, sequence_length=1):
    brain, infos = expert_steps(name, episodes)
    return make_demo_buffer(infos, brain, sequence_length)


def expert_steps(name, episodes):
    env, infos = gym_spec(name).make(), []
    for seed in range(episodes):
        infos.append(env.reset(seed))
        while not infos[-1].local_done[0]:
            infos.append(env.step(np.array(gym_toys.EXPERTS[name](env.env.unwrapped))))
    return env.brain_parameters, infos


def saved_expert(name, folder):
    """A model that has cloned the toy's expert."""
    parameters = SMALL | {
        "max_steps": 400,
        "batches_per_epoch": 400,
        "learning_rate": 1e-2,
        "model_path": folder,
    }
    trainer = BCTrainer(
        gym_spec(name).make().brain_parameters, parameters, demonstrations=expert_buffer(name)
    )
    trainer.update_policy()
    trainer.save_model()
    return folder


def trained_on(name, parameters, load=False, seed=0, demonstrations=None):
    """PPO on a Gymnasium toy, for `max_steps`."""
    brain = gym_spec(name).make().brain_parameters
    trainer = PPOTrainer(brain, 10, PPO | parameters, True, load, seed, demonstrations=demonstrations)
    with gym_pool(name) as pool:
        learn(pool, trainer, trainer.settings.optimization.max_steps)
    return trainer


def score_on(name, policy):
    with gym_pool(name) as pool:
        return mean_score(pool, policy, 200)


def weights(trainer):
    return np.concatenate(
        [weight.numpy().ravel() for weight in trainer.policy.network.named_weights.values()]
    )
