"""Which demonstrations are kept from cloning, so that the clone can be scored on them."""

from typing import NamedTuple

import numpy as np

from mlagents_wrapper.tasks import get_task
from trainers.data.minibatches import Steps

_LEAST_TAIL = 0.1


class Split(NamedTuple):
    first_ticks: dict[int, int]
    """For each held-out episode's number, the tick from which it is held out."""
    held: np.ndarray
    """Whether each step is, as (entries, sequence length). A sequence with any such step is not cloned."""


def hold_out(steps: Steps, share: float, rng: np.random.Generator) -> Split:
    """Whole episodes of each task, or the end of a task's only stream. Each task keeps some to clone."""
    split = Split({}, np.zeros_like(steps.real))
    if share == 0:
        return split

    tasks: dict[str, list[int]] = {}
    for number in np.unique(steps.episode).tolist():
        task = get_task(steps.sources[number].env_id).sparse_id if steps.sources else ""
        tasks.setdefault(task, []).append(number)

    for numbers in tasks.values():
        if len(numbers) > 1:
            count = min(max(round(share * len(numbers)), 1), len(numbers) - 1)
            chosen = rng.choice(numbers, count, replace=False).tolist()
            first_tick = 0
        elif steps.sources:
            chosen = numbers
            ticks = steps.sources[numbers[0]].ticks
            first_tick = ticks - round(max(share, _LEAST_TAIL) * ticks)
        else:
            continue
        held = np.isin(steps.episode, chosen)[:, None] & (steps.tick >= first_tick) & steps.real
        if 0 < held.any(axis=1).sum() < np.isin(steps.episode, numbers).sum():
            split.first_ticks.update(dict.fromkeys(sorted(chosen), first_tick))
            split.held[held] = True
    return split
