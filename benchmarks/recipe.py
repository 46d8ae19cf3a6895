"""Trains variants of the presets in the embedded world, and scores each on worlds kept for this alone."""

import argparse
from pathlib import Path

from benchmarks.options import TINY_RUN, parse
from benchmarks.recordings import human_style, tidy_written_down
from minerl_agent.cli.output import show_notices
from minerl_agent.configuration.backends import setup_for_testing
from minerl_agent.configuration.flags import Flags
from minerl_agent.resources.pools import open_pool
from minerl_agent.scoring.episodes import play_episodes, summarise
from minerl_agent.scoring.result_file import interval
from minerl_agent.train_folder import TrainFolder
from minerl_agent.training.pipeline import train_model
from mlagents_wrapper.brain import EpisodeRecord
from mlagents_wrapper.workers.env_pool import Usage
from trainers import Policy

FIRST_WORLD = 10_000
_CLONE_ONLY = "max_steps=0"
# Each is a preset, and changes to it.
VARIANTS = {
    "diamond": ["diamond"],
    "scratch": ["diamond", "cloning=null", "beta=0.01"],
    "clone": ["diamond", _CLONE_ONLY],
    "all_streams": [
        "diamond", _CLONE_ONLY, "demonstrations.require_success=false", "demonstrations.max_steps=null",
    ],
    "no_variety": ["diamond", _CLONE_ONLY, "mirror=false", "demonstrations.every_offset=false"],
    "raw_light": ["diamond", _CLONE_ONLY, "normalize_images=false"],
    "no_blind": ["diamond", _CLONE_ONLY, "blind_branches=[]"],
    "no_chain": ["diamond", _CLONE_ONLY, "chain_branches=false"],
    "with_pauses": ["diamond", _CLONE_ONLY, "demonstrations.skip_pauses=false"],
    "written_down": ["diamond", _CLONE_ONLY],
    "human": ["diamond"],
    "human_clone": ["diamond", _CLONE_ONLY],
    "human_raw": ["diamond", _CLONE_ONLY, "demonstrations.repair_labels=false"],
    "treechop": ["treechop"],
    "navigate": ["navigate"],
}  # fmt: skip
# The rest learn from the tidy teacher's live commands.
RECORDINGS = {"written_down": tidy_written_down} | {name: human_style for name in VARIANTS if "human" in name}


def describe(episodes: list[EpisodeRecord], env_id: str) -> str:
    result, (low, high) = summarise(episodes, env_id), interval([episode.score for episode in episodes])
    items = ", ".join(f"{item} {share:.1%}" for item, share in result["item_rates"].items())
    return f"{result['mean_score']:.2f} ({low:.2f} to {high:.2f}) {items}"


def score(model: Path, flags: Flags, worlds: range) -> str:
    """As `minerl-agent test` does, without its videos."""
    policy = Policy.load(model)
    setup = setup_for_testing(flags, policy.brain.brain_name)
    with open_pool(setup, setup.settings.wrapper, 2 * setup.settings.pool.num_envs, Usage()) as pool:
        return describe(play_episodes(pool, policy, worlds, "Testing") or [], setup.settings.env)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("variants", nargs="+", choices=VARIANTS)
    parser.add_argument("--seed", type=int, default=0, help="of training")
    parser.add_argument("--worlds", type=int, default=200)
    parser.add_argument("--first-world", type=int, default=FIRST_WORLD, help="tune on other worlds")
    parser.add_argument("--folder", type=Path, default=Path("train/benchmarks"))
    parser.add_argument("--set", action="append", default=[], metavar="KEY.PATH=VALUE")
    parser.add_argument("--resume", action="store_true", help="go on from the folder's runs")
    options = parse(parser, worlds=1, set=TINY_RUN)
    worlds = range(options.first_world, options.first_world + options.worlds)
    show_notices()
    for name in options.variants:
        (preset, *changes), folder = VARIANTS[name], options.folder / f"{name}-{options.seed}"
        root = RECORDINGS[name]() if name in RECORDINGS else None
        flags = Flags(preset, (*changes, *options.set), None, "sim", root, folder, options.seed)
        run = train_model(flags, options.resume)
        spent = f"{run['demo_steps']:,} demo steps, {run['env_steps']:,} ticks, {run['seconds'] / 60:.1f} min"
        print(f"{folder.name}: {spent}", flush=True)
        if not worlds:
            continue
        print(f"{folder.name}, in the embedded world: {score(folder, flags, worlds)}", flush=True)
        stages = TrainFolder(folder).run
        if (stages / "bc").exists() and (stages / "ppo").exists():
            print(
                f"{folder.name}, the clone it began from: {score(stages / 'bc', flags, worlds)}", flush=True
            )


if __name__ == "__main__":
    main()
