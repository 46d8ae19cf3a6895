"""Our PPO beside Stable-Baselines3's, with equal envs, networks and settings. Needs the `benchmarks` extra.

Each run has its own process, so that neither library's threads disturb the other's.
"""

import argparse
import statistics
import time
from itertools import count
from typing import Any, NamedTuple

import numpy as np

from benchmarks.options import parse
from mlagents_wrapper.workers.env_group import gymnasium_spec
from mlagents_wrapper.workers.env_pool import EnvPool
from mlagents_wrapper.workers.processes import InlineWorker, Worker, close_all

FREE = "benchmarks.envs:Free-v0"
TEST_SEEDS = range(10**6, 10**6 + 20)


class Task(NamedTuple):
    steps: int
    envs: int
    buffer: int
    batch: int
    epochs: int
    rate: float
    gamma: float
    lambd: float
    units: int = 64
    layers: int = 2


# The learning settings follow those that SB3's authors tuned for it, but are constant and have no gSDE.
TASKS = {
    "CartPole-v1": Task(50_000, envs=8, buffer=256, batch=256, epochs=20, rate=1e-3, gamma=0.98, lambd=0.8),
    "Pendulum-v1": Task(100_000, envs=4, buffer=4096, batch=64, epochs=10, rate=1e-3, gamma=0.9, lambd=0.95),
    FREE: Task(
        12_288,
        envs=32,
        buffer=4096,
        batch=256,
        epochs=3,
        rate=2.5e-4,
        gamma=0.99,
        lambd=0.95,
        units=512,
        layers=1,
    ),
}


def task_of(env_id: str, tiny: bool) -> Task:
    if tiny:
        return TASKS[env_id]._replace(steps=16, envs=2, buffer=8, batch=8, epochs=1)
    return TASKS[env_id]


def ours(env_id: str, seed: int, tiny: bool, precision: str = "auto", async_updates: bool = False) -> float:
    """The mean test return or, on the free env, steps a second after the first update."""
    from trainers import PPOTrainer
    from trainers.loop import play

    task = task_of(env_id, tiny)
    spec = gymnasium_spec(env_id)
    settings = {
        "hidden_units": task.units,
        "num_layers": task.layers,
        "activation": "tanh",
        "async_updates": async_updates,
        "vis_encode_type": "nature_cnn",
        "precision": precision,
        "max_steps": task.steps,
        "beta": 0,
        "buffer_size": task.buffer,
        "time_horizon": task.buffer // task.envs,
        "lambd": task.lambd,
        "batch_size": task.batch,
        "num_epoch": task.epochs,
        "learning_rate": task.rate,
        "learning_rate_schedule": "constant",
        "reward_signals": {"extrinsic": {"gamma": task.gamma}},
    }
    trainer = PPOTrainer(spec.make().brain_parameters, 1, settings, seed=seed)
    with EnvPool(spec, task.envs, 1, patience=1, start_worker=InlineWorker) as pool:
        pool.start(count(1000 * seed))
        turns = play(pool, trainer.policy, trainer)
        while trainer.step < task.buffer:
            next(turns)
        trainer.finish_update()  # so that the time holds as many updates as rollouts
        start = time.perf_counter()
        first = trainer.step
        while trainer.step < task.steps:
            next(turns)
        turns.close()
        if env_id == FREE:
            return (trainer.step - first) / (time.perf_counter() - start)
    return tested(env_id, lambda info: trainer.policy.get_action(info, deterministic=True).action)


def theirs(env_id: str, seed: int, tiny: bool) -> float:
    import gymnasium
    import torch
    from stable_baselines3 import PPO
    from stable_baselines3.common.env_util import make_vec_env

    task = task_of(env_id, tiny)
    layers = [task.units] * task.layers
    if env_id != FREE:
        torch.set_num_threads(1)  # quicker for so small a network
    model = PPO(
        "CnnPolicy" if env_id == FREE else "MlpPolicy",
        make_vec_env(lambda: gymnasium.make(env_id, disable_env_checker=True), task.envs, 1000 * seed),
        learning_rate=task.rate,
        n_steps=task.buffer // task.envs,
        batch_size=task.batch,
        n_epochs=task.epochs,
        gamma=task.gamma,
        gae_lambda=task.lambd,
        seed=seed,
        policy_kwargs={"net_arch": {"pi": layers, "vf": layers}},
    )
    model.learn(task.buffer)
    start = time.perf_counter()
    first = model.num_timesteps
    model.learn(task.steps - first, reset_num_timesteps=False)
    if env_id == FREE:
        return (model.num_timesteps - first) / (time.perf_counter() - start)
    return tested(env_id, lambda info: model.predict(info.vector_observations, deterministic=True)[0])


def tested(env_id: str, act: Any) -> float:
    env = gymnasium_spec(env_id).make()
    scores = []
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
    rounds = []
    for seed in seeds:  # the sides take turns, so that other load hits each alike
        rounds.append([alone(function, FREE, seed, options.tiny, *more) for function, *more in runs.values()])
    rates = np.median(rounds, axis=0)
    for name, rate in zip(runs, rates, strict=True):
        print(f"{name}: {rate:,.0f} steps/s, {rate / rates[0]:.2f}x")


if __name__ == "__main__":
    main()
