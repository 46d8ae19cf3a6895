"""A local Ray cluster that can reach nothing but loopback, for tests and benchmarks."""

import os
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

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
    """The head's address, and a function that kills the other node."""
    import ray
    from ray.cluster_utils import Cluster

    node = {"num_cpus": 2, "object_store_memory": 100 * 2**20}
    quick_to_notice = {"health_check_initial_delay_ms": 0, "health_check_period_ms": 500}
    cluster = Cluster(
        True, head_node_args=node | {"include_dashboard": False, "_system_config": quick_to_notice}
    )
    try:
        second = cluster.add_node(**node)
        yield cluster.address, lambda: cluster.remove_node(second, allow_graceful=False)
    finally:
        ray.shutdown()
        cluster.shutdown()
