"""The parent's side of a worker in another process, on this machine or on a Ray node."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import suppress
from multiprocessing.connection import Connection, wait
from typing import Any

_SECONDS_TO_ANSWER = 0.2


class WorkerError(RuntimeError):
    """A worker raised an unexpected error, or died."""


class RemoteWorker(ABC):
    """Answers one request at a time, over a connection to `processes.serve`.

    Messages wait in `_unsent` while there is no connection yet.
    """

    def __init__(self, connection: Connection | None) -> None:
        self.connection = connection
        self._unsent: list[tuple[Any, ...]] = []
        self._busy = False

    @abstractmethod
    def kill(self, after_seconds: float = 0) -> None:
        """End the process and its children, after that long a wait for it to exit by itself."""

    @abstractmethod
    def _interrupt(self) -> None:
        """Make the process give up its request and clean up."""

    @abstractmethod
    def _cause_of_death(self) -> str:
        """Called once the connection is found to be lost."""

    def host(self, name: str, *arguments: Any) -> None:
        """Create the object `module:class` in the worker. Requests call its methods; it needs a `close`."""
        self._send(name, arguments, True)

    def request(self, name: str, *arguments: Any) -> None:
        """Call `module:function`, or a method of the hosted object."""
        self._busy = True
        self._send(name, arguments, False)

    def _send(self, *message: Any) -> None:
        if self.connection is None:
            self._unsent.append(message)
            return
        with suppress(OSError):  # `result` reports the death
            self.connection.send(message)

    def ready(self, seconds: float = 0) -> bool:
        """Whether `result` would answer at once, or does within `seconds`."""
        return self.connection is not None and self.connection.poll(seconds)

    @staticmethod
    def wait_for_any(workers: Sequence["RemoteWorker"], seconds: float) -> None:
        wait([worker.connection for worker in workers if worker.connection], seconds)

    def result(self) -> Any:
        if self.connection is None:
            raise WorkerError(self._cause_of_death())
        try:
            failure, value = self.connection.recv()
        except (EOFError, OSError):
            raise WorkerError(self._cause_of_death()) from None
        self._busy = False
        if failure is not None:
            raise failure
        return value

    def ask_to_exit(self) -> None:
        if self.connection is None or self.connection.closed:
            return
        if self._busy and not self.connection.poll(_SECONDS_TO_ANSWER):
            self._interrupt()
        self._disconnect()

    def _disconnect(self) -> None:
        if self.connection is not None:
            self.connection.close()
