"""Spreads calls of a function over loky's worker processes.

loky starts fresh interpreters, so it neither forks TensorFlow's threads nor runs the caller's script again.
It can only kill a running job, which would leave partial files, so each worker also watches a pipe from the
parent. When the parent closes it, or dies, the job gets a KeyboardInterrupt and cleans up.
"""

import os
import signal
import threading
import time
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import ExitStack, closing, contextmanager
from itertools import islice
from multiprocessing import resource_tracker
from multiprocessing.connection import Connection, Pipe
from pkgutil import resolve_name
from typing import Any

import loky
from loky.backend import resource_tracker as loky_tracker

_SECONDS_TO_STOP = 10
_ENVIRONMENT = {
    "OPENBLAS_NUM_THREADS": "1",
    "LOKY_MAX_MEMORY_LEAK_SIZE": "1e15",  # loky would take a long episode's frames for a leak, and warn
}
_in_job = threading.Lock()
_stopping = threading.Event()


def parallel_map(
    function: Callable[..., Any], jobs: Sequence[tuple[Any, ...]], workers: int | None = None
) -> Generator[tuple[int, Any]]:
    """Yield (index, result) for each job as it finishes. By default every core has a worker."""
    count = min(loky.cpu_count() if workers is None else workers, len(jobs))
    if count < 2:
        yield from ((index, function(*job)) for index, job in enumerate(jobs))
        return
    # The function is sent by name, since gym pins a cloudpickle that makes loky hang on Python 3.11.
    name = f"{function.__module__}:{function.__name__}"
    theirs, ours = Pipe(duplex=False)
    waiting = enumerate(jobs)
    running: dict[Future[Any], int] = {}

    def stop() -> None:
        ours.close()
        pool.shutdown(kill_workers=bool(wait(running, _SECONDS_TO_STOP).not_done))

    with theirs, ours, ExitStack() as cleanup:
        with _inherited_state():
            pool = loky.ProcessPoolExecutor(
                count, initializer=_start_worker, initargs=(theirs, os.getpid()), env=_ENVIRONMENT
            )
            cleanup.callback(stop)
            running |= {pool.submit(_run, name, job): index for index, job in islice(waiting, count)}
        while running:
            finished = wait(running, return_when=FIRST_COMPLETED).done.pop()
            yield running.pop(finished), finished.result()
            # One new job for each result taken, so that results never pile up in memory.
            running |= {pool.submit(_run, name, job): index for index, job in islice(waiting, 1)}


def ordered_map(
    function: Callable[..., Any], jobs: Sequence[tuple[Any, ...]], workers: int | None = None
) -> Generator[Any]:
    """`parallel_map`'s results in the order of the jobs."""
    early = {}
    wanted = 0
    with closing(parallel_map(function, jobs, workers)) as results:
        for index, result in results:
            early[index] = result
            while wanted in early:
                yield early.pop(wanted)
                wanted += 1


@contextmanager
def _inherited_state() -> Iterator[None]:
    """What the workers and the resource trackers must have from their very first import.

    PYTHONSAFEPATH keeps the working folder, where a submission has its test.py, off their import path.
    A blocked SIGINT keeps Ctrl-C from printing the traceback of a worker that is still starting.
    """
    with ExitStack() as restore:
        if "PYTHONSAFEPATH" not in os.environ:
            os.environ["PYTHONSAFEPATH"] = "1"
            restore.callback(os.environ.pop, "PYTHONSAFEPATH")
        for tracker in (resource_tracker, loky_tracker):
            tracker.ensure_running()  # first, since starting one unblocks the signal
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
        restore.callback(signal.pthread_sigmask, signal.SIG_SETMASK, mask)
        yield


def _start_worker(pipe: Connection, parent: int) -> None:
    os.setsid()  # signals to the terminal's process group are the parent's to act on
    os.dup2(2, 1)  # standard output belongs to the parent's JSON
    signal.signal(signal.SIGUSR1, _interrupt_job)
    threading.Thread(target=_watch, args=(pipe, parent, threading.get_ident()), daemon=True).start()


def _run(name: str, job: tuple[Any, ...]) -> Any:
    with _in_job:
        return None if _stopping.is_set() else resolve_name(name)(*job)


def _interrupt_job(*_: object) -> None:
    if _in_job.locked():
        raise KeyboardInterrupt


def _watch(pipe: Connection, parent: int, main_thread: int) -> None:
    pipe.poll(None)
    _stopping.set()
    signal.pthread_kill(main_thread, signal.SIGUSR1)
    while os.getppid() == parent:  # a living parent shuts the pool down itself
        time.sleep(0.1)
    _in_job.acquire(timeout=_SECONDS_TO_STOP)
    os._exit(1)
