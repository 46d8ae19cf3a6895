import numpy as np
import pytest

from minerl_agent.scoring import intervals
from minerl_agent.scoring.intervals import difference_interval, mean_interval

TRIALS = 150


@pytest.fixture
def fewer_resamples(monkeypatch):
    monkeypatch.setattr(intervals, "_BATCHES", 4)


def test_one_models_interval_is_near_the_normal_one_for_normal_scores():
    scores = np.random.default_rng(1).normal(50, 10, 400)
    half = 1.96 * scores.std() / 20
    assert mean_interval(list(scores)) == pytest.approx((scores.mean() - half, scores.mean() + half), abs=0.1)


@pytest.mark.usefixtures("fewer_resamples")
@pytest.mark.parametrize(("seeds", "seed_spread", "world_spread"), [(2, 3, 1), (3, 3, 1), (5, 1, 5)])
def test_the_interval_holds_the_true_mean_about_95_times_in_100(seeds, seed_spread, world_spread):
    rng, held = np.random.default_rng(0), 0
    for _ in range(TRIALS):
        scores = rng.normal(0, seed_spread, (seeds, 1)) + rng.normal(0, world_spread, 20)
        low, high = mean_interval(scores + rng.normal(0, 1, scores.shape))
        held += low < 0 < high
    assert 0.91 <= held / TRIALS <= 0.99


def test_the_luck_of_shared_worlds_cancels_in_a_difference(fewer_resamples):
    rng, held, widths = np.random.default_rng(0), 0, []
    for _ in range(TRIALS):
        one, other = rng.normal(0, 100, 20) + rng.normal(0, 1, (2, 4, 1)) + rng.normal(0, 1, (2, 4, 20))
        low, high = difference_interval(one + 3, other)
        held += low < 3 < high
        widths.append(high - low)
    assert held / TRIALS >= 0.93 and np.mean(widths) < 6


def test_a_single_episode_has_no_interval_and_equal_scores_no_width():
    assert mean_interval(np.ones((1, 1))) is None
    assert mean_interval(np.ones((3, 4))) == pytest.approx((1, 1))
