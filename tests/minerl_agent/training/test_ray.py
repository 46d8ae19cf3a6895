"""A sweep's runs, and env workers, on one Ray cluster of two nodes, which the manual's commands start."""

import json
import logging
import os
import subprocess
import sys
from contextlib import nullcontext, redirect_stdout
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch

import pytest

from tests.helpers.ray_cluster import can_isolate, run_isolated, two_nodes

pytest.importorskip("ray")
pytestmark = pytest.mark.skipif(not can_isolate(), reason="needs unshare and ip")
BUDGET = 6000
PLUGIN = """
import os, sys
if "pytest" not in sys.modules:
    node, log = os.environ["RAY_RAYLET_PID"], os.readlink("/proc/self/fd/2")
    print("The plugin is on node", node, "in", log, file=sys.stderr)
    assert not os.path.exists("shared"), "failing on purpose"
"""


def sweep(address, output):
    from minerl_agent.cli import main

    flags = f"--env CartPole-v1 --output {output} --episodes 1 --plugin on_node.py --json".split()
    flags += [f"--set=ray_address={address}", "--set=max_steps=16", "--set=num_epoch=1"]
    with Path(f"{output}.json").open("w") as file, redirect_stdout(file), pytest.raises(SystemExit):
        main(["sweep", *flags])


def refusal_with_token(address, token):
    """What a machine with that token, or with none, is told. Ray reads it once in each process."""
    script = f"from mlagents_wrapper.workers.ray_worker import connect; connect({address!r})"
    environment = os.environ | {"HOME": os.fspath(Path.cwd())}
    if token:
        environment["RAY_AUTH_TOKEN"] = token
    done = subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True, text=True)
    return done.stderr.splitlines()[-1]


def sweep_then_train_and_lose_a_node():
    from benchmarks.speed import ray_workers
    from minerl_agent.configuration.flags import Flags
    from minerl_agent.training.pipeline import train_model
    from mlagents_wrapper.support.errors import UserError
    from mlagents_wrapper.workers.ray_worker import connect

    def train(address, **options):
        settings = (f"ray_address={address}", "num_workers=4", "max_steps=4000", f"budget.max_ticks={BUDGET}")
        return train_model(Flags(env="tests.helpers.gym_toys:Counted-v0", assignments=settings, **options))

    logging.basicConfig()
    with pytest.raises(UserError, match=r"no Ray cluster at '127\.0\.0\.1:1'"):
        train("127.0.0.1:1")
    with two_nodes() as (address, lose_node):
        Path("no-token.txt").write_text(refusal_with_token("auto", None))
        Path("wrong-token.txt").write_text(refusal_with_token(address, "0123abcd"))
        Path("on_node.py").write_text(PLUGIN)
        unseen = nullcontext(SimpleNamespace(name="a file that no node sees"))
        with patch("minerl_agent.experiments.cluster.NamedTemporaryFile", return_value=unseen):
            sweep("auto", "sent")
        sweep(address, "shared")
        connect(address)
        ray_workers(tiny=True)
        to_lose = [lose_node]
        result = train(address, on_progress=lambda share: share > 0.5 and to_lose and to_lose.pop()())
    Path("result.json").write_text(json.dumps(result))


@pytest.fixture(scope="module")
def cluster_run(tmp_path_factory):
    """The working folder, and the process that used the cluster."""
    folder = tmp_path_factory.mktemp("ray")
    (folder / "ticks").mkdir()
    with pytest.MonkeyPatch.context() as variables:
        variables.setenv("TICK_FOLDER", os.fspath(folder / "ticks"))
        done = run_isolated(
            sweep_then_train_and_lose_a_node, cwd=folder, capture_output=True, text=True, timeout=300
        )
    assert done.returncode == 0, done.stderr
    return folder, done


@pytest.mark.parametrize(("output", "status"), [("sent", "finished"), ("shared", "failed")])
def test_a_sweeps_folders_come_back_with_or_without_a_shared_disk(cluster_run, output, status):
    folder, _ = cluster_run
    [run] = json.loads((folder / f"{output}.json").read_text())["runs"]
    log = (folder / run["folder"] / "sweep.log").read_text()
    assert run["status"] == status, log
    assert "The plugin is on node" in log
    assert (f"in {folder / output}" in log) == (output == "shared")


@pytest.mark.parametrize("case", ["no-token", "wrong-token"])
def test_a_machine_without_the_heads_token_is_told_to_copy_it(cluster_run, case):
    refusal = (cluster_run[0] / f"{case}.txt").read_text()
    assert "UserError" in refusal and "~/.ray/auth_token" in refusal
    assert "no Ray cluster" not in refusal


def test_the_ray_benchmark_runs(cluster_run):
    assert "1 Ray workers: " in cluster_run[1].stdout


def test_training_outlives_a_node_and_counts_every_step(cluster_run):
    project, done = cluster_run
    ticks = project / "ticks"
    assert "is being relaunched" in done.stderr

    nodes = {path.name.partition("-")[0] for path in ticks.iterdir()}
    assert len(nodes) == 2
    played = sum(path.stat().st_size for path in ticks.iterdir())
    charged = json.loads((project / "result.json").read_text())["env_steps"]
    last = json.loads((project / "train/run/ppo/metrics.jsonl").read_text().splitlines()[-1])
    # Each of the 16 envs may have had a tick under way, when its node was lost and at the end.
    assert 4000 <= last["step"] <= played <= charged <= 4000 + 3 * 16
