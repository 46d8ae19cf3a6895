import numpy as np
import pytest

from benchmarks.choice import CLONES, mean_score, share_published, successor
from minerl_agent.configuration.flags import Flags
from minerl_agent.configuration.precedence import load_settings
from minerl_agent.training.choice import last_contest


def winner(*scores):
    validations = [
        {"step": step, "episodes": [{"seed": world, "score": score} for world, score in enumerate(each)]}
        for step, each in enumerate(scores)
    ]
    return last_contest(validations).winner["step"]


@pytest.mark.parametrize(
    ("scores", "chosen"),
    [
        (([99, 163, 35, 99], [163, 99, 35, 131]), 0),  # a lead within the noise
        (([99, 99], [99, 99]), 0),
        (([547, 547, 0, 0], [163, 163, 99, 99]), 0),  # more milestones, and a lower score
        (([163, 163, 99, 99], [547, 547, 35, 35]), 1),
        (([-400, -300, -900], [-150, -160, -170]), 1),
        (([1, 1], [9, 9], [5, 5]), 1),  # the last must beat the best, and not the first
        (([5, 5], [1, 1], [9, 9]), 2),
        (([5, 5], [1, 1, 99, 99]), 0),  # only the worlds that both played
    ],
)
def test_a_successor_must_be_shown_better_by_the_tasks_own_score(scores, chosen):
    assert winner(*scores) == chosen


@pytest.mark.parametrize(("name", "published"), list(zip(CLONES, (270, 319, 394, 377), strict=True)))
def test_the_diamond_preset_seldom_publishes_a_worse_model_and_mostly_a_better_one(name, published):
    episodes = load_settings(Flags("diamond"), "diamond").validation.episodes
    rates = np.array(CLONES[name])
    assert mean_score(rates) == pytest.approx(published, abs=1)
    assert mean_score(successor(rates, 80)) == pytest.approx(mean_score(rates) + 80, abs=1)
    assert share_published(CLONES[name], -40, episodes, trials=2000) <= 0.1
    assert share_published(CLONES[name], 80, episodes, trials=2000) >= 0.75
