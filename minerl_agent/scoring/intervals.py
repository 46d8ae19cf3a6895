"""95% intervals of a mean score, by a bootstrap. Scores are far from normal: one diamond pays 1,024.

Scores come as one for each world, or as a table with a row of those for each training seed.
"""

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats

_BATCHES = 40
_RESAMPLES_PER_BATCH = 100  # all at once, those of a very long test would fill the memory


def mean_interval(scores: ArrayLike) -> tuple[float, float] | None:
    """Returns None for a single episode. If no score is negative, the interval stops at 0."""
    table = np.atleast_2d(scores)
    interval = _interval([table])
    if interval is None or table.min() < 0:
        return interval
    low, high = interval
    return max(low, 0.0), high


def difference_interval(scores: ArrayLike, others: ArrayLike) -> tuple[float, float] | None:
    """For the first mean less the second. Both played the same worlds, so a world's luck cancels."""
    return _interval([np.atleast_2d(scores), -np.atleast_2d(others)])


def _interval(tables: list[np.ndarray]) -> tuple[float, float] | None:
    """The interval of the sum of the tables' means. scipy's `bootstrap` would refuse a single seed."""
    if all(table.size == 1 for table in tables):
        return None
    rng = np.random.default_rng(0)
    resampled = np.concatenate([_resample(tables, rng) for _ in range(_BATCHES)])
    mean = sum(table.mean() for table in tables)
    low, high = mean + _widening(tables) * (np.quantile(resampled, [0.025, 0.975]) - mean)
    return float(low), float(high)


def _resample(tables: list[np.ndarray], rng: np.random.Generator) -> np.ndarray:
    """Each resample draws seeds for each table, and worlds that all the tables share."""

    def weights(count: int) -> np.ndarray:
        return rng.multinomial(count, np.full(count, 1 / count), _RESAMPLES_PER_BATCH) / count

    worlds = weights(tables[0].shape[1])
    by_world = sum(weights(len(table)) @ table for table in tables)
    return (by_world * worlds).sum(axis=1)


def _widening(tables: list[np.ndarray]) -> float:
    """A bootstrap of a few values is far too narrow. Each level's share of the variance gets Student's t."""
    seed_means = [table.mean(axis=1) for table in tables]
    world_means = np.sum([table.mean(axis=0) for table in tables], axis=0)
    levels = [means for means in (*seed_means, world_means) if len(means) > 1]
    plain = sum(means.var() / len(means) for means in levels)
    if not plain:
        return 1.0
    widened = sum((stats.sem(means) * stats.t.ppf(0.975, len(means) - 1)) ** 2 for means in levels)
    return float(np.sqrt(widened / plain) / stats.norm.ppf(0.975))
