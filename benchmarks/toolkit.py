"""Cloning from rollouts, DAgger and MAPPO, through the commands. Each figure is one seed's mean return."""

import argparse
import pickle
import statistics
import sys
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.options import parse
from minerl_agent.configuration.flags import Flags, RecordFlags
from minerl_agent.recording.command import record
from minerl_agent.scoring.command import evaluate_model
from minerl_agent.training.pipeline import train_model
from mlagents_wrapper import BrainInfo
from mlagents_wrapper.envs import pettingzoo_adapter
from mlagents_wrapper.settings import WrapperSettings
from trainers import Policy, demo_to_buffer

TINY = "--tiny" in sys.argv
SEEDS = range(1 if TINY else 3)
FIRST_WORLD = 10_000
SPREAD = "mpe2.simple_spread_v4:parallel_env"
CLONING = ("trainer=offline_bc", "held_out_share=0", "learning_rate=3e-3")


def trained(env: str, changes: tuple[str, ...], seed: int, folder: str, episodes: int) -> float:
    if TINY:
        changes += ("max_steps=8", "batches_per_epoch=1", "num_envs=1")
        episodes = 1
    train_model(Flags(assignments=changes, env=env, train_dir=Path(folder), seed=seed))
    result = evaluate_model(Flags(env=env, train_dir=Path(folder), seed=FIRST_WORLD, episodes=episodes))
    return result["mean_score"]


def show(title: str, scores: list[float]) -> None:
    print(f"{title}: {', '.join(f'{s:.1f}' for s in scores)}; mean {statistics.mean(scores):.1f}", flush=True)


def env_of(rollouts: Path) -> str:
    return rollouts.stem.removeprefix("expert_data_")


def cloning(rollouts: Path) -> None:
    rows = demo_to_buffer(rollouts, 1)[1].update_buffer
    show("the expert's episodes", np.bincount(rows["episode"][:], rows["rewards"][:]).tolist())
    changes = (*CLONING, f"demo_path={rollouts}", "max_steps=10000")
    show("BC", [trained(env_of(rollouts), changes, seed, f"bc{seed}", 20) for seed in SEEDS])


def relabel(rollouts: Path, teacher: Policy) -> None:
    """Gives a recording the labels that DAgger gets: the teacher's means, where it had noisy draws."""
    episodes = pickle.loads(rollouts.read_bytes())  # our own, just written
    for episode in episodes:
        seen = episode["observation"]
        blank = np.zeros(len(seen))
        steps = BrainInfo([], seen, blank, blank, blank, list(range(len(seen))), episode["action"])
        episode["action"] = teacher.get_action(steps, deterministic=True).action
    rollouts.write_bytes(pickle.dumps(episodes))


def dagger(rollouts: Path) -> None:
    """Each gets 2,000 labels, of which the first 400 are the same, and at most 5,000 gradient steps."""
    env = env_of(rollouts)
    teaching = (*CLONING, f"demo_path={rollouts}", "max_steps=10000")
    show("the teacher", [trained(env, teaching, 0, "teacher", 20)])
    for seed in SEEDS:
        for name, episodes, length in (("BC", 2, 1000), ("DAgger", 1, 400)):
            path = Path(f"{name}{seed}.pkl")
            flags = Flags(assignments=("num_workers=0",), env=env, seed=100 * seed, episodes=episodes)
            record(
                flags, RecordFlags(player="teacher/model.npz", output=path, length=None if TINY else length)
            )
            relabel(path, Policy.load("teacher"))
    learners = {
        "BC": ("max_steps=5000",),
        "DAgger": (
            "trainer=online_bc",
            "brain_to_imitate=teacher",
            "num_envs=1",
            "max_steps=1600",
            "buffer_size=200",
            "batches_per_epoch=555",
        ),
    }
    sizes = [4] if TINY else [4, 64]
    for units in sizes:
        for name, own in learners.items():
            changes = (*CLONING, *own, f"hidden_units={units}")
            scores = [trained(env, (*changes, f"demo_path={name}{s}.pkl"), s, "learner", 20) for s in SEEDS]
            show(f"{name}, {units} units", scores)


def spread(_: object) -> None:
    show("random", [random_teams_return(seed) for seed in SEEDS])
    for kind in ("mappo", "ppo"):
        changes = (f"trainer={kind}", "max_steps=450000", "buffer_size=4800", "batch_size=600")
        changes += ("reward_signals.extrinsic={strength: 0.2, gamma: 0.9}",)
        show(kind, [trained(SPREAD, changes, seed, f"{kind}{seed}", 200) for seed in SEEDS])


def random_teams_return(seed: int) -> float:
    env = pettingzoo_adapter.make(SPREAD, WrapperSettings())
    rng = np.random.default_rng(seed)
    total = 0.0
    worlds = 1 if TINY else 200
    for world in range(FIRST_WORLD, FIRST_WORLD + worlds):
        env.reset(seed=world)
        while env.agents:
            rewards = env.step({name: int(rng.integers(env.action_space(name).n)) for name in env.agents})[1]
            total += statistics.mean(map(float, rewards.values()))
    return total / worlds


def main() -> None:
    benchmarks = {"cloning": cloning, "dagger": dagger, "spread": spread}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", choices=benchmarks)
    parser.add_argument("rollouts", nargs="?", type=lambda text: Path(text).absolute(), help="not for spread")
    options = parse(parser)
    if options.name != "spread" and options.rollouts is None:
        parser.error(f"{options.name} needs the path of a file such as expert_data_Ant-v4.pkl")
    with TemporaryDirectory() as scratch, chdir(scratch):
        benchmarks[options.name](options.rollouts)


if __name__ == "__main__":
    main()
