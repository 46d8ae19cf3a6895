"""Clones people's Atari play with the pixels preset, and scores the clones beside random play and the people.

The recordings are those of Gabriel de la Cruz and others (gabrieledcjr/atari_human_demo), as .npz episodes in
a folder for each game.
"""

import argparse
from contextlib import closing
from pathlib import Path
from statistics import fmean

import numpy as np

from benchmarks.options import parse
from benchmarks.recipe import play, with_interval
from minerl_agent.configuration.flags import Flags
from minerl_agent.configuration.precedence import load_settings
from minerl_agent.scoring.intervals import difference_interval, mean_interval
from minerl_agent.train_folder import TrainFolder
from minerl_agent.training.pipeline import train_model
from mlagents_wrapper.formats.loading import read_demo_files
from mlagents_wrapper.workers.env_group import gymnasium_spec

CONFIG = Path(__file__).parents[1] / "examples/atari.yaml"
# The frames in each recorded step. The recorder skips fewer in Space Invaders, whose shots would blink away.
FRAME_SKIPS = {"Qbert": 4, "MsPacman": 4, "SpaceInvaders": 3}
FIRST_WORLD = 10_000
_TINY = ["cloning.max_steps=2", "cloning.batch_size=4", "hidden_units=8", "num_workers=0"]


def flags_for(game: str, seed: int, options: argparse.Namespace) -> Flags:
    assignments = [
        f"demo_path={options.recordings / game}",
        f"wrapper.gymnasium_wrappers.AtariPreprocessing.frame_skip={FRAME_SKIPS[game]}",
    ]
    if not options.ppo:
        assignments.append("max_steps=0")
    return Flags(
        str(CONFIG),
        (*assignments, *options.set),
        env=f"ale_py:ALE/{game}-v5",
        train_dir=options.folder / f"{game}-{seed}",
        seed=seed,
    )


def random_scores(flags: Flags, worlds: range) -> list[float]:
    settings = load_settings(flags, "pixels")
    rng = np.random.default_rng(0)
    scores = []
    with closing(gymnasium_spec(settings.env, settings.wrapper).make()) as env:
        for world in worlds:
            info = env.reset(world)
            while not info.local_done[0]:
                info = env.step(rng.integers(env.brain_parameters.vector_action_space_size))
            scores.append(env.episode.score)
    return scores


def describe(scores: list[float]) -> str:
    return with_interval(fmean(scores), mean_interval(scores))


def describe_lead(scores: list[float], others: list[float]) -> str:
    return with_interval(fmean(scores) - fmean(others), difference_interval(scores, others))


def score_game(game: str, options: argparse.Namespace) -> None:
    def say(title: str, figures: str) -> None:
        print(f"{game}, {title}: {figures}", flush=True)

    worlds = range(options.first_world, options.first_world + options.episodes)
    people = read_demo_files(options.recordings / game).episodes
    say("the people", f"{fmean(episode.rewards.sum() for episode in people):.2f} in {len(people)} episodes")
    at_random = random_scores(flags_for(game, 0, options), worlds)
    say("random play", describe(at_random))
    for seed in options.seeds:
        flags = flags_for(game, seed, options)
        run = train_model(flags, options.resume)
        say(f"seed {seed}", f"{run['env_steps']:,} steps played, {run['seconds'] / 60:.1f} min")
        folder = TrainFolder(options.folder / f"{game}-{seed}")
        cloned = [episode.score for episode in play(folder.stage_model("bc"), flags, worlds)]
        say(f"seed {seed}, the clone", f"{describe(cloned)}, {describe_lead(cloned, at_random)} above random")
        if options.ppo:
            improved = [episode.score for episode in play(folder.stage_model("ppo"), flags, worlds)]
            say(
                f"seed {seed}, after PPO",
                f"{describe(improved)}, {describe_lead(improved, cloned)} above the clone",
            )
        if options.against_sb3:
            from benchmarks import sb3_atari

            env_id = str(flags.env)
            model = sb3_atari.train(env_id, FRAME_SKIPS[game], run["seconds"], seed)
            theirs = sb3_atari.scores(model, env_id, FRAME_SKIPS[game], worlds)
            say(f"seed {seed}, Stable-Baselines3", f"{describe(theirs)} after {model.num_timesteps:,} steps")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recordings", type=Path)
    parser.add_argument("--games", nargs="+", choices=FRAME_SKIPS, default=list(FRAME_SKIPS))
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1])
    parser.add_argument("--episodes", type=int, default=50)
    parser.add_argument("--first-world", type=int, default=FIRST_WORLD, help="tune on other worlds")
    parser.add_argument("--ppo", action="store_true", help="run the whole preset, and not only its cloning")
    parser.add_argument(
        "--against-sb3", action="store_true", help="give its PPO the time of each of our runs"
    )
    parser.add_argument("--folder", type=Path, default=Path("train/benchmarks/atari"))
    parser.add_argument("--set", action="append", default=[], metavar="KEY.PATH=VALUE")
    parser.add_argument("--resume", action="store_true", help="go on from the folder's runs")
    options = parse(parser, games=["Qbert"], seeds=[0], episodes=1, set=_TINY)
    for game in options.games:
        score_game(game, options)


if __name__ == "__main__":
    main()
