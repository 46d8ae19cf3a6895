"""Which of a run's models to keep: the first, unless play shows a successor to be better."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

Validation = dict[str, Any]
# A mean over a few dozen episodes is partly luck. benchmarks/choice.py shows how often this margin errs.
_STANDARD_ERRORS = 0.7


class Contest(NamedTuple):
    """Two validated models, by the task's own score on the worlds that both played."""

    holder: Validation
    challenger: Validation
    worlds: int
    holder_score: float
    challenger_score: float
    margin: float
    """The lead that the challenger needs."""

    @property
    def is_won(self) -> bool:
        return self.challenger_score - self.holder_score > self.margin

    @property
    def winner(self) -> Validation:
        return self.challenger if self.is_won else self.holder


def contest(holder: Validation, challenger: Validation) -> Contest:
    # Every validation begins at the same world, so the shorter one's worlds are common to both.
    pairs = zip(holder["episodes"], challenger["episodes"], strict=False)
    before, after = np.array([(old["score"], new["score"]) for old, new in pairs]).T
    worlds = len(before)
    margin = 0.0  # one world gives no measure of luck
    if worlds > 1:
        margin = _STANDARD_ERRORS * float(np.std(after - before, ddof=1) / np.sqrt(worlds))
    return Contest(holder, challenger, worlds, float(before.mean()), float(after.mean()), margin)


def last_contest(validations: Sequence[Validation]) -> Contest | None:
    """Each model in turn challenges the best so far, so the last contest's winner is the best of all."""
    ordered = sorted(validations, key=lambda validation: validation["step"])
    latest = None
    for challenger in ordered[1:]:
        holder = latest.winner if latest else ordered[0]
        latest = contest(holder, challenger)
    return latest
