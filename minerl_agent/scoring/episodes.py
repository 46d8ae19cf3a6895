"""Plays whole episodes and sums them up."""

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from minerl_agent.scoring.dead_ends import commonest, dead_end
from minerl_agent.scoring.info_numbers import summarise_info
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
    episode_ticks: int = 0,
) -> list[EpisodeRecord] | None:
    """One episode on each world. None if `stop()` came first: the short episodes alone would mislead.

    Given the most ticks that an episode lasts, the progress bar counts ticks and not episodes.
    """
    episodes: list[EpisodeRecord] = []
    pool.start(iter(seeds), stall_ticks)
    rng = np.random.default_rng(seeds.start)
    ticks = 0
    total = len(seeds) * episode_ticks
    with progress_bar(title, total or len(seeds)) as show:
        for result in play(pool, policy, max_ticks=max_ticks, rng=rng, stop=stop):
            episodes += result.finished.values()
            watch(result)
            ticks += result.ticks
            if total:
                ticks += sum(episode_ticks - episode.steps for episode in result.finished.values())
                show(min(ticks, total), f"ticks; {len(episodes)} of {len(seeds)} episodes are over")
            else:
                show(len(episodes), f"episodes; {ticks:,} ticks played")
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


def diagnose(episodes: Sequence[EpisodeRecord], env_id: str) -> dict[str, Any]:
    """`summarise`, with each episode's last `info`, or for a MineRL task its log and its dead end."""
    summary = summarise(episodes, env_id)
    if env_id not in TASKS:
        for row, episode in zip(summary["episodes"], episodes, strict=True):
            row["info"] = episode.info
        return summary | {"info": summarise_info([episode.info for episode in episodes])}
    dead_ends = [dead_end(episode, TASKS[env_id]) for episode in episodes]
    for row, episode, reason in zip(summary["episodes"], episodes, dead_ends, strict=True):
        row |= {key: getattr(episode, key) for key in ("milestones", "ending", "inventory", "failed_actions")}
        row["dead_end"] = str(reason) if reason else None
    mean = geometric_mean(summary["item_rates"]) if summary["item_rates"] else None
    return summary | {"geometric_mean": mean, "dead_ends": commonest(dead_ends)}


def geometric_mean(rates: Mapping[str, float]) -> float:
    """As Crafter's score: each rate is offset by 1%, so that one item never reached does not make it 0."""
    return float(np.expm1(np.log1p(100 * np.array(list(rates.values()))).mean()) / 100)
