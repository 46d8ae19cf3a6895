"""A local Ray cluster that can reach nothing but loopback, for tests and benchmarks."""

import os
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import psutil

from tests.helpers.manual import commands_beside

# A namespace of its own for processes too, so that all of Ray's end with the command.
_UNSHARE = ["unshare", "--map-root-user", "--net", "--pid", "--fork", "--kill-child", "--mount-proc"]
_WITH_LOOPBACK = [*_UNSHARE, "sh", "-ec", 'ip link set lo up; exec "$@"', "sh"]


def can_isolate():
    return subprocess.run(["env", *_WITH_LOOPBACK, "true"], capture_output=True).returncode == 0


def run_isolated(function, **options):
    """Calls a module's function in a new process, whose only network is loopback."""
    script = f"from {function.__module__} import {function.__name__} as f; f()"
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:  # Ray's sockets need a short path
        environment = os.environ | {
            "PYTHONPATH": str(Path(__file__).parents[2]),
            "HOME": folder,  # Ray writes a token there
            # Processes outside the namespace look dead from it, and so would lose their temporary folders.
            "TMPDIR": folder,
            "RAY_TMPDIR": folder,
            "RAY_USAGE_STATS_ENABLED": "0",
        }
        return subprocess.run([*_WITH_LOOPBACK, sys.executable, "-c", script], env=environment, **options)


@contextmanager
def two_nodes():
    """Starts a head and two nodes by the manual's commands. Call it under `run_isolated`, which ends them.

    Yields the head's address, and a function that kills the second node.
    """
    import ray

    quick_to_notice = {"RAY_health_check_initial_delay_ms": "0", "RAY_health_check_period_ms": "500"}

    def run(words):
        arguments = [word.replace("HEAD", "127.0.0.1") for word in words[1:]]
        if arguments[0] == "start":
            arguments.append(f"--object-store-memory={100 * 2**20}")
        program = Path(sys.executable).with_name("ray")
        subprocess.run([program, *arguments], env=os.environ | quick_to_notice, stdout=2, check=True)

    def raylets():
        return {process for process in psutil.process_iter() if process.name() == "raylet"}

    *on_the_head, join = [words for words in commands_beside("ray start") if words[0] == "ray"]
    for words in on_the_head:
        run(words)
    run([*join, "--num-cpus=2"])
    earlier = raylets()
    run([*join, "--num-cpus=2"])
    [second] = raylets() - earlier

    def lose_node():
        second.kill()
        while all(node["Alive"] for node in ray.nodes()):
            time.sleep(0.1)

    try:
        yield "127.0.0.1:6379", lose_node
    finally:
        ray.shutdown()
