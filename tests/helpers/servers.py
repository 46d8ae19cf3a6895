"""Runs `minerl-agent serve`, and other servers, as child processes that end with the test."""

import json
import select
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import psutil

# The first start on a machine compiles the world.
SECONDS_TO_START = 300


@contextmanager
def running(command, **options):
    with subprocess.Popen([str(word) for word in command], stdin=subprocess.DEVNULL, **options) as process:
        try:
            yield process
        finally:
            process.kill()


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def wait_until(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"not within {seconds} s"
        time.sleep(0.02)
    return result


def wait_until_ended(pids):
    for pid in pids:
        with suppress(psutil.NoSuchProcess):
            wait_until(lambda pid=pid: psutil.Process(pid).status() == psutil.STATUS_ZOMBIE)


def status_of(folder):
    return json.loads((folder / "status.json").read_text())


def episodes_in(folder):
    return [json.loads(path.read_text()) for path in sorted(folder.glob("[0-9]*.json"))]


class Server(NamedTuple):
    process: subprocess.Popen
    port: int
    folder: Path

    @property
    def ticks(self):
        """By the server's own count, which it writes every 1,000 ticks and just after a client leaves."""
        return status_of(self.folder)["totalNumberSteps"]

    @property
    def episodes(self):
        return episodes_in(self.folder)

    @property
    def log(self):
        return (self.folder / "log.txt").read_text()

    def stop(self):
        """Returns the final count of ticks."""
        self.process.terminate()
        self.process.wait(30)
        return self.ticks


@contextmanager
def serving(folder, *arguments, port=0):
    """A listening server, which counts from 0 in `folder`. `--episode-ticks N` makes its episodes short."""
    folder.mkdir(parents=True, exist_ok=True)
    command = [sys.executable, "-m", "minerl_agent", "serve", "--port", port, "--performance-dir", folder]
    with (
        (folder / "log.txt").open("w") as log,
        running([*command, *arguments], stdout=subprocess.PIPE, stderr=log) as process,
    ):
        ready = select.select([process.stdout], [], [], SECONDS_TO_START)[0]
        line = process.stdout.readline() if ready else b""
        assert b"on port" in line, (folder / "log.txt").read_text()
        yield Server(process, int(line.split()[-1]), folder)
