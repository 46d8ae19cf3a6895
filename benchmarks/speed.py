"""The speed of cloning, of the world, of slow envs under PPO, and of starting up."""

import argparse
import importlib
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from itertools import count
from typing import Any

import numpy as np

import minerl_sim
import trainers
from benchmarks.envs import RESET_SECONDS, TICK_SECONDS
from minerl_agent.configuration.flags import Flags
from minerl_agent.configuration.precedence import load_settings
from minerl_agent.recording.teacher_cache import record_enough
from mlagents_wrapper import MineRLToMLAgentWrapper
from mlagents_wrapper.encoding.actions import encode_actions
from mlagents_wrapper.encoding.ticks import actions_from_dicts
from mlagents_wrapper.tasks import DEFAULT_ENV
from mlagents_wrapper.workers.env_group import gymnasium_spec
from mlagents_wrapper.workers.env_pool import EnvPool
from mlagents_wrapper.workers.processes import Worker
from tests.helpers.ray_cluster import run_isolated, two_nodes
from trainers.loop import play

WORLDS = range(1000, 1004)
_WITHOUT_MINERL = {"mirror": False, "blind_branches": [], "branch_weights": {}, "use_previous_action": True}


def seconds(work: Callable[[], Any]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def cloning() -> None:
    """The bare step is the trainer's own graph, run on one batch that is already in TensorFlow."""
    from trainers.runtime.backend import tf

    settings, size, steps = load_settings(Flags(), "quick"), 256, 50
    root = record_enough(DEFAULT_ENV, settings.imitation.demonstrations, 100_000, lambda: False)
    brain, buffer = trainers.demo_to_buffer(root, 1, settings=settings.wrapper)
    parameters = settings.for_trainer(batch_size=size, batches_per_epoch=steps, summary_freq=10**9)
    trainer = trainers.BCTrainer(brain, parameters, demonstrations=buffer)
    batch = {key: tf.constant(values) for key, values in next(trainer._batches).items()}
    bare = partial(trainer._train, batch)
    for _ in range(4):  # long enough to bring the cache into memory, as a real run's first pass does
        trainer.update_policy()
    pairs = [(seconds(trainer.update_policy), sum(seconds(bare) for _ in range(steps))) for _ in range(9)]
    whole, alone = size * steps / np.median(pairs, axis=0)
    print(f"BC from the cache: {whole:,.0f} samples/s, {whole / alone:.0%} of the bare step's {alone:,.0f}")


def world() -> None:
    from minerl_sim.teacher import Teacher

    env, episodes = minerl_sim.make(DEFAULT_ENV), {}
    for seed in WORLDS:
        env.reset(seed=seed)
        teacher, episodes[seed], ended = Teacher(env, seed), [], False
        while not ended and (action := teacher.act()) is not None:
            episodes[seed].append(action)
            ended = any(env.step_unseen(action)[2:4])
    env.action_space.seed(0)
    at_random = {seed: [env.action_space.sample() for _ in range(2000)] for seed in WORLDS}

    def replay(actions: dict[int, list[Any]]) -> float:
        ticks, start = 0, time.perf_counter()
        for seed in actions:
            env.reset(seed=seed)
            for action in actions[seed]:
                ticks += 1
                if any(env.step(action)[2:4]):
                    break
        return ticks / (time.perf_counter() - start)

    wrapper = MineRLToMLAgentWrapper(env, {"frame_skip": 4})
    settings = wrapper.brain_parameters.wrapper_settings
    decisions = {
        s: encode_actions(actions_from_dicts(a), env.task, settings).actions for s, a in episodes.items()
    }

    def wrapped() -> float:
        ticks, start = 0, time.perf_counter()
        for seed in decisions:
            wrapper.reset(seed)
            any(wrapper.step(decision).local_done[0] for decision in decisions[seed])
            ticks += wrapper.episode.steps
        return ticks / (time.perf_counter() - start)

    for name, rate in {
        "env.step, whole teacher episodes": partial(replay, episodes),
        "env.step, random actions on the surface": partial(replay, at_random),
        "the wrapper with frame skip 4": wrapped,
    }.items():
        print(f"{name}: {statistics.median(rate() for _ in range(3)):,.0f} ticks/s, resets included")


def slow_rate(
    env_id: str, envs: int, duration: float, start_worker: Callable[[], Any] = Worker
) -> tuple[float, float]:
    """Ticks a second while the `diamond` preset's PPO learns, and what the envs alone could have given."""
    settings = load_settings(Flags(), "diamond")
    recipe = gymnasium_spec(f"benchmarks.envs:{env_id}", settings.wrapper)
    parameters = settings.for_trainer(critic_warmup_steps=0, **_WITHOUT_MINERL)
    trainer = trainers.PPOTrainer(recipe.make().brain_parameters, 1, parameters)
    with EnvPool(recipe, envs, envs, start_worker=start_worker) as pool:
        pool.start(count())
        turns, playing = play(pool, trainer.policy, trainer), set()
        next(turn for turn in turns if playing.add(turn.group) or len(playing) == envs)
        start, ticks, resets = time.monotonic(), 0, 0
        for turn in turns:
            ticks, resets = ticks + turn.ticks, resets + int(turn.info.episode_start.sum())
            if (
                elapsed := time.monotonic() - start
            ) > duration and trainer.step > settings.optimization.buffer_size:
                break
    # Only finished resets are taken off, which understates our share.
    resetting = resets * RESET_SECONDS * (env_id == "Slow-v0")
    return ticks / elapsed, (envs * elapsed - resetting) / TICK_SECONDS / elapsed


def slow_envs() -> None:
    ours, best = slow_rate("Slow-v0", 5, 180)
    print(f"Five slow envs: {ours:.0f} ticks/s, {ours / best:.0%} of the {best:.0f} that they could give")


def ray() -> None:
    run_isolated(importlib.import_module("benchmarks.speed").on_two_nodes, check=True)


def on_two_nodes() -> None:
    from mlagents_wrapper.workers.ray_worker import RayWorker, connect

    with two_nodes() as (address, _):
        connect(address)
        for workers in (4, 8, 16):
            ours, best = slow_rate("SlowTicks-v0", workers, 60, RayWorker)
            print(f"{workers} Ray workers: {ours:.0f} ticks/s, {ours / best:.0%} of {best:.0f}", flush=True)


def start_up() -> None:
    for name, arguments in {
        "--help": ["-m", "minerl_agent", "--help"],
        "import run": ["-c", "import run"],
    }.items():
        run = partial(subprocess.run, [sys.executable, *arguments], check=True, capture_output=True)
        print(f"{name}: {statistics.median(seconds(run) for _ in range(5)):.2f} s")


if __name__ == "__main__":
    benchmarks = {function.__name__: function for function in (cloning, world, slow_envs, ray, start_up)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="+", choices=benchmarks)
    for chosen in parser.parse_args().names:
        benchmarks[chosen]()
