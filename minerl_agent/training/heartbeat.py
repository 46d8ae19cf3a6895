"""Keeps the evaluator from taking a game that waits for us as finished.

It gives up unless an instance shows within 180 s, and closes one whose count of ticks stands still that long.
"""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import numpy as np

from minerl_agent.configuration.run_settings import TRAINING_WORLDS
from minerl_agent.training.budget import Deadline
from minerl_agent.training.run import Run
from mlagents_wrapper.workers.env_pool import EnvPool, EnvsLost, Heartbeat

log = logging.getLogger("minerl_agent")
IDLE_SECONDS = 45.0  # a beat takes two resets on top, of about 20 s each


@contextmanager
def keeping_alive(run: Run, pool: EnvPool, first_beat: Deadline, under_evaluator: bool) -> Iterator[None]:
    """Starts one game, and keeps it playing while the caller leaves the pool alone."""
    idle = np.zeros((1, len(run.brain.vector_action_space_size)), np.int32)
    pool.heartbeat = Heartbeat(IDLE_SECONDS, idle, TRAINING_WORLDS, run.settings.usable_ticks)
    alive = _beat(pool, first_beat.passed)
    run.state.served |= pool.served
    over = threading.Event()

    def go_on() -> None:
        while not over.wait(IDLE_SECONDS / 10):
            if not _beat(pool, over.is_set):
                return

    if not (alive and under_evaluator):
        pool.heartbeat = None
        yield
        return
    thread = threading.Thread(target=go_on, daemon=True)
    thread.start()
    try:
        yield
    finally:
        over.set()
        thread.join()


def _beat(pool: EnvPool, stop: Callable[[], bool]) -> bool:
    try:
        pool.beat()
        pool.receive(stop)
    except EnvsLost as error:
        log.warning("%s Going on without it.", error)
        return False
    return True
