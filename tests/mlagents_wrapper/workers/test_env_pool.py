from itertools import count

import numpy as np
import pytest

from mlagents_wrapper.settings import WrapperSettings
from mlagents_wrapper.support.errors import UserError
from mlagents_wrapper.tasks import DEFAULT_ENV
from mlagents_wrapper.workers.env_group import EnvSpec
from mlagents_wrapper.workers.env_pool import EnvPool
from mlagents_wrapper.workers.processes import InlineWorker
from mlagents_wrapper.workers.remote import WorkerError


def pool_of(factory, envs=3, env_id=DEFAULT_ENV):
    return EnvPool(EnvSpec(factory, env_id, WrapperSettings(frame_skip=4)), envs, workers=2)


def idle(pool, max_ticks=np.inf):
    turns = []
    while turn := pool.receive():
        turns.append(turn)
        pool.respond(turn, np.zeros((len(turn.info.agents), 12), int), max_ticks)
    return turns


def test_each_seed_is_played_once_and_every_tick_is_counted():
    with pool_of("tests.helpers.toys:image") as pool:
        pool.start(iter(range(7)))
        episodes = [episode for turn in idle(pool) for episode in turn.finished.values()]
        assert sorted(episode.seed for episode in episodes) == list(range(7))
        assert pool.usage.ticks == 70


@pytest.mark.parametrize("budget", [0, 3, 57, 100])
def test_the_tick_budget_is_used_and_never_exceeded(budget):
    with pool_of("tests.helpers.toys:image") as pool:
        pool.start(count())
        played = sum(turn.ticks for turn in idle(pool, budget))
    assert budget - 8 < played == pool.usage.ticks <= budget


@pytest.mark.parametrize(("groups", "patience", "together"), [(5, 0, 1), (16, 0, 16), (16, 1, 1)])
def test_only_many_groups_in_no_fixed_order_are_answered_together(groups, patience, together):
    spec = EnvSpec("tests.helpers.toys:image", DEFAULT_ENV, WrapperSettings())
    with EnvPool(spec, groups, groups, patience=patience, start_worker=InlineWorker) as pool:
        pool.start(count())
        assert len(pool.receive_all()) == together


def test_a_failure_behind_a_finished_episode_loses_no_world(monkeypatch):
    spec, played = EnvSpec("tests.helpers.toys:image", DEFAULT_ENV, WrapperSettings(frame_skip=10)), []
    result, calls = InlineWorker.result, count()

    def fail_once(worker):
        if next(calls) == 10:  # the second group's only step
            raise WorkerError("The game crashed.")
        return result(worker)

    monkeypatch.setattr(InlineWorker, "result", fail_once)
    with EnvPool(spec, 9, 9, start_worker=InlineWorker) as pool:
        pool.start(iter(range(20)))
        while turns := pool.receive_all():
            for turn in turns:
                played += [episode.seed for episode in turn.finished.values()]
                pool.respond(turn, np.zeros((1, 12), int))
    assert sorted(played) == list(range(20))


def test_a_stalled_episode_ends_as_at_a_time_limit():
    with pool_of("minerl_sim:make", envs=1) as pool:
        pool.start(iter([0]), stall_ticks=40)
        last = idle(pool)[-1]
    assert (last.finished[0].steps, last.info.local_done[0], last.info.max_reached[0]) == (40, True, True)


def test_a_workers_complaint_reaches_the_user():
    with pool_of("minerl_sim:make", env_id="MineRLNope-v0") as pool:
        pool.start(count())
        with pytest.raises(UserError, match="Unknown task"):
            pool.receive()
