"""The kit's parser closes an instance whose count of ticks stands still for 180 s. Here time runs faster."""

import time
from itertools import pairwise

import numpy as np

from minerl_agent.configuration.flags import Flags
from minerl_agent.training import heartbeat, pipeline
from mlagents_wrapper.settings import WrapperSettings
from mlagents_wrapper.tasks import DEFAULT_ENV
from mlagents_wrapper.workers.env_group import EnvSpec
from mlagents_wrapper.workers.env_pool import EnvPool, Heartbeat
from tests.helpers.minerls import python_with_minerl
from tests.helpers.servers import status_of
from tests.helpers.streams import write_stream

IDLE_SECONDS, PARSERS_PATIENCE = 0.5, 4


def test_the_count_of_ticks_never_stands_still_through_a_long_cloning(project, server, monkeypatch):
    python_with_minerl("0.4.4", "")
    write_stream(project / "data")
    monkeypatch.setenv("MINERL_AGENT_PORTS", str(server.port))
    monkeypatch.setattr(heartbeat, "IDLE_SECONDS", IDLE_SECONDS)
    first_seen, clone = {}, pipeline.clone

    def slow_clone(*arguments):
        end = time.monotonic() + 1.5 * PARSERS_PATIENCE
        while (now := time.monotonic()) < end:
            first_seen.setdefault(status_of(project / "performance")["totalNumberSteps"], now)
            time.sleep(0.05)
        first_seen["the end"] = now
        clone(*arguments)

    monkeypatch.setattr(pipeline, "clone", slow_clone)
    result = pipeline.train_model(Flags("tiny.yaml", ("num_envs=1",), evaluator=True))
    assert max(later - earlier for earlier, later in pairwise(first_seen.values())) < PARSERS_PATIENCE
    assert result["env_steps"] >= 4 * (40 + len(first_seen) - 1)


def test_a_game_with_no_episode_left_beats_while_another_plays_and_within_the_budget():
    idle = np.zeros((1, 12), int)
    with EnvPool(
        EnvSpec("tests.helpers.toys:image", DEFAULT_ENV, WrapperSettings()), envs=2, workers=2
    ) as pool:
        for worlds in ([0, 1], [2]):
            pool.start(iter(worlds))
            finished = []
            while turn := pool.receive():
                finished += [episode.seed for episode in turn.finished.values()]
                pool.respond(turn, idle)
                time.sleep(0.02)
            assert sorted(finished) == worlds
            pool.heartbeat = Heartbeat(0.01, idle, 99, max_ticks=27)
    assert 30 < pool.usage.ticks <= 37  # three episodes of ten ticks, and the beats
