"""Who chooses a recording's decisions: a saved model, or a random policy."""

from collections.abc import Callable
from functools import lru_cache
from typing import TYPE_CHECKING, Any

import numpy as np

import trainers
from mlagents_wrapper.brain import BrainInfo, branch_sizes, continuous_size
from mlagents_wrapper.envs.action_spaces import to_row
from trainers.runtime.model_file import model_file

if TYPE_CHECKING:
    from trainers.policy import Policy

TEACHER, RANDOM = "teacher", "random"
Player = Callable[[BrainInfo], np.ndarray]


def make_player(name: str, env: Any, rng: np.random.Generator) -> Player:
    """`name` is RANDOM or a model's path."""
    if name != RANDOM:
        policy = _policy(name, model_file(name).stat().st_mtime_ns)
        policy.reset_memories()
        return lambda info: policy.get_action(info, rng).action
    values = continuous_size(env.brain_parameters)
    sizes = branch_sizes(env.brain_parameters)
    if not values:
        return lambda info: _random_choices(sizes, info, rng)
    space = env.env.action_space
    space.seed(int(rng.integers(2**31)))

    def choose(info: BrainInfo) -> np.ndarray:
        row = to_row(space, space.sample()).astype(np.float32)  # as it is stored
        if sizes:  # the space knows nothing of the mask
            row[values:] = _random_choices(sizes, info, rng)
        return row

    return choose


def _random_choices(sizes: list[int], info: BrainInfo, rng: np.random.Generator) -> np.ndarray:
    ends = np.cumsum(sizes)
    scores = rng.random(ends[-1])
    if info.action_masks is not None:
        scores += info.action_masks[0]  # an allowed choice then beats every masked one
    return np.array([branch.argmax() for branch in np.split(scores, ends[:-1])], np.int32)


@lru_cache(2)
def _policy(path: str, _modified: int) -> "Policy":
    """The file's time is part of the cache's key, so that a model that was replaced is loaded again."""
    return trainers.Policy.load(path)
