"""How often each demonstrated step is drawn. Arrays have a row for each entry, in the order of play."""

import numpy as np

_HALF_LIFE_DECISIONS = 16
_GREATEST_RARITY = 10  # so that a few crafts cannot take over


def stage_weights(rewards: np.ndarray, begins: np.ndarray, entries: np.ndarray, balance: float) -> np.ndarray:
    """A stage is the steps that follow the same number of rewards. The longer, the less each counts."""
    rewarded = (rewards > 0).sum(axis=1)
    earlier = np.cumsum(rewarded) - rewarded
    stages = (earlier - np.maximum.accumulate(earlier * begins))[entries]
    return np.bincount(stages)[stages] ** -float(balance)


def rare_gain_nearness(gained: np.ndarray, begins: np.ndarray) -> np.ndarray:
    """From 0 to 1: how rare an item each entry leads to, and how soon. `gained` is (entries, length, items).

    The item that is gained most often counts for nothing.
    """
    counts, length = gained.sum(axis=(0, 1)), gained.shape[1]
    rarity = np.minimum(counts.max(initial=0) / counts.clip(1), _GREATEST_RARITY)
    worth = (np.sqrt(rarity) - 1) / (np.sqrt(_GREATEST_RARITY) - 1)
    nearness, places, episodes = np.zeros(len(gained)), np.arange(len(gained)), np.cumsum(begins)
    for item in np.flatnonzero(counts):
        gains = np.flatnonzero(gained[:, :, item].any(axis=1))
        following = gains[np.searchsorted(gains, places[: gains[-1] + 1])]
        before = slice(len(following))
        decay = 0.5 ** ((following - places[before]) * length / _HALF_LIFE_DECISIONS)
        nearness[before] = np.maximum(
            nearness[before], worth[item] * decay * (episodes[following] == episodes[before])
        )
    return nearness
