"""Env workers on the nodes of a Ray cluster, with the interface of a local `Worker`."""

import logging
import os
import secrets
import socket
import subprocess
from collections.abc import Sequence
from concurrent import futures
from contextlib import suppress
from multiprocessing.connection import Client, Connection, wait
from typing import Any

from mlagents_wrapper.support.errors import UserError
from mlagents_wrapper.workers.handshake import accept_with_key
from mlagents_wrapper.workers.processes import SECONDS_TO_ANSWER, WorkerError, end_process, start_process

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
    except ray.exceptions.AuthenticationError:
        raise UserError(
            f"The Ray cluster at {address!r} did not accept this machine's token, or there is none. Copy the "
            "head's ~/.ray/auth_token to the same place here, and give RAY_AUTH_MODE the head's value."
        ) from None
    except (OSError, ValueError, OverflowError) as error:
        raise UserError(
            f"There is no Ray cluster at {address!r} ({error}). Run `ray get-auth-token --generate` and "
            "`ray start --head`, and set ray_address to the head's host:port, or to auto."
        ) from None
    if not (cpus := int(ray.cluster_resources().get("CPU", 0))):
        raise UserError(f"The Ray cluster at {address!r} has no node with a CPU to run envs on.")
    return cpus


def _without_delay(connection: Connection) -> socket.socket:
    """Its socket. A long message is sent in two parts, and TCP would hold the second back."""
    channel = socket.socket(fileno=os.dup(connection.fileno()))
    channel.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return channel


class _Launcher:
    """The Ray actor. It starts a local worker, so that timeouts and clean-up work as without Ray."""

    def __init__(self, key: bytes) -> None:
        self._key = key
        self._server = socket.create_server((ray.util.get_node_ip_address(), 0))
        self._process: subprocess.Popen | None = None

    def address(self) -> Any:
        return self._server.getsockname()

    def run(self) -> int:
        """Returns the worker's exit status."""
        with self._server:
            connection = accept_with_key(self._server, self._key)
        _without_delay(connection).close()
        self._process = start_process(connection)
        return self._process.wait()

    def interrupt(self) -> None:
        if self._process:
            self._process.terminate()

    def end(self, after_seconds: float) -> None:
        if self._process:
            end_process(self._process, after_seconds)


class RayWorker:
    """Ray only starts and ends it. Requests go over a socket of their own, which costs far less."""

    def __init__(self) -> None:
        self.alive, self._busy = True, False
        self.connection: Connection | None = None
        self._key, self._unsent = secrets.token_bytes(), list[tuple[Any, ...]]()
        launcher: Any = ray.remote(num_cpus=_CPU_SHARE, scheduling_strategy="SPREAD", max_concurrency=2)
        self._actor = launcher(_Launcher).remote(self._key)
        self._address = self._actor.address.remote().future()
        self._run = self._actor.run.remote().future()

    def host(self, name: str, *arguments: Any) -> None:
        self._send(name, arguments, True)

    def request(self, name: str, *arguments: Any) -> None:
        self._busy = True
        self._send(name, arguments, False)

    def _send(self, *message: Any) -> None:
        if self.connection is None:
            self._unsent.append(message)
        else:
            with suppress(OSError):  # `result` reports the death
                self.connection.send(message)

    def _connect(self) -> None:
        try:
            self.connection = Client(self._address.result(), authkey=self._key)
        except (ray.exceptions.RayError, OSError, EOFError) as error:
            self.alive, self._refusal = False, f"A Ray worker could not be reached: {error}"
            return
        self._socket = _without_delay(self.connection)
        self._run.add_done_callback(lambda _: self._hang_up())  # a lost machine closes no socket itself
        for message in self._unsent:
            self._send(*message)

    def _hang_up(self) -> None:
        with self._socket, suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)

    def ready(self, seconds: float = 0) -> bool:
        if self.alive and self.connection is None and futures.wait([self._address], seconds).done:
            self._connect()
        return not self.alive or (self.connection is not None and self.connection.poll(seconds))

    @staticmethod
    def wait_for_any(workers: Sequence["RayWorker"], seconds: float) -> None:
        wait([worker.connection for worker in workers if worker.connection], seconds)

    def result(self) -> Any:
        if self.connection is None:
            raise WorkerError(self._refusal)
        try:
            failure, value = self.connection.recv()
        except (EOFError, OSError):
            self.alive = False
            raise WorkerError("Ray lost a worker, or its node.") from None
        self._busy = False
        if failure is not None:
            raise failure
        return value

    def ask_to_exit(self) -> None:
        if self.connection and not self.connection.closed:
            if self._busy and not self.connection.poll(SECONDS_TO_ANSWER):
                self._actor.interrupt.remote()
            self._hang_up()
            self.connection.close()

    def kill(self, after_seconds: float = 0) -> None:
        self._busy = False
        self.ask_to_exit()
        futures.wait([self._actor.end.remote(after_seconds).future()], after_seconds + 1)
        ray.kill(self._actor)
