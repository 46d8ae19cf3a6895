"""Says so when numba starts to compile the world, which would otherwise look like a hang."""

import sys
from contextlib import suppress

from filelock import FileLock
from numba.core import event

from mlagents_wrapper.support.files import cache_root

_NOTICE = "Compiling the embedded world. This takes a minute or two, and only the first time."


class _Notice(event.Listener):
    _lock: FileLock | None = None

    def on_start(self, compiling: event.Event) -> None:
        if self._lock is None and compiling.data["dispatcher"].py_func.__module__.startswith("minerl_sim."):
            # Of workers that compile side by side, only the one that gets the lock speaks.
            self._lock = FileLock(cache_root() / "compiled" / "notice.lock")
            with suppress(OSError):
                self._lock.acquire(blocking=False)
                print(_NOTICE, file=sys.stderr, flush=True)  # a worker has no log handler

    def on_end(self, compiled: event.Event) -> None:
        pass


def announce_compiling() -> None:
    event.register("numba:compile", _Notice())
