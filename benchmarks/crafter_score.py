"""Trains on Crafter from scratch, and scores the run by Crafter's own protocol (Hafner, arXiv:2109.06780).

The score is the geometric mean of the achievements' success rates over all the training episodes.
"""

import argparse
import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import fmean

from benchmarks.options import parse
from minerl_agent.cli.output import show_notices
from minerl_agent.configuration.flags import Flags
from minerl_agent.scoring.episodes import geometric_mean
from minerl_agent.train_folder import TrainFolder
from minerl_agent.training import episode_log
from minerl_agent.training.pipeline import train_model

CONFIG = Path(__file__).parents[1] / "examples/crafter.yaml"
_STEPS = 1_000_000
_PREFIX = "achievements/"
_TINY = ["max_steps=450", "buffer_size=256", "num_epoch=1", "num_envs=1", "num_workers=0", "hidden_units=8"]


def success_rates(episodes: Sequence[Mapping[str, float]]) -> dict[str, float]:
    """Each episode gives how often it unlocked each achievement."""
    return {name: fmean(counts[name] >= 1 for counts in episodes) for name in episodes[0]}


def crafter_score(episodes: Sequence[Mapping[str, float]]) -> float:
    return 100 * geometric_mean(success_rates(episodes))


def achievements_in(info: Mapping[str, float]) -> dict[str, float]:
    return {key.removeprefix(_PREFIX): count for key, count in info.items() if key.startswith(_PREFIX)}


def print_scores(folder: Path) -> None:
    log = TrainFolder(folder).run / "ppo" / episode_log.FILE_NAME
    episodes = []
    steps = 0
    for line in log.read_text().splitlines():
        episode = json.loads(line)
        steps += episode["steps"]
        if steps <= _STEPS:  # a resumed run plays some steps twice
            episodes.append(episode)
    achieved = [achievements_in(episode["info"]) for episode in episodes]
    print(", ".join(f"{name} {rate:.1%}" for name, rate in success_rates(achieved).items()))
    print(f"Crafter's score, over all {len(episodes):,} training episodes: {crafter_score(achieved):.2f}")
    last = max(len(episodes) // 10, 1)
    reward = fmean(episode["score"] for episode in episodes[-last:])
    print(f"The last tenth of them: score {crafter_score(achieved[-last:]):.2f}, mean reward {reward:.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--folder", type=Path, default=Path("train/benchmarks/crafter"))
    parser.add_argument("--set", action="append", default=[], metavar="KEY.PATH=VALUE")
    parser.add_argument("--resume", action="store_true", help="go on from the folder's run")
    options = parse(parser, set=_TINY)
    show_notices()
    flags = Flags(
        str(CONFIG), tuple(options.set), env="crafter:Env", train_dir=options.folder, seed=options.seed
    )
    run = train_model(flags, options.resume)
    print(f"{run['env_steps']:,} steps, {run['seconds'] / 60:.1f} min")
    print_scores(options.folder)


if __name__ == "__main__":
    main()
