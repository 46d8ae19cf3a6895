"""95% intervals that cover both the training seeds and the test worlds."""

import numpy as np
from scipy import stats

_RESAMPLES = 4000


def mean_interval(scores: np.ndarray) -> tuple[float, float] | None:
    """`scores` has a row for each seed and a column for each world. One episode gives None."""
    if not (found := _interval([scores])):
        return None
    return (max(found[0], 0.0), found[1]) if scores.min() >= 0 else found


def difference_interval(scores: np.ndarray, others: np.ndarray) -> tuple[float, float] | None:
    """Of the first's mean less the second's. Both played the same worlds, so a world's luck cancels."""
    return _interval([scores, -others])


def _interval(tables: list[np.ndarray]) -> tuple[float, float] | None:
    """A two-level bootstrap of the sum of the tables' means: it draws seeds, and worlds for all to share.

    scipy's `bootstrap` refuses a level with one member, such as a single seed.
    """
    if all(table.size == 1 for table in tables):
        return None
    rng = np.random.default_rng(0)

    def weights(count: int) -> np.ndarray:
        return rng.multinomial(count, np.full(count, 1 / count), _RESAMPLES) / count

    worlds, mean = weights(tables[0].shape[1]), sum(table.mean() for table in tables)
    draws = sum(((weights(len(table)) @ table) * worlds).sum(1) for table in tables)
    levels = [*(table.mean(1) for table in tables), np.sum([table.mean(0) for table in tables], 0)]
    low, high = mean + _widening(levels) * (np.quantile(draws, [0.025, 0.975]) - mean)
    return float(low), float(high)


def _widening(levels: list[np.ndarray]) -> float:
    """A bootstrap of a few seeds is far too narrow. Each level's share of the variance gets Student's t."""
    plain = sum(means.var() / len(means) for means in levels)
    widened = sum(
        (stats.sem(means) * stats.t.ppf(0.975, len(means) - 1)) ** 2 for means in levels if len(means) > 1
    )
    return float(np.sqrt(widened / plain) / stats.norm.ppf(0.975)) if plain else 1.0
