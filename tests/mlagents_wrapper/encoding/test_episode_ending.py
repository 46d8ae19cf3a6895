"""Why an episode is said to have ended."""

import pytest

from mlagents_wrapper.brain import EpisodeRecord
from mlagents_wrapper.encoding.episode_log import EpisodeLog
from mlagents_wrapper.tasks import get_task


@pytest.mark.parametrize(
    ("given", "steps", "ending"),
    [({"log": 60}, 500, "goal"), (None, 500, "death"), (None, 7995, "time limit")],
)
def test_given_logs_count_and_the_games_clock_may_run_out_early(given, steps, ending):
    episode = EpisodeRecord(0)
    log = EpisodeLog(episode, get_task("MineRLTreechop-v0"), [], given)
    episode.steps = steps
    log.note([], [[]], [4.0])
    log.end(4.0, max_reached=False)
    assert episode.ending == ending
