"""Spreads calls of a function over worker processes."""

from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import ExitStack
from multiprocessing.connection import wait
from typing import Any

from mlagents_wrapper.workers.processes import Worker, close_all, cpu_count


def parallel_map(
    function: Callable[..., Any], jobs: Sequence[tuple[Any, ...]], workers: int | None = None
) -> Iterator[tuple[int, Any]]:
    """Yield (index, result) for each job as it finishes. By default every core has a worker."""
    name, count = (
        f"{function.__module__}:{function.__name__}",
        min(cpu_count() if workers is None else workers, len(jobs)),
    )
    if count < 2:
        yield from ((index, function(*job)) for index, job in enumerate(jobs))
        return
    with ExitStack() as cleanup:
        idle = [Worker() for _ in range(count)]
        cleanup.callback(close_all, list(idle))
        waiting = list(enumerate(jobs))[::-1]
        running: dict[Any, tuple[Worker, int]] = {}
        while waiting or running:
            while waiting and idle:
                worker, (index, job) = idle.pop(), waiting.pop()
                worker.request(name, *job)
                running[worker.connection] = worker, index
            for connection in wait(list(running)):
                worker, index = running.pop(connection)
                idle.append(worker)
                yield index, worker.result()


def ordered_map(
    function: Callable[..., Any], jobs: Sequence[tuple[Any, ...]], workers: int | None = None
) -> Generator[Any]:
    """`parallel_map`'s results in the order of the jobs."""
    early, wanted = {}, 0
    for index, result in parallel_map(function, jobs, workers):
        early[index] = result
        while wanted in early:
            yield early.pop(wanted)
            wanted += 1
