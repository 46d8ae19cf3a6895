"""Accepts minerl's connections on loopback and answers their messages."""

import logging
import signal
import socketserver
import threading
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO, cast

from minerl_sim.malmo.game import Instance
from minerl_sim.malmo.performance import PerformanceLog
from minerl_sim.malmo.protocol import UINT32, ProtocolError, framed, read_message, read_mission, read_seed
from mlagents_wrapper.support.errors import UserError

log = logging.getLogger("minerl_agent")
_OK = UINT32.pack(1)


class MalmoServer(socketserver.ThreadingTCPServer):
    allow_reuse_address = True
    daemon_threads = True

    def __init__(self, port: int, game: Instance) -> None:
        self.game = game
        self.lock = threading.Lock()
        try:
            super().__init__(("127.0.0.1", port), _Connection)
        except OSError as error:
            raise UserError(
                f"Cannot listen on port {port}: {error.strerror}. Pass another --port, or 0 for a free one."
            ) from None
        self.port = self.server_address[1]


class _Connection(socketserver.StreamRequestHandler):
    server: MalmoServer
    disable_nagle_algorithm = True

    def handle(self) -> None:
        try:
            with suppress(EOFError, ConnectionError):
                self._handle_messages(cast(BinaryIO, self.rfile))
        except ProtocolError as error:
            log.warning("Dropped the connection from port %d: %s", self.client_address[1], error)
        finally:
            with self.server.lock:
                self.server.game.leave(self)

    def _handle_messages(self, stream: BinaryIO) -> None:
        hello = read_message(stream)
        if not hello.startswith("<MalmoEnv"):
            raise ProtocolError(f"bad greeting: {hello[:80]!r}")
        while (message := read_message(stream)) != "<Disconnect/>":
            token = read_message(stream) if message.startswith("<MissionInit") else None
            with self.server.lock:
                replies = self._answer(message, token)
            if replies:
                self.wfile.write(framed(*replies))
            if message.startswith("<Exit>"):
                self.server.shutdown()
                return

    def _answer(self, message: str, token: str | None) -> list[bytes]:
        game = self.server.game
        if token is not None:
            game.start(self, read_mission(message), read_seed(token))
            return [_OK]
        if message.startswith("<StepServer>"):
            return []
        if message.startswith("<Step"):
            return game.step(self, message)
        if message == "<Peek/>":
            return game.peek(self)
        if message.startswith(("<Quit/>", "<Exit>")):
            game.quit()
            return [_OK]
        if message == "<Status/>":
            return [b'{"simulated": true}']
        raise ProtocolError(f"unknown message: {message[:80]!r}")


def serve(port: int, performance_dir: Path | None, seeds: Iterable[int], episode_ticks: int | None) -> None:
    """Runs until a client sends Exit or a signal asks it to stop."""
    game = Instance(PerformanceLog(performance_dir), seeds, episode_ticks)
    with MalmoServer(port, game) as server:
        with suppress(KeyboardInterrupt):
            signal.signal(signal.SIGTERM, signal.default_int_handler)
            log.info("This is the embedded world, not Minecraft. Set MINERL_AGENT_PORTS=%d.", server.port)
            # minerl's launcher waits for these two lines.
            print(
                f"***** Start MalmoEnvServer on port {server.port}\nCLIENT enter state: DORMANT", flush=True
            )
            server.serve_forever(poll_interval=0.1)
        server.lock.acquire()  # never released, so that no step runs after the final log is written
        game.quit()
