"""Waits on an open port for the one client that has the key."""

import socket
import threading
from contextlib import suppress
from multiprocessing import AuthenticationError
from multiprocessing.connection import Connection, answer_challenge, deliver_challenge, wait
from queue import SimpleQueue

_POLL_SECONDS = 0.02


def accept_with_key(server: socket.socket, key: bytes) -> Connection:
    """The connection of the first multiprocessing `Client` that proves that it has the key.

    multiprocessing's `Listener` would fail on a stranger's first bytes, or wait for ever on a silent one.
    So each caller is checked in a thread of its own.
    """
    trusted = SimpleQueue[Connection]()

    def check(connection: Connection) -> None:
        try:
            deliver_challenge(connection, key)
            answer_challenge(connection, key)
        except (AuthenticationError, EOFError, OSError):
            connection.close()
        else:
            trusted.put(connection)

    while trusted.empty():
        if wait([server], _POLL_SECONDS):
            with suppress(ConnectionError):  # the caller has already hung up
                connection = Connection(server.accept()[0].detach())
                threading.Thread(target=check, args=(connection,), daemon=True).start()
    return trusted.get()
