import socket
import threading
from multiprocessing import AuthenticationError
from multiprocessing.connection import Client

import pytest

from mlagents_wrapper.workers.handshake import accept_with_key


def test_strangers_neither_end_nor_delay_the_wait_for_the_key():
    def greet():
        with accept_with_key(server, b"key") as connection:
            connection.send("hello")

    with socket.create_server(("127.0.0.1", 0)) as server:
        address = server.getsockname()
        threading.Thread(target=greet, daemon=True).start()
        socket.create_connection(address).close()
        with socket.create_connection(address), socket.create_connection(address) as talker:
            talker.sendall(b"GET / HTTP/1.1\r\n\r\n")
            with pytest.raises(AuthenticationError):
                Client(address, authkey=b"wrong")
            with Client(address, authkey=b"key") as client:
                assert client.recv() == "hello"
