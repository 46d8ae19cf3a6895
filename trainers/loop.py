"""The one loop that plays envs, with or without a trainer learning from them."""

from collections.abc import Callable, Iterator
from contextlib import nullcontext
from typing import TYPE_CHECKING

import numpy as np

from mlagents_wrapper.brain import BrainInfo, join_agents
from mlagents_wrapper.workers.env_group import StepResult
from mlagents_wrapper.workers.env_pool import EnvPool

if TYPE_CHECKING:
    from trainers.policy import Policy
    from trainers.trainer import Trainer

Outputs = dict[str, np.ndarray]


def play(
    pool: EnvPool,
    policy: "Policy",
    trainer: "Trainer | None" = None,
    max_ticks: float = np.inf,
    rng: np.random.Generator | None = None,
    stop: Callable[[], bool] = lambda: False,
) -> Iterator[StepResult]:
    """Yield a started pool's results, until its episodes are over, it has played `max_ticks`, or `stop()`."""
    acted: dict[int, tuple[BrainInfo, Outputs]] = {}
    if trainer is not None:
        trainer.end_episode()
        if trainer.is_ready_update():  # it has demonstrations to begin with
            trainer.update_policy()

    def should_stop() -> bool:
        return stop() or (trainer is not None and trainer.stop_training)

    acting = nullcontext(policy) if trainer is None else trainer.acting()
    with acting as actor:
        while True:
            results = pool.receive_all(should_stop)
            if not results:
                return
            decisions = _decide(actor, [result.info for result in results], rng)
            # Every group is answered first, so that the envs work while the trainer does.
            for result, outputs in zip(results, decisions, strict=True):
                pool.respond(result, outputs["actions"], max_ticks)
            for result, outputs in zip(results, decisions, strict=True):
                if trainer is not None and result.group in acted:
                    _learn_from(trainer, *acted[result.group], result.info, pool.is_repeatable)
                acted[result.group] = result.info, outputs
                yield result


def _decide(policy: "Policy", infos: list[BrainInfo], rng: np.random.Generator | None) -> list[Outputs]:
    """One pass through the network for all the groups."""
    everyone = infos[0] if len(infos) == 1 else join_agents(infos)
    outputs = policy.get_action(everyone, rng).outputs
    decisions = []
    start = 0
    for info in infos:
        stop = start + len(info.agents)
        decisions.append({key: values[start:stop] for key, values in outputs.items()})
        start = stop
    return decisions


def _learn_from(
    trainer: "Trainer", before: BrainInfo, outputs: Outputs, after: BrainInfo, repeatable: bool
) -> None:
    trainer.add_experiences(before, after, outputs)
    trainer.process_experiences(before, after)
    if trainer.is_ready_update():
        trainer.update_policy()
    elif not repeatable:  # a repeatable run takes new weights only between rollouts
        trainer.finish_update(wait=False)
