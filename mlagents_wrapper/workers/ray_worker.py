"""Env workers on the nodes of a Ray cluster."""

import logging
import os
import secrets
import socket
import subprocess
from concurrent import futures
from contextlib import suppress
from multiprocessing.connection import Client, Connection
from typing import Any

from mlagents_wrapper.support.errors import UserError
from mlagents_wrapper.workers.handshake import accept_with_key
from mlagents_wrapper.workers.processes import end_process, start_process
from mlagents_wrapper.workers.remote import RemoteWorker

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
    cpus = int(ray.cluster_resources().get("CPU", 0))
    if not cpus:
        raise UserError(f"The Ray cluster at {address!r} has no node with a CPU to run envs on.")
    return cpus


def _without_delay(connection: Connection) -> socket.socket:
    """Sets TCP_NODELAY and returns the socket. TCP would hold back the second part of a long message."""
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


class RayWorker(RemoteWorker):
    """Ray only starts and ends it. Requests go over a socket of their own, which costs far less."""

    def __init__(self) -> None:
        super().__init__(None)
        self.alive = True
        self._fault = "Ray lost a worker, or its node."
        self._key = secrets.token_bytes()
        launcher: Any = ray.remote(num_cpus=_CPU_SHARE, scheduling_strategy="SPREAD", max_concurrency=2)
        self._actor = launcher(_Launcher).remote(self._key)
        self._address = self._actor.address.remote().future()
        self._run = self._actor.run.remote().future()

    def ready(self, seconds: float = 0) -> bool:
        if self.alive and self.connection is None and futures.wait([self._address], seconds).done:
            self._connect()
        return not self.alive or super().ready(seconds)

    def kill(self, after_seconds: float = 0) -> None:
        self._disconnect()
        futures.wait([self._actor.end.remote(after_seconds).future()], after_seconds + 1)
        ray.kill(self._actor)

    def _connect(self) -> None:
        try:
            self.connection = Client(self._address.result(), authkey=self._key)
        except (ray.exceptions.RayError, OSError, EOFError) as error:
            self.alive = False
            self._fault = f"A Ray worker could not be reached: {error}"
            return
        self._socket = _without_delay(self.connection)
        self._run.add_done_callback(lambda _: self._hang_up())  # a lost machine closes no socket itself
        for message in self._unsent:
            self._send(*message)

    def _hang_up(self) -> None:
        with self._socket, suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)

    def _disconnect(self) -> None:
        if self.connection is not None and not self.connection.closed:
            self._hang_up()
            self.connection.close()

    def _interrupt(self) -> None:
        self._actor.interrupt.remote()

    def _cause_of_death(self) -> str:
        self.alive = False
        return self._fault
