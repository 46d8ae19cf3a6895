"""Games that are already running on this machine, which MINERL_AGENT_PORTS names."""

import os
import socket
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from mlagents_wrapper.support.errors import UserError
from mlagents_wrapper.support.files import cache_root, exclusively

_SECONDS_TO_ANSWER = 5


def attached_ports() -> list[int]:
    text = os.environ.get("MINERL_AGENT_PORTS", "")
    words = text.replace(",", " ").split()
    if not all(word.isdecimal() and 0 < int(word) < 2**16 for word in words):
        raise UserError(f"MINERL_AGENT_PORTS is {text!r}; expected port numbers, such as 9000,9001.")
    return list(dict.fromkeys(map(int, words)))


@contextmanager
def claimed_port() -> Iterator[int]:
    """The first port where a game listens and no other env plays. The claim ends with this process."""
    problems = []
    for port in attached_ports():
        with ExitStack() as claim:
            try:
                claim.enter_context(exclusively(cache_root() / "ports" / f"{port}.lock", "in use"))
                _handshake(port)
            except UserError as error:
                problems.append(f"{port} is {error}")
            except (ConnectionError, TimeoutError):
                problems.append(f"{port} is not listening")
            else:
                yield port
                return
    raise UserError(
        f"No game in MINERL_AGENT_PORTS is free: {', '.join(problems)}. Start one, such as with "
        "`minerl-agent serve --port N`."
    )


def _handshake(port: int) -> None:
    hello = b"<MalmoEnv0.37.0/>"
    with socket.create_connection(("127.0.0.1", port), _SECONDS_TO_ANSWER) as game:
        game.sendall(len(hello).to_bytes(4) + hello)
