"""Simulates how often validation publishes a successor that is truly worse or better than its clone."""

import argparse

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit, logit

from benchmarks.options import parse
from minerl_agent.configuration.flags import Flags
from minerl_agent.configuration.precedence import load_settings
from minerl_agent.training.choice import contest

# The score on reaching a wooden pickaxe, a stone one, iron ore, an ingot, an iron pickaxe, a diamond.
_SCORES = np.array([0, 19, 99, 163, 291, 547, 1571])
# The share of episodes that reach each of those, for four measured clones. The ingot's share is the one that
# gives their mean scores: 270, 319, 394 and 377.
CLONES = {
    "human, seed 0": (0.97, 0.935, 0.585, 0.427, 0.31, 0.005),
    "human, seed 1": (0.955, 0.915, 0.635, 0.531, 0.465, 0.0),
    "tidy, seed 0": (0.99, 0.94, 0.795, 0.746, 0.56, 0.01),
    "tidy, seed 1": (0.98, 0.935, 0.77, 0.74, 0.485, 0.015),
}


def mean_score(rates: np.ndarray) -> float:
    return float(rates @ np.diff(_SCORES))


def successor(rates: np.ndarray, gain: float) -> np.ndarray:
    """The rates of a model that scores `gain` more, by one change in the log odds of every item."""

    def shifted(change: float) -> np.ndarray:
        return expit(logit(rates) + change)

    return shifted(brentq(lambda change: mean_score(shifted(change)) - mean_score(rates) - gain, -5, 5))


def share_published(clone: tuple[float, ...], gain: float, episodes: int, trials: int) -> float:
    """The two models' luck is independent, which is the hard case: real ones share their worlds' luck."""
    rng = np.random.default_rng(0)

    def validation(rates: np.ndarray) -> dict:
        reached = (rng.random((episodes, 1)) < rates).sum(axis=1)
        return {"episodes": [{"score": score} for score in _SCORES[reached]]}

    before = np.array(clone)
    after = successor(before, gain)
    return sum(contest(validation(before), validation(after)).is_won for _ in range(trials)) / trials


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=20_000)
    parser.add_argument("--set", action="append", default=[], metavar="KEY.PATH=VALUE")
    options = parse(parser, trials=10)
    episodes = load_settings(Flags("diamond", tuple(options.set)), "diamond").validation.episodes
    for name, clone in CLONES.items():
        worse = share_published(clone, -40, episodes, options.trials)
        better = share_published(clone, 80, episodes, options.trials)
        print(f"{name}, {episodes} episodes: 40 worse is published {worse:.1%}, and 80 better {better:.1%}")


if __name__ == "__main__":
    main()
