"""Trains variants of the presets in the embedded world, and scores each on worlds kept for this alone."""

import argparse
from pathlib import Path
from statistics import fmean

from benchmarks.options import TINY_RUN, parse
from benchmarks.recordings import CURATED_STEPS, human_style, human_style_with_extra
from minerl_agent.cli.output import show_notices
from minerl_agent.configuration.backends import setup_for_testing
from minerl_agent.configuration.flags import Flags
from minerl_agent.resources.pools import open_pool
from minerl_agent.scoring.episodes import play_episodes, summarise
from minerl_agent.scoring.intervals import difference_interval, mean_interval
from minerl_agent.train_folder import TrainFolder
from minerl_agent.training.pipeline import train_model
from mlagents_wrapper.brain import EpisodeRecord
from mlagents_wrapper.workers.env_pool import Usage
from trainers import Policy

FIRST_WORLD = 10_000
# A clone of the curated runs alone, which takes minutes.
_SHORT = [
    "diamond",
    "max_steps=0",
    "demonstrations.extra=null",
    "cloning={max_steps: 5000, learning_rate: 0.001}",
    "use_previous_action=[move, strafe, jump, pace, attack, pitch, yaw]",
    "rare_gain_weight=0",
    "sharpness_jitter=0",
    "image_noise=0",
    "image_compression=0",
    "colour_jitter=0",
    "transplant_share=0",
    "vis_encode_type=nature_cnn",
    "flag_extra_runs=false",
]
# Each is a preset, and changes to it.
VARIANTS = {
    "diamond": ["diamond"],
    "human": ["diamond"],
    "clone": _SHORT,
    "human_clone": _SHORT,
    "human_raw": [*_SHORT, "demonstrations.repair_labels=false"],
    "quick": ["quick"],
    "treechop": ["treechop"],
    "navigate": ["navigate"],
}
# The rest learn from the tidy teacher's live commands.
RECORDINGS = {"human": human_style_with_extra, "human_clone": human_style, "human_raw": human_style}


def flags_of(variant: str, more_changes: list[str], folder: Path, seed: int) -> Flags:
    """It makes the variant's recordings, the first time."""
    preset, *changes = VARIANTS[variant]
    root = RECORDINGS[variant]() if variant in RECORDINGS else None
    if root:  # as many curated runs as the real dataset has
        changes = [f"demonstrations.max_total_steps={CURATED_STEPS}", *changes]
    assignments = (*changes, *more_changes)
    return Flags(preset, assignments, backend="sim", data_root=root, train_dir=folder, seed=seed)


def describe(episodes: list[EpisodeRecord], env_id: str) -> str:
    result = summarise(episodes, env_id)
    interval = mean_interval([episode.score for episode in episodes])
    items = ", ".join(f"{item} {share:.1%}" for item, share in result["item_rates"].items())
    return f"{with_interval(result['mean_score'], interval)} {items}"


def describe_gain(episodes: list[EpisodeRecord], before: list[EpisodeRecord]) -> str:
    """World by world, so that the luck of the worlds cancels."""
    gains = [new.score - old.score for new, old in zip(episodes, before, strict=True)]
    interval = difference_interval([new.score for new in episodes], [old.score for old in before])
    return with_interval(fmean(gains), interval)


def with_interval(mean: float, interval: tuple[float, float] | None) -> str:
    return f"{mean:.2f} ({interval[0]:.2f} to {interval[1]:.2f})" if interval else f"{mean:.2f}"


def play(model: Path, flags: Flags, worlds: range, textures: str | None = None) -> list[EpisodeRecord]:
    """As `minerl-agent test` does, without its videos."""
    policy = Policy.load(model)
    setup = setup_for_testing(flags, policy.brain.brain_name)
    envs = 2 * setup.settings.pool.num_envs
    reset_options = {"textures": textures} if textures else None
    with open_pool(setup, setup.settings.wrapper, envs, Usage(), reset_options) as pool:
        return play_episodes(pool, policy, worlds, "Testing") or []


def print_scores(folder: Path, flags: Flags, worlds: range, env_id: str, second_textures: bool) -> None:
    def say(title: str, figures: str) -> None:
        print(f"{folder.name}, {title}: {figures}", flush=True)

    stages = TrainFolder(folder).run
    # The run's model is the clone where validation prefers it, and that must not hide PPO's score.
    if (stages / "bc").exists() and (stages / "ppo").exists():
        cloned = play(stages / "bc", flags, worlds)
        improved = play(stages / "ppo", flags, worlds)
        say("the clone in the embedded world", describe(cloned, env_id))
        say("after PPO", describe(improved, env_id))
        say("its gain on the clone", describe_gain(improved, cloned))
    else:
        say("in the embedded world", describe(play(folder, flags, worlds), env_id))
    if second_textures:
        retextured = play(folder, flags, worlds, "second")
        say("the run's model with the second textures", describe(retextured, env_id))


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
        folder = options.folder / f"{name}-{options.seed}"
        flags = flags_of(name, options.set, folder, options.seed)
        run = train_model(flags, options.resume)
        spent = f"{run['demo_steps']:,} demo steps, {run['env_steps']:,} ticks, {run['seconds'] / 60:.1f} min"
        print(f"{folder.name}: {spent}", flush=True)
        if worlds:
            print_scores(folder, flags, worlds, run["env"], second_textures=name == "human")


if __name__ == "__main__":
    main()
