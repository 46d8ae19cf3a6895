"""Cloning from rollouts, DAgger and MAPPO, through the commands. Each figure is one seed's mean return."""

import argparse
import os
import statistics
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from minerl_agent.evaluation import evaluate_model
from minerl_agent.flags import Flags, RecordFlags
from minerl_agent.recording.command import record
from minerl_agent.training import train_model
from mlagents_wrapper import team_wrapper
from trainers import demo_to_buffer

SEEDS = range(3)
FIRST_WORLD = 10_000
SPREAD = "mpe2.simple_spread_v4:parallel_env"
CLONING = ("trainer=offline_bc", "held_out_share=0", "learning_rate=3e-3")


def trained(env: str, changes: tuple[str, ...], seed: int, folder: str, episodes: int) -> float:
    train_model(Flags(assignments=changes, env=env, train_dir=Path(folder), seed=seed))
    result = evaluate_model(Flags(env=env, train_dir=Path(folder), seed=FIRST_WORLD, episodes=episodes))
    return result["mean_score"]


def show(title: str, scores: list[float]) -> None:
    print(f"{title}: {', '.join(f'{s:.1f}' for s in scores)}; mean {statistics.mean(scores):.1f}", flush=True)


def ant(rollouts: Path) -> None:
    rows = demo_to_buffer(rollouts, 1)[1].update_buffer
    show("the expert's episodes", np.bincount(rows["episode"][:], rows["rewards"][:]).tolist())
    changes = (*CLONING, f"demo_path={rollouts}", "max_steps=10000")
    show("BC", [trained("Ant-v4", changes, seed, f"bc{seed}", 20) for seed in SEEDS])


def dagger(_: object) -> None:
    """Both get 1,000 labels and 5,000 gradient steps. DAgger's first 200 labels are BC's first 200."""
    env, clones, daggers = "Pendulum-v1", [], []
    teaching = ("reward_signals.extrinsic={strength: 0.1, gamma: 0.9}", "max_steps=100000")
    show("the teacher, from PPO", [trained(env, teaching, 0, "teacher", 100)])
    for seed in SEEDS:
        for episodes in (1, 5):
            asked = RecordFlags(player="teacher/model.npz", output=Path(f"{seed}-{episodes}.pkl"))
            record(Flags(assignments=("num_workers=0",), env=env, seed=100 * seed, episodes=episodes), asked)
        offline = (*CLONING, f"demo_path={seed}-5.pkl", "max_steps=5000")
        online = (
            *CLONING, "trainer=online_bc", "brain_to_imitate=teacher", f"demo_path={seed}-1.pkl",
            "num_envs=1", "max_steps=800", "buffer_size=200", "batches_per_epoch=1000",
        )  # fmt: skip
        clones.append(trained(env, offline, seed, f"bc{seed}", 100))
        daggers.append(trained(env, online, seed, f"dagger{seed}", 100))
    show("BC", clones)
    show("DAgger", daggers)


def spread(_: object) -> None:
    show("random", [random_teams_return(seed) for seed in SEEDS])
    for kind in ("mappo", "ppo"):
        changes = (f"trainer={kind}", "max_steps=450000", "buffer_size=4800", "batch_size=600")
        changes += ("reward_signals.extrinsic={strength: 0.2, gamma: 0.9}",)
        show(kind, [trained(SPREAD, changes, seed, f"{kind}{seed}", 200) for seed in SEEDS])


def random_teams_return(seed: int) -> float:
    env, rng, total = team_wrapper.make(SPREAD), np.random.default_rng(seed), 0.0
    for world in range(FIRST_WORLD, FIRST_WORLD + 200):
        env.reset(seed=world)
        while env.agents:
            rewards = env.step({name: int(rng.integers(env.action_space(name).n)) for name in env.agents})[1]
            total += statistics.mean(map(float, rewards.values()))
    return total / 200


def main() -> None:
    benchmarks = {"ant": ant, "dagger": dagger, "spread": spread}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", choices=benchmarks)
    parser.add_argument("rollouts", nargs="?", type=lambda text: Path(text).absolute(), help="for ant")
    options = parser.parse_args()
    if options.name == "ant" and options.rollouts is None:
        parser.error("ant needs the path of expert_data_Ant-v4.pkl")
    with TemporaryDirectory() as scratch:
        os.chdir(scratch)
        benchmarks[options.name](options.rollouts)


if __name__ == "__main__":
    main()
