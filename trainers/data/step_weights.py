"""How often each demonstrated step is drawn. Arrays have a row for each entry, in the order of play."""

import numpy as np

_HALF_LIFE_DECISIONS = 16
_GREATEST_RARITY = 10  # so that a few crafts cannot take over


def stage_weights(rewards: np.ndarray, begins: np.ndarray, entries: np.ndarray, balance: float) -> np.ndarray:
    """A stage is the steps that follow the same number of rewards. The longer, the less each counts."""
    rewarded = (rewards > 0).sum(axis=1)
    earlier = np.cumsum(rewarded) - rewarded
    in_earlier_runs = np.maximum.accumulate(np.where(begins, earlier, 0))
    stages = (earlier - in_earlier_runs)[entries]
    return np.bincount(stages)[stages] ** -float(balance)


def rare_gain_nearness(gained: np.ndarray, begins: np.ndarray) -> np.ndarray:
    """From 0 to 1: how rare an item each entry leads to, and how soon. `gained` is (entries, length, items).

    The item that is gained most often counts for nothing.
    """
    counts = gained.sum(axis=(0, 1))
    length = gained.shape[1]
    rarity = np.minimum(counts.max(initial=0) / counts.clip(1), _GREATEST_RARITY)
    worth = (np.sqrt(rarity) - 1) / (np.sqrt(_GREATEST_RARITY) - 1)
    nearness = np.zeros(len(gained))
    for item in np.flatnonzero(counts):
        decisions = steps_until(gained[:, :, item].max(axis=1), begins) * length
        nearness = np.maximum(nearness, worth[item] * 0.5 ** (decisions / _HALF_LIFE_DECISIONS))
    return nearness


def steps_until(happens: np.ndarray, begins: np.ndarray) -> np.ndarray:
    """The rows from each to the next where it happens. Infinite if the run ends first."""
    places = np.arange(len(happens))
    runs = np.append(np.cumsum(begins), -1)  # the row past the end belongs to no run
    following = np.minimum.accumulate(np.where(happens, places, len(happens))[::-1])[::-1]
    return np.where(runs[following] == runs[:-1], following - places, np.inf)
