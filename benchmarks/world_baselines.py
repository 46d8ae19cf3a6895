"""How random actions and the scripted teacher fare in the simulator."""

import argparse
import statistics
import time
from collections import Counter

import minerl_sim
from benchmarks.options import parse
from benchmarks.recipe import describe
from minerl_sim.env import WorldEnv
from minerl_sim.rules import ITEM_IDS
from minerl_sim.teacher import Teacher
from mlagents_wrapper.brain import EpisodeRecord
from mlagents_wrapper.tasks import BUTTONS, DEFAULT_ENV, TASKS

DEADLINE = 12_000


def record_of(env: WorldEnv, world: int, score: float) -> EpisodeRecord:
    """Of the episode that `env` has just played."""
    items = {item for item in env.task.milestones if env.game["most_held"][ITEM_IDS[item]]}
    return EpisodeRecord(world, score, int(env.game["ticks"]), items=items)


def random_score(env: WorldEnv, world: int) -> float:
    env.reset(seed=world)
    env.action_space.seed(world)
    score, terminated, truncated = 0.0, False, False
    while not (terminated or truncated):
        _, reward, terminated, truncated, _ = env.step_unseen(env.action_space.sample())
        score += reward
    return score


def teacher_run(env: WorldEnv, world: int, tally: Counter[str]) -> tuple[float, str]:
    """The score and outcome of one run. Adds its ticks, key presses and timings to `tally`."""
    env.reset(seed=world)
    teacher, score = Teacher(env, world), 0.0
    for _ in range(env.task.max_steps):
        start = time.perf_counter_ns()
        action = teacher.act()
        if action is None:
            return score, "gave up"
        acted = time.perf_counter_ns()
        _, reward, terminated, _, _ = env.step_unseen(action)
        tally.update(env_ns=time.perf_counter_ns() - acted, teacher_ns=acted - start, ticks=1)
        tally.update({button: action[button] for button in BUTTONS}, still=int(not action["camera"].any()))
        score += reward
        if terminated:
            return score, "goal" if env.succeeded else "died"
    return score, "out of time"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--env", choices=TASKS, default=DEFAULT_ENV, metavar="ID")
    parser.add_argument("--worlds", type=int, default=60)
    parser.add_argument("--first-world", type=int, default=1000)
    options = parse(parser, worlds=1, env="MineRLNavigate-v0")
    worlds = range(options.first_world, options.first_world + options.worlds)
    env = minerl_sim.make(options.env)
    deadline = min(DEADLINE, env.task.max_steps)
    teacher_run(env, worlds[0], Counter())  # compiles, so that the timings are of play alone

    tally: Counter[str] = Counter()
    runs, outcomes = [], []
    for world in worlds:
        score, outcome = teacher_run(env, world, tally)
        runs.append(record_of(env, world, score))
        outcomes.append(outcome)
    lengths = [run.steps for run, outcome in zip(runs, outcomes, strict=True) if outcome == "goal"]
    per_tick = {key: total / tally["ticks"] for key, total in tally.items()}
    print(f"Simulator, {options.env}, worlds {worlds[0]} to {worlds[-1]}")
    print(f"teacher  goal within {deadline:,} ticks: {sum(n <= deadline for n in lengths) / len(runs):.0%}")
    print(f"        outcomes: {dict(Counter(outcomes).most_common())}")
    print(f"         mean score: {describe(runs, options.env)}")
    print(f"         median successful length: {statistics.median(lengths) if lengths else 'none'}")
    print(f"         camera still: {per_tick['still']:.0%}")
    print(f"         buttons: {', '.join(f'{button} {per_tick[button]:.1%}' for button in BUTTONS)}")
    print(f"         ns a tick: {per_tick['teacher_ns']:.0f}, plus {per_tick['env_ns']:.0f} in the env")
    at_random = [record_of(env, world, random_score(env, world)) for world in worlds]
    print(f"random   mean score: {describe(at_random, options.env)}")


if __name__ == "__main__":
    main()
