"""The speed of the embedded world, bare and under the wrapper, against the last release."""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np

import minerl_sim
from benchmarks.release import against_release
from minerl_sim.teacher import Teacher
from mlagents_wrapper.encoding.actions import encode_actions
from mlagents_wrapper.encoding.ticks import actions_from_dicts
from mlagents_wrapper.settings import WrapperSettings
from mlagents_wrapper.tasks import DEFAULT_ENV

WORLDS = range(1000, 1004)


def wrapped(path: str) -> float:
    """The teacher's decisions, replayed blind. Ticks a second, resets included."""
    import time

    import numpy as np

    import minerl_sim
    from mlagents_wrapper import MineRLToMLAgentWrapper

    episodes = {int(world): decisions for world, decisions in np.load(path).items()}
    wrapper = MineRLToMLAgentWrapper(minerl_sim.make("MineRLObtainDiamond-v0"), {"frame_skip": 4})
    wrapper.step(wrapper.reset(0).previous_vector_actions)  # loads the compiled code
    ticks, start = 0, time.perf_counter()
    for world, decisions in episodes.items():
        wrapper.reset(world)
        any(wrapper.step(decision).local_done[0] for decision in decisions)
        ticks += wrapper.episode.steps
    return ticks / (time.perf_counter() - start)


def group(path: str, worlds: int, turns: int) -> float:
    """A worker's envs. Shuffled decisions keep the players on the move, on the surface: the worst case."""
    import time

    import numpy as np

    from mlagents_wrapper.settings import WrapperSettings

    try:
        from mlagents_wrapper.workers.env_group import EnvGroup, EnvSpec, StepRequest
    except ImportError:  # the release's names
        from mlagents_wrapper.env_group import EnvGroup, EnvRecipe, Order  # type: ignore

        EnvSpec, StepRequest = EnvRecipe, Order  # type: ignore

    decisions = np.random.default_rng(0).choice(np.concatenate([*np.load(path).values()]), (turns, worlds))
    envs = EnvGroup(EnvSpec("minerl_sim:make", "MineRLObtainDiamond-v0", WrapperSettings(frame_skip=4)), 0)
    envs.advance(StepRequest({}, {world: world for world in range(worlds)}, np.inf, 600))
    requests = [StepRequest(dict(enumerate(actions)), {}, np.inf, 600) for actions in decisions]
    envs.advance(requests[0])
    start = time.perf_counter()
    return sum(envs.advance(request).ticks for request in requests) / (time.perf_counter() - start)


def main(tiny: bool) -> None:
    env, episodes = minerl_sim.make(DEFAULT_ENV), {}
    for world in WORLDS[: 1 if tiny else None]:
        env.reset(seed=world)
        teacher, actions, ended = Teacher(env, world), [], False
        while not ended and (action := teacher.act()) is not None:
            actions.append(action)
            ended = any(env.step_unseen(action)[2:4]) or (tiny and len(actions) == 200)
        episodes[world] = actions
    env.action_space.seed(0)
    at_random = {
        world: [env.action_space.sample() for _ in range(50 if tiny else 2000)] for world in episodes
    }
    for name, plays in {
        "whole teacher episodes": episodes,
        "random actions on the surface": at_random,
    }.items():
        ticks, start = 0, time.perf_counter()
        for world, actions in plays.items():
            env.reset(seed=world)
            for action in actions:
                ticks += 1
                if any(env.step(action)[2:4]):
                    break
        print(f"env.step, {name}: {ticks / (time.perf_counter() - start):,.0f} ticks/s, resets included")

    settings = WrapperSettings(frame_skip=4)
    decisions = {
        str(world): encode_actions(actions_from_dicts(actions), env.task, settings).actions
        for world, actions in episodes.items()
    }
    with tempfile.TemporaryDirectory() as folder:
        np.savez(path := str(Path(folder) / "decisions.npz"), allow_pickle=False, **decisions)
        print(f"The wrapper with frame skip 4, ticks/s: {against_release(wrapped, path, tiny=tiny)}")
        worlds, turns = (2, 10) if tiny else (32, 150)
        rate = against_release(group, path, worlds, turns, tiny=tiny)
        print(f"A group of {worlds} worlds on the move, ticks/s: {rate}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tiny", action="store_true")
    main(parser.parse_args().tiny)
