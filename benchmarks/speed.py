"""The speed of cloning, of slow envs under PPO, and of starting up."""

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

import trainers
from benchmarks.envs import RESET_SECONDS, TICK_SECONDS
from benchmarks.options import TINY_RUN, parse
from benchmarks.release import ROOT
from minerl_agent.configuration.flags import Flags
from minerl_agent.configuration.precedence import load_settings
from minerl_agent.recording.teacher_cache import record_enough
from mlagents_wrapper.tasks import DEFAULT_ENV
from mlagents_wrapper.workers.env_group import gymnasium_spec
from mlagents_wrapper.workers.env_pool import EnvPool
from mlagents_wrapper.workers.processes import Worker
from tests.helpers.ray_cluster import run_isolated, two_nodes
from trainers.loop import play

_WITHOUT_MINERL = {"mirror": False, "blind_branches": [], "branch_weights": {}, "use_previous_action": True}


def seconds(work: Callable[[], Any]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def cloning(tiny: bool) -> None:
    """The bare step is the trainer's own graph, run on one batch that is already in TensorFlow."""
    from trainers.runtime.backend import tf

    settings, size, steps = (
        load_settings(Flags(assignments=tuple(TINY_RUN) * tiny), "quick"),
        *((2, 1) if tiny else (256, 50)),
    )
    root = record_enough(
        DEFAULT_ENV, settings.imitation.demonstrations, 1 if tiny else 100_000, lambda: False
    )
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


class _Updates(trainers.Callback):
    count = 0

    def on_update(self, *_: Any) -> None:
        self.count += 1


def slow_rate(
    env_id: str, envs: int, updates: int, tiny: bool, start_worker: Callable[[], Any] = Worker
) -> tuple[float, float]:
    """Ticks a second until the `diamond` preset's PPO ends some updates, and what the envs could give."""
    settings = load_settings(Flags(assignments=("buffer_size=4", "hidden_units=8") * tiny), "diamond")
    recipe = gymnasium_spec(f"benchmarks.envs:{env_id}", settings.wrapper)
    parameters = settings.for_trainer(critic_warmup_steps=0, **_WITHOUT_MINERL)
    trainer = trainers.PPOTrainer(recipe.make().brain_parameters, 1, parameters)
    trainer.callbacks.append(updated := _Updates())
    with EnvPool(recipe, envs, envs, start_worker=start_worker) as pool:
        pool.start(count())
        turns, playing = play(pool, trainer.policy, trainer), set()
        next(turn for turn in turns if playing.add(turn.group) or len(playing) == envs)
        start, ticks, endings = time.monotonic(), 0, []
        for turn in turns:
            elapsed, ticks = time.monotonic() - start, ticks + turn.ticks
            endings += [elapsed] * len(turn.finished)
            if updated.count >= updates:
                break
    resetting = sum(min(RESET_SECONDS, elapsed - ending) for ending in endings) * (env_id == "Slow-v0")
    return ticks / elapsed, (envs * elapsed - resetting) / TICK_SECONDS / elapsed


def slow_envs(tiny: bool) -> None:
    ours, best = slow_rate("SlowTicks-v0", 1, 1, tiny) if tiny else slow_rate("Slow-v0", 5, 1, tiny)
    print(f"Five slow envs: {ours:.0f} ticks/s, {ours / best:.1%} of the {best:.0f} that they could give")


def ray(tiny: bool) -> None:
    module = importlib.import_module("benchmarks.speed")
    run_isolated(module.briefly_on_two_nodes if tiny else module.on_two_nodes, check=True)


def on_two_nodes(tiny: bool = False) -> None:
    from mlagents_wrapper.workers.ray_worker import connect

    with two_nodes() as (address, _):
        connect(address)
        ray_workers(tiny)


def briefly_on_two_nodes() -> None:
    on_two_nodes(tiny=True)


def ray_workers(tiny: bool) -> None:
    from mlagents_wrapper.workers.ray_worker import RayWorker

    workers, updates = (1, 1) if tiny else (16, 2)
    ours, best = slow_rate("SlowTicks-v0", workers, updates, tiny, RayWorker)
    print(f"{workers} Ray workers: {ours:.0f} ticks/s, {ours / best:.1%} of {best:.0f}", flush=True)


def start_up(tiny: bool) -> None:
    commands = {"--help": ["-m", "minerl_agent", "--help"], "import run": ["-c", "import run"]}
    for name, arguments in commands.items():
        run = partial(subprocess.run, [sys.executable, *arguments], cwd=ROOT, check=True, capture_output=True)
        print(f"{name}: {statistics.median(seconds(run) for _ in range(1 if tiny else 5)):.2f} s")


if __name__ == "__main__":
    benchmarks = {function.__name__: function for function in (cloning, slow_envs, ray, start_up)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="+", choices=benchmarks)
    options = parse(parser)
    for chosen in options.names:
        benchmarks[chosen](options.tiny)
