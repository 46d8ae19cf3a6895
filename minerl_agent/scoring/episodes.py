"""Plays whole episodes and sums them up."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from mlagents_wrapper.brain import EpisodeRecord
from mlagents_wrapper.support.progress import progress_bar
from mlagents_wrapper.tasks import TASKS
from mlagents_wrapper.workers.env_group import StepResult
from mlagents_wrapper.workers.env_pool import EnvPool
from trainers.loop import play

if TYPE_CHECKING:
    from trainers.policy import Policy


def play_episodes(
    pool: EnvPool,
    policy: "Policy",
    seeds: range,
    title: str,
    stop: Callable[[], bool] = lambda: False,
    max_ticks: float = np.inf,
    stall_ticks: float = np.inf,
    watch: Callable[[StepResult], None] = lambda _: None,
) -> list[EpisodeRecord] | None:
    """One episode on each world. None if `stop()` came first: the short episodes alone would mislead."""
    episodes: list[EpisodeRecord] = []
    pool.start(iter(seeds), stall_ticks)
    with progress_bar(title, len(seeds)) as show:
        for result in play(
            pool, policy, max_ticks=max_ticks, rng=np.random.default_rng(seeds.start), stop=stop
        ):
            episodes += result.finished.values()
            watch(result)
            show(len(episodes))
    return sorted(episodes, key=lambda episode: episode.seed or 0) if len(episodes) == len(seeds) else None


def summarise(episodes: Sequence[EpisodeRecord], env_id: str) -> dict[str, Any]:
    return {
        "mean_score": float(np.mean([episode.score for episode in episodes])),
        "item_rates": {
            item: float(np.mean([item in episode.items for episode in episodes]))
            for item in (TASKS[env_id].milestones if env_id in TASKS else ())
        },
        "episodes": [{"seed": e.seed, "score": e.score, "steps": e.steps} for e in episodes],
    }
