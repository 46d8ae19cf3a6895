"""The stateful process that hosts a group of envs.

It is written by hand, since with one env its round trip takes half of loky's (benchmarks/process_pools.py).
It is a fresh interpreter: forking would copy TensorFlow's threads, and multiprocessing's spawn would
run the caller's script again.
"""

import atexit
import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
import traceback
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing, suppress
from multiprocessing.connection import Connection, Pipe
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from mlagents_wrapper.support.errors import UserError
from mlagents_wrapper.support.files import own_temporary_folder, sweep
from mlagents_wrapper.workers.remote import RemoteWorker, WorkerError

_SECONDS_TO_EXIT = 10


class Worker(RemoteWorker):
    """A process on this machine. It and its children end when its parent closes it, or dies."""

    def __init__(self) -> None:
        ours, theirs = Pipe()
        super().__init__(ours)
        self.process = start_process(theirs)

    @property
    def alive(self) -> bool:
        return self.process.poll() is None

    def kill(self, after_seconds: float = 0) -> None:
        self._disconnect()
        end_process(self.process, after_seconds)

    def _interrupt(self) -> None:
        self.process.terminate()

    def _cause_of_death(self) -> str:
        return f"A worker process died with status {self.process.wait()}."


def start_process(connection: Connection) -> subprocess.Popen:
    """A worker that answers on `connection`, which is closed here."""
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path), "OPENBLAS_NUM_THREADS": "1"}
    # -P keeps the working folder, where a submission has its test.py, off the import path.
    script = f"import {__name__} as m; m.serve({connection.fileno()}, {os.getpid()})"
    with connection:
        return subprocess.Popen(
            [sys.executable, "-P", "-c", script],
            pass_fds=[connection.fileno()],
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=2,  # standard output belongs to the parent's JSON
            start_new_session=True,  # Ctrl-C is the parent's to act on
        )


def end_process(process: subprocess.Popen, after_seconds: float) -> None:
    with suppress(subprocess.TimeoutExpired):
        process.wait(after_seconds)
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()
    sweep(Path(tempfile.gettempdir()))


class InlineWorker:
    """Hosts its object in this process, which suits envs that cost less than a message does."""

    alive = True

    def host(self, name: str, *arguments: Any) -> None:
        self._hosted = resolve_name(name)(*arguments)

    def request(self, name: str, *arguments: Any) -> None:
        self._failure, self._value = attempt(getattr(self._hosted, name), arguments)

    def ready(self, seconds: float = 0) -> bool:
        return True

    def result(self) -> Any:
        if self._failure is not None:
            raise self._failure
        return self._value

    def ask_to_exit(self) -> None:
        pass

    def kill(self, after_seconds: float = 0) -> None:
        self._hosted.close()


def close_all(workers: Sequence[RemoteWorker]) -> None:
    for worker in workers:
        worker.ask_to_exit()
    deadline = time.monotonic() + _SECONDS_TO_EXIT
    for worker in workers:
        worker.kill(max(deadline - time.monotonic(), 0))


def serve(descriptor: int, parent: int) -> None:
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    atexit.register(_end_group)  # registered first, so it runs after minerl's own clean-up
    own_temporary_folder()
    os.set_inheritable(descriptor, False)  # or a game could keep the pipe open after this worker has died
    threading.Thread(target=_die_with, args=(parent,), daemon=True).start()
    connection = Connection(descriptor)
    hosted = None
    with ExitStack() as cleanup, suppress(EOFError, ConnectionError):
        while True:
            name, arguments, is_host = connection.recv()
            if is_host:
                hosted = cleanup.enter_context(closing(resolve_name(name)(*arguments)))
            else:
                function = resolve_name(name) if ":" in name else getattr(hosted, name)
                connection.send(attempt(function, arguments))


def attempt(function: Callable[..., Any], arguments: Sequence[Any]) -> tuple[Exception | None, Any]:
    """(None, result), or (error, None) with an error that can be pickled for the parent."""
    try:
        return None, function(*arguments)
    except (UserError, OSError, MemoryError, WorkerError) as error:
        return error, None
    except Exception:
        return WorkerError(traceback.format_exc()), None


def _die_with(parent: int) -> None:
    """Runs in a thread, since a worker that is blocked on a game would not notice its parent's death."""
    while os.getppid() == parent:
        time.sleep(0.5)
    os.kill(os.getpid(), signal.SIGTERM)
    time.sleep(_SECONDS_TO_EXIT)
    _end_group()


def _end_group() -> None:
    """Kill this worker's process group, which holds only itself and the games that it started."""
    os.killpg(0, signal.SIGKILL)
