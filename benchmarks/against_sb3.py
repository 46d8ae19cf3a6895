"""Our PPO beside Stable-Baselines3's, with equal envs, networks and settings. Needs the `benchmarks` extra.

Each run has its own process, so that neither library's threads disturb the other's.
"""

import argparse
import statistics
import time
from itertools import count
from typing import Any

import numpy as np

from benchmarks.options import parse
from mlagents_wrapper.workers.env_group import gymnasium_spec
from mlagents_wrapper.workers.env_pool import EnvPool
from mlagents_wrapper.workers.processes import InlineWorker, Worker, close_all

FREE = "benchmarks.envs:Free-v0"
# The learning settings follow those that SB3's authors tuned for it, but are constant and have no gSDE.
_KEYS = ("steps", "envs", "buffer", "batch", "epochs", "rate", "gamma", "lambd")
_VALUES = {
    "CartPole-v1": (50_000, 8, 256, 256, 20, 1e-3, 0.98, 0.8),
    "Pendulum-v1": (100_000, 4, 4096, 64, 10, 1e-3, 0.9, 0.95),
    FREE: (12_288, 32, 4096, 256, 3, 2.5e-4, 0.99, 0.95),
}
TASKS: dict[str, Any] = {env: dict(zip(_KEYS, values, strict=True)) for env, values in _VALUES.items()}
TINY = {"steps": 16, "envs": 2, "buffer": 8, "batch": 8, "epochs": 1}
TEST_SEEDS = range(10**6, 10**6 + 20)


def ours(env_id: str, seed: int, tiny: bool, precision: str = "auto", async_updates: bool = False) -> float:
    """The mean test return or, on the free env, steps a second after the first update."""
    from trainers import PPOTrainer
    from trainers.loop import play

    task, recipe = TASKS[env_id] | (TINY if tiny else {}), gymnasium_spec(env_id)
    network = (
        {"hidden_units": 512, "num_layers": 1} if env_id == FREE else {"hidden_units": 64, "num_layers": 2}
    )
    settings = network | {
        "activation": "tanh", "async_updates": async_updates,
        "vis_encode_type": "nature_cnn", "precision": precision, "max_steps": task["steps"], "beta": 0,
        "buffer_size": task["buffer"], "time_horizon": task["buffer"] // task["envs"], "lambd": task["lambd"],
        "batch_size": task["batch"], "num_epoch": task["epochs"], "learning_rate": task["rate"],
        "learning_rate_schedule": "constant", "reward_signals": {"extrinsic": {"gamma": task["gamma"]}},
    }  # fmt: skip
    trainer = PPOTrainer(recipe.make().brain_parameters, 1, settings, seed=seed)
    with EnvPool(recipe, task["envs"], 1, patience=1, start_worker=InlineWorker) as pool:
        pool.start(count(1000 * seed))
        turns = play(pool, trainer.policy, trainer)
        next(_ for _ in turns if trainer.step >= task["buffer"])
        trainer.finish_update()  # so that the time holds as many updates as rollouts
        start, first = time.perf_counter(), trainer.step
        next(_ for _ in turns if trainer.step >= task["steps"])
        turns.close()
        if env_id == FREE:
            return (trainer.step - first) / (time.perf_counter() - start)
    return tested(env_id, lambda info: trainer.policy.get_action(info, deterministic=True).action)


def theirs(env_id: str, seed: int, tiny: bool) -> float:
    import gymnasium
    import torch
    from stable_baselines3 import PPO
    from stable_baselines3.common.env_util import make_vec_env

    task, layers = TASKS[env_id] | (TINY if tiny else {}), [512] if env_id == FREE else [64, 64]
    if env_id != FREE:
        torch.set_num_threads(1)  # quicker for so small a network
    model = PPO(
        "CnnPolicy" if env_id == FREE else "MlpPolicy",
        make_vec_env(lambda: gymnasium.make(env_id, disable_env_checker=True), task["envs"], 1000 * seed),
        learning_rate=task["rate"], n_steps=task["buffer"] // task["envs"], batch_size=task["batch"],
        n_epochs=task["epochs"], gamma=task["gamma"], gae_lambda=task["lambd"], seed=seed,
        policy_kwargs={"net_arch": {"pi": layers, "vf": layers}},
    )  # fmt: skip
    model.learn(task["buffer"])
    start, first = time.perf_counter(), model.num_timesteps
    model.learn(task["steps"] - first, reset_num_timesteps=False)
    if env_id == FREE:
        return (model.num_timesteps - first) / (time.perf_counter() - start)
    return tested(env_id, lambda info: model.predict(info.vector_observations, deterministic=True)[0])


def tested(env_id: str, act: Any) -> float:
    env, scores = gymnasium_spec(env_id).make(), []
    for seed in TEST_SEEDS:
        info = env.reset(seed)
        while not info.local_done[0]:
            info = env.step(act(info))
        scores.append(env.episode.score)
    return float(np.mean(scores))


def alone(function: str, env_id: str, seed: int, tiny: bool, *more: Any) -> float:
    arguments = env_id, seed, tiny, *more
    if tiny and function == "ours":
        return ours(*arguments)
    worker = Worker()
    try:
        worker.request(f"benchmarks.against_sb3:{function}", *arguments)
        return worker.result()
    finally:
        close_all([worker])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["learning", "speed"])
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--precisions", nargs="+", default=["auto"], choices=["auto", "float32", "bfloat16"])
    options = parse(parser, repeats=1)
    seeds = range(options.repeats)
    runs: dict[str, tuple[Any, ...]] = {"Stable-Baselines3": ("theirs",)}
    for precision in options.precisions:
        runs[f"ours, {precision}"] = "ours", precision
        runs[f"ours, {precision}, async_updates"] = "ours", precision, True
    if options.what == "learning":
        for env_id in ("CartPole-v1", "Pendulum-v1"):
            for who, (function, *more) in runs.items():
                scores = [round(alone(function, env_id, seed, options.tiny, *more), 1) for seed in seeds]
                print(f"{env_id}, {who}: mean {statistics.mean(scores):.1f} of {scores}", flush=True)
        return
    rates = np.median(
        [[alone(who, FREE, seed, options.tiny, *more) for who, *more in runs.values()] for seed in seeds],
        axis=0,
    )
    for name, rate in zip(runs, rates, strict=True):
        print(f"{name}: {rate:,.0f} steps/s, {rate / rates[0]:.2f}x")


if __name__ == "__main__":
    main()
