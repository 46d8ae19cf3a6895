"""Child processes that run functions named `module:function`.

They are fresh interpreters: forking would copy TensorFlow's threads, and multiprocessing's spawn would
run the caller's script again.
"""

import importlib
import os
import signal
import subprocess
import sys
import traceback
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, suppress
from multiprocessing.connection import Connection, Pipe, wait
from typing import Any

from mlagents_wrapper.errors import UserError

_SECONDS_TO_EXIT = 20


class WorkerError(RuntimeError):
    """A worker raised an unexpected error, or died."""


def cpu_count() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def resolve(name: str) -> Any:
    module, _, attribute = name.partition(":")
    return getattr(importlib.import_module(module), attribute)


class Worker:
    """Answers one request at a time, and exits when its parent hangs up or dies."""

    def __init__(self) -> None:
        self.connection, theirs = Pipe()
        self._busy = False
        environment = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path), "OPENBLAS_NUM_THREADS": "1"}
        # -P keeps the working folder, where a submission has its test.py, off the import path.
        command = [sys.executable, "-P", "-c", f"import {__name__} as m; m.serve({theirs.fileno()})"]
        with theirs:
            # Standard output belongs to the parent's JSON, so a chatty game writes to standard error.
            self.process = subprocess.Popen(
                command, pass_fds=[theirs.fileno()], env=environment, stdin=subprocess.DEVNULL, stdout=2
            )

    def request(self, name: str, *arguments: Any, keep: bool = False) -> None:
        """Call `module:function`, or a method of the object that an earlier call made with `keep`."""
        self._busy = True
        with suppress(OSError):  # `result` reports the death
            self.connection.send((name, arguments, keep))

    def result(self) -> Any:
        try:
            failure, value = self.connection.recv()
        except (EOFError, OSError):
            raise WorkerError(f"A worker process died with status {self.process.wait()}.") from None
        self._busy = False
        if failure is not None:
            raise failure
        return value

    def close(self) -> None:
        self.connection.close()
        if self._busy:
            self.process.terminate()
        try:
            self.process.wait(_SECONDS_TO_EXIT)
        except subprocess.TimeoutExpired:
            self.process.kill()
            self.process.wait()


def serve(descriptor: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches the whole group; the parent decides
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    connection, kept = Connection(descriptor), None
    with ExitStack() as cleanup, suppress(EOFError, ConnectionError):
        while True:
            name, arguments, keep = connection.recv()
            reply: tuple[Exception | None, Any]
            try:
                value = (resolve(name) if ":" in name else getattr(kept, name))(*arguments)
                if keep:
                    kept, value = cleanup.enter_context(closing(value)), None
                reply = None, value
            except (UserError, OSError) as error:
                reply = error, None
            except Exception:
                reply = WorkerError(traceback.format_exc()), None
            connection.send(reply)


def parallel_map(
    name: str, jobs: Sequence[tuple[Any, ...]], serial: bool = False
) -> Iterator[tuple[int, Any]]:
    """Yield (index, result) for each job as it finishes, using every core."""
    count = min(cpu_count(), len(jobs))
    if serial or count < 2:
        yield from ((index, resolve(name)(*job)) for index, job in enumerate(jobs))
        return
    with ExitStack() as cleanup:
        idle = [cleanup.enter_context(closing(Worker())) for _ in range(count)]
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
