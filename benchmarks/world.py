"""The speed of the embedded world under the wrapper, alone and in a worker's group."""

import argparse
import time

import numpy as np

import minerl_sim
from benchmarks.options import parse
from minerl_sim.teacher import Teacher
from mlagents_wrapper.encoding.actions import encode_actions
from mlagents_wrapper.encoding.ticks import actions_from_dicts
from mlagents_wrapper.settings import WrapperSettings
from mlagents_wrapper.tasks import DEFAULT_ENV
from mlagents_wrapper.workers.env_group import EnvGroup, EnvSpec, StepRequest

SPEC = EnvSpec("minerl_sim:make", DEFAULT_ENV, WrapperSettings(frame_skip=4))
FIRST_WORLD = 1000
TIMEOUT_SECONDS = 600


def teachers_decisions(world: int, most_ticks: int) -> np.ndarray:
    env = minerl_sim.make(DEFAULT_ENV)
    env.reset(seed=world)
    teacher = Teacher(env, world)
    actions = []
    for _ in range(most_ticks):
        action = teacher.act()
        if action is None:
            break
        actions.append(action)
        _, _, terminated, truncated, _ = env.step_unseen(action)
        if terminated or truncated:
            break
    return encode_actions(actions_from_dicts(actions), env.task, SPEC.settings).actions


def one_world(episodes: dict[int, np.ndarray]) -> float:
    """Ticks a second of the teacher's decisions, replayed blind, with the resets."""
    wrapper = SPEC.make()
    wrapper.step(wrapper.reset(0).previous_vector_actions)  # loads the compiled code
    ticks = 0
    start = time.perf_counter()
    for world, decisions in episodes.items():
        wrapper.reset(world)
        for decision in decisions:
            if wrapper.step(decision).local_done[0]:
                break
        ticks += wrapper.episode.steps
    return ticks / (time.perf_counter() - start)


def group(episodes: dict[int, np.ndarray], worlds: int, turns: int) -> float:
    """Shuffled decisions keep the players on the move, on the surface, which is the worst case."""
    all_decisions = np.concatenate(list(episodes.values()))
    shuffled = np.random.default_rng(0).choice(all_decisions, (turns, worlds))
    requests = [StepRequest(dict(enumerate(actions)), {}, np.inf, TIMEOUT_SECONDS) for actions in shuffled]
    envs = EnvGroup(SPEC, 0)
    envs.advance(StepRequest({}, {world: world for world in range(worlds)}, np.inf, TIMEOUT_SECONDS))
    envs.advance(requests[0])
    start = time.perf_counter()
    ticks = sum(envs.advance(request).ticks for request in requests)
    return ticks / (time.perf_counter() - start)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--episodes", type=int, default=4)
    parser.add_argument("--most-ticks", type=int, default=18_000, help="of each episode")
    parser.add_argument("--group", type=int, default=32, help="its number of worlds")
    parser.add_argument("--turns", type=int, default=150, help="that the group plays")
    options = parse(parser, episodes=1, most_ticks=200, group=2, turns=10)
    worlds = range(FIRST_WORLD, FIRST_WORLD + options.episodes)
    episodes = {world: teachers_decisions(world, options.most_ticks) for world in worlds}
    print(f"One world under the wrapper: {one_world(episodes):,.0f} ticks/s")
    rate = group(episodes, options.group, options.turns)
    print(f"A group of {options.group} worlds on the move: {rate:,.0f} ticks/s")


if __name__ == "__main__":
    main()
