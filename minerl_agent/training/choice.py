"""Which of the validated models to keep, given that a few episodes' mean score is mostly luck."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from mlagents_wrapper.tasks import TASKS

Validation = dict[str, Any]


def best_validation(validations: Sequence[Validation], env_id: str) -> Validation | None:
    """The latest, unless an earlier one beats it on the same worlds by more than a standard error.

    Where each milestone pays double the last, scores are compared by their logs, which count milestones.
    """
    has_ladder = env_id in TASKS and len(TASKS[env_id].milestones) > 1

    def scores(validation: Validation) -> dict[int, float]:
        episodes = validation["episodes"]
        return {e["seed"]: np.log1p(e["score"]) if has_ladder else e["score"] for e in episodes}

    best = None
    for later in validations:
        ours, theirs = scores(best or later), scores(later)
        leads = [ours[world] - theirs[world] for world in ours.keys() & theirs.keys()]
        error = np.std(leads, ddof=1) / np.sqrt(len(leads)) if leads[1:] else 0
        if not leads or np.mean(leads) <= error:
            best = later
    return best
