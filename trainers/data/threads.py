"""Shares the gathering of batches among the cores."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

import loky

Job = TypeVar("Job")
Result = TypeVar("Result")
_MOST_THREADS = 8  # more would only wait for the GIL


def threaded_map(function: Callable[[Job], Result], jobs: Iterable[Job]) -> Iterator[Result]:
    """In order, and only a little ahead of its reader, so that `jobs` may be endless."""
    threads = min(loky.cpu_count(), _MOST_THREADS)
    coming: deque[Future[Result]] = deque()
    with ThreadPoolExecutor(threads) as pool:
        for job in jobs:
            coming.append(pool.submit(function, job))
            if len(coming) > threads:
                yield coming.popleft().result()
        for future in coming:
            yield future.result()
