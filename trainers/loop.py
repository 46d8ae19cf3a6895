"""The one loop that plays envs, with or without a trainer learning from them."""

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

import numpy as np

from mlagents_wrapper.brain import BrainInfo
from mlagents_wrapper.workers.env_group import StepResult
from mlagents_wrapper.workers.env_pool import EnvPool

if TYPE_CHECKING:
    from trainers.policy import ActionInfo, Policy
    from trainers.trainer import Trainer


def play(
    pool: EnvPool,
    policy: "Policy",
    trainer: "Trainer | None" = None,
    max_ticks: float = np.inf,
    rng: np.random.Generator | None = None,
    stop: Callable[[], bool] = lambda: False,
) -> Iterator[StepResult]:
    """Yield a started pool's results, until its episodes are over, it has played `max_ticks`, or `stop()`."""
    acted: dict[int, tuple[BrainInfo, ActionInfo]] = {}
    if trainer is not None:
        trainer.end_episode()
        if trainer.is_ready_update():  # it has demonstrations to begin with
            trainer.update_policy()
    while result := pool.receive(lambda: stop() or (trainer is not None and trainer.stop_training)):
        decided = policy.get_action(result.info, rng)
        pool.respond(result, decided.action, max_ticks)  # first, so that the envs work while we do
        if trainer is not None and result.group in acted:
            before, earlier = acted[result.group]
            trainer.add_experiences(before, result.info, earlier.outputs)
            trainer.process_experiences(before, result.info)
            if trainer.is_ready_update():
                trainer.update_policy()
        acted[result.group] = result.info, decided
        yield result
