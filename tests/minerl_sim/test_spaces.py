"""Our spaces and observations against minerl 0.4.4's, which this file prints when run as a script."""

import json
import subprocess
from collections.abc import Mapping

import numpy as np
import pytest

import minerl_sim
from mlagents_wrapper.tasks import FRAME_SHAPE, TASKS
from tests.helpers.minerls import python_with_minerl


def describe_space(space):
    if hasattr(space, "spaces"):
        return [[key, describe_space(part)] for key, part in space.spaces.items()]
    if hasattr(space, "values"):
        return [str(value) for value in space.values]
    bounds = [0, space.n - 1] if hasattr(space, "n") else [space.low.min(), space.high.max()]
    return [list(space.shape), str(space.dtype), *map(float, bounds)]


def describe_value(value):
    if isinstance(value, Mapping):
        return {key: describe_value(part) for key, part in value.items()}
    return "str" if isinstance(value, str) else [type(value).__name__, list(value.shape), str(value.dtype)]


def describe(env, steps, observation):
    return {
        "steps": steps,
        "action_space": describe_space(env.action_space),
        "observation_space": describe_space(env.observation_space),
        "observation": describe_value(observation),
    }


def describe_minerl():
    from minerl.herobraine import envs
    from minerl.herobraine.env_spec import EnvSpec

    from_the_game = {
        "pov": np.zeros(FRAME_SHAPE, np.uint8).tobytes(),
        "compassAngle": 12.5,
        "inventory": [{"type": "dirt", "metadata": 0, "quantity": 2}],
        "equipped_items": {
            "mainhand": {"type": "iron_axe", "metadata": 0, "currentDamage": 3, "maxDamage": 250}
        },
    }
    return {
        spec.name: describe(
            spec,
            spec.max_episode_steps,
            {handler.to_string(): handler.from_hero(from_the_game) for handler in spec.observables},
        )
        for spec in vars(envs).values()
        if isinstance(spec, EnvSpec) and spec.name in TASKS
    }


@pytest.fixture(scope="module")
def theirs():
    command, environment = python_with_minerl("0.4.4", "tests.minerl_sim.test_spaces")
    return json.loads(subprocess.check_output(command, env=environment).splitlines()[-1])


@pytest.mark.parametrize("env_id", TASKS)
def test_they_equal_minerls(theirs, env_id):
    env = minerl_sim.make(env_id)
    for observation in (env.reset(seed=0)[0], env.step_unseen({})[0], env.step({})[0]):
        assert describe(env, env.task.max_steps, observation) == theirs[env_id]
        assert env.observation_space.contains(observation)


if __name__ == "__main__":
    print(json.dumps(describe_minerl()))
