"""Env workers on the nodes of a Ray cluster, with the interface of a local `Worker`."""

import logging
import os
import socket
from collections.abc import Sequence
from concurrent.futures import FIRST_COMPLETED, wait
from typing import Any

from mlagents_wrapper.support.errors import UserError
from mlagents_wrapper.workers.processes import Worker, WorkerError, attempt, close_all

os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
try:
    import ray
except ImportError:
    raise UserError("ray_address needs the ray extra: pip install '.[ray]'") from None

_SECONDS_TO_CONNECT = 5
# Above 0, to keep workers off nodes started with --num-cpus=0, but so small that none waits for a CPU.
_CPU_SHARE = 0.01


def connect(address: str) -> int:
    """Join a running cluster, at `host:port` or `auto`. Returns its number of CPUs."""
    try:
        if not ray.is_initialized():
            if address != "auto":  # Ray itself would keep trying for minutes
                host, _, port = address.rpartition(":")
                socket.create_connection((host, int(port)), _SECONDS_TO_CONNECT).close()
            ray.init(address, log_to_driver=False, logging_level=logging.ERROR)
    except (OSError, ValueError, OverflowError) as error:
        raise UserError(
            f"There is no Ray cluster at {address!r} ({error}). Run `ray start`, and set ray_address to the "
            "head's host:port, or to auto."
        ) from None
    if not (cpus := int(ray.cluster_resources().get("CPU", 0))):
        raise UserError(f"The Ray cluster at {address!r} has no node with a CPU to run envs on.")
    return cpus


class _Relay:
    """The Ray actor. It forwards to a local `Worker`, so that timeouts and clean-up work as without Ray."""

    def __init__(self, name: str, *arguments: Any) -> None:
        self._worker = Worker()
        self._worker.host(name, *arguments)

    def call(self, name: str, *arguments: Any) -> tuple[Exception | None, Any, bool]:
        self._worker.request(name, *arguments)
        return *attempt(self._worker.result, ()), self._worker.alive

    def close(self) -> None:
        close_all([self._worker])


class RayWorker:
    def __init__(self) -> None:
        self.alive = True
        self.future: Any = None

    def host(self, name: str, *arguments: Any) -> None:
        actor: Any = ray.remote(num_cpus=_CPU_SHARE, scheduling_strategy="SPREAD")(_Relay)
        self._actor = actor.remote(name, *arguments)

    def request(self, name: str, *arguments: Any) -> None:
        self.future = self._actor.call.remote(name, *arguments).future()

    def ready(self, seconds: float = 0) -> bool:
        """By a local future, since asking Ray costs a third of a millisecond each time."""
        return bool(self.future.done() or (seconds and wait([self.future], seconds).done))

    @staticmethod
    def wait_for_any(workers: Sequence["RayWorker"], seconds: float) -> None:
        wait([worker.future for worker in workers], seconds, FIRST_COMPLETED)

    def result(self) -> Any:
        try:
            failure, value, self.alive = self.future.result()
        except ray.exceptions.RayError as error:
            self.alive = False
            raise WorkerError(f"Ray lost a worker: {error}") from None
        if failure is not None:
            raise failure
        return value

    def ask_to_exit(self) -> None:
        self.future = self._actor.close.remote().future()

    def kill(self, after_seconds: float = 0) -> None:
        self.ready(after_seconds)
        ray.kill(self._actor)
