"""Env workers on a Ray cluster of two nodes."""

import json
import logging
import os
from pathlib import Path

import pytest

from tests.helpers.ray_cluster import can_isolate, run_isolated, two_nodes

pytest.importorskip("ray")
BUDGET = 6000


def train_and_lose_a_node():
    from minerl_agent.configuration.flags import Flags
    from minerl_agent.training.pipeline import train_model
    from mlagents_wrapper.support.errors import UserError

    def train(address, **options):
        settings = (f"ray_address={address}", "num_workers=4", "max_steps=4000", f"budget.max_ticks={BUDGET}")
        return train_model(Flags(env="tests.helpers.gym_toys:Counted-v0", assignments=settings, **options))

    logging.basicConfig()
    with pytest.raises(UserError, match=r"no Ray cluster at '127\.0\.0\.1:1'"):
        train("127.0.0.1:1")
    with two_nodes() as (address, lose_node):
        to_lose = [lose_node]
        result = train(address, on_progress=lambda share: share > 0.5 and to_lose and to_lose.pop()())
    Path("result.json").write_text(json.dumps(result))


@pytest.mark.skipif(not can_isolate(), reason="needs unshare and ip")
def test_training_outlives_a_node_and_counts_every_step(project, monkeypatch):
    monkeypatch.setenv("TICK_FOLDER", os.fspath(ticks := project / "ticks"))
    ticks.mkdir()
    done = run_isolated(train_and_lose_a_node, capture_output=True, text=True, timeout=240)
    assert done.returncode == 0, done.stderr
    assert "is being relaunched" in done.stderr

    nodes = {path.name.partition("-")[0] for path in ticks.iterdir()}
    assert len(nodes) == 2
    played = sum(path.stat().st_size for path in ticks.iterdir())
    charged = json.loads((project / "result.json").read_text())["env_steps"]
    last = json.loads((project / "train/run/ppo/metrics.jsonl").read_text().splitlines()[-1])
    # Each of the 16 envs may have had a tick under way, when its node was lost and at the end.
    assert 4000 <= last["step"] <= played <= charged <= 4000 + 3 * 16
