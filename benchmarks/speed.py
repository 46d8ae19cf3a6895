"""How near PPO comes to the speed of envs as slow as Minecraft, in local workers or on Ray."""

import argparse
import importlib
import tempfile
import time
from collections.abc import Callable
from itertools import count
from typing import Any

import trainers
from benchmarks.envs import RESET_SECONDS, TICK_SECONDS
from benchmarks.options import parse
from minerl_agent.configuration.flags import Flags
from minerl_agent.configuration.precedence import load_settings
from mlagents_wrapper.workers.env_group import gymnasium_spec
from mlagents_wrapper.workers.env_pool import EnvPool
from mlagents_wrapper.workers.processes import Worker
from tests.helpers.ray_cluster import run_isolated, two_nodes
from trainers.loop import play

_WITHOUT_MINERL = {
    "mirror": False,
    "blind_branches": [],
    "branch_weights": {},
    "reward_signals": {"extrinsic": {}},
}
_BUFFER_SIZE = 8192  # the preset's would take 20 minutes; an update's share of the time is the same


class _Updates(trainers.Callback):
    count = 0

    def on_update(self, *_: Any) -> None:
        self.count += 1


def slow_rate(
    env_id: str, envs: int, updates: int, tiny: bool, start_worker: Callable[[], Any] = Worker
) -> tuple[float, float]:
    """Ticks a second until the `diamond` preset's PPO ends some updates, and what the envs could give."""
    changes = ("buffer_size=4", "hidden_units=8") if tiny else (f"buffer_size={_BUFFER_SIZE}",)
    settings = load_settings(Flags(assignments=changes), "diamond")
    spec = gymnasium_spec(f"benchmarks.envs:{env_id}", settings.wrapper)
    parameters = settings.for_trainer(critic_warmup_steps=0, **_WITHOUT_MINERL)
    brain = spec.make().brain_parameters
    with tempfile.TemporaryDirectory() as clone:  # the preset freezes parts of a clone, so there must be one
        trainers.Policy(brain, parameters.network).save(clone)
        trainer = trainers.PPOTrainer(brain, 1, parameters.replace(init_path=clone))
    updated = _Updates()
    trainer.callbacks.append(updated)
    with EnvPool(spec, envs, envs, start_worker=start_worker) as pool:
        pool.start(count())
        turns = play(pool, trainer.policy, trainer)
        playing = set()
        while len(playing) < envs:  # the clock starts once every env has had its first reset
            playing.add(next(turns).group)
        start = time.monotonic()
        ticks = 0
        endings = []
        for turn in turns:
            elapsed = time.monotonic() - start
            ticks += turn.ticks
            endings += [elapsed] * len(turn.finished)
            if updated.count >= updates:
                break
    playing_seconds = envs * elapsed
    if env_id == "Slow-v0":
        playing_seconds -= sum(min(RESET_SECONDS, elapsed - ending) for ending in endings)
    return ticks / elapsed, playing_seconds / TICK_SECONDS / elapsed


def slow_envs(tiny: bool) -> None:
    if tiny:
        ours, best = slow_rate("SlowTicks-v0", envs=1, updates=1, tiny=True)
    else:
        ours, best = slow_rate("Slow-v0", envs=5, updates=1, tiny=False)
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

    workers = 1 if tiny else 16
    updates = 1 if tiny else 2
    ours, best = slow_rate("SlowTicks-v0", workers, updates, tiny, RayWorker)
    print(f"{workers} Ray workers: {ours:.0f} ticks/s, {ours / best:.1%} of {best:.0f}", flush=True)


if __name__ == "__main__":
    benchmarks = {"slow_envs": slow_envs, "ray": ray}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="+", choices=benchmarks)
    options = parse(parser)
    for chosen in options.names:
        benchmarks[chosen](options.tiny)
