"""A request's round trip to our env `Worker`, and to a one-worker loky executor.

The envs cost next to nothing and return 64x64 frames. The two sides take turns, so other load hits both.
"""

import argparse
import statistics
import time
from collections.abc import Callable
from functools import cache, partial

import loky
import numpy as np

from benchmarks.options import parse
from mlagents_wrapper.workers.env_group import EnvGroup, StepRequest, StepResult, gymnasium_spec
from mlagents_wrapper.workers.processes import Worker, close_all

SPEC = gymnasium_spec("benchmarks.envs:Free-v0")
ROUNDS = 15
REQUESTS = 60


@cache
def hosted() -> EnvGroup:
    return EnvGroup(SPEC, 0)


def advance(request: StepRequest) -> StepResult:
    return hosted().advance(request)


def median_microseconds(call: Callable[[], StepResult]) -> float:
    seconds = []
    for _ in range(REQUESTS):
        start = time.perf_counter()
        call()
        seconds.append(time.perf_counter() - start)
    return statistics.median(seconds) * 1e6


def main() -> None:
    from benchmarks.process_pools import advance  # by its module's name, so that loky's worker keeps its envs

    options = parse(argparse.ArgumentParser(description=__doc__))
    rounds = 1 if options.tiny else ROUNDS
    executor = loky.ProcessPoolExecutor(1)
    worker = Worker()
    worker.host("mlagents_wrapper.workers.env_group:EnvGroup", SPEC, 0)

    def through_worker(request: StepRequest) -> StepResult:
        worker.request("advance", request)
        return worker.result()

    sides: dict[str, Callable[[StepRequest], StepResult]] = {
        "in process": advance,
        "Worker": through_worker,
        "loky": lambda request: executor.submit(advance, request).result(),
    }
    for envs in (1, 16):
        step = StepRequest({env: np.zeros(1, np.int32) for env in range(envs)}, {}, np.inf, 60)
        medians: dict[str, list[float]] = {name: [] for name in sides}
        for send in sides.values():
            send(StepRequest({}, {env: env for env in range(envs)}, np.inf, 60))
        for _ in range(rounds):
            for name, send in sides.items():
                medians[name].append(median_microseconds(partial(send, step)))
        for name, found in medians.items():
            print(f"{envs} envs, {name}: median {statistics.median(found):,.0f} µs, best {min(found):,.0f}")
    close_all([worker])
    executor.shutdown()


if __name__ == "__main__":
    main()
