"""Who chooses a recording's decisions: a saved model, or a random policy."""

from collections.abc import Callable
from functools import lru_cache
from typing import TYPE_CHECKING, Any

import numpy as np

import trainers
from mlagents_wrapper.brain import BrainInfo, is_discrete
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
    if not is_discrete(env.brain_parameters):
        env.env.action_space.seed(int(rng.integers(2**31)))
        return lambda _: env.env.action_space.sample().astype(np.float32)  # as it is stored
    ends = np.cumsum(env.brain_parameters.vector_action_space_size)

    def choose(info: BrainInfo) -> np.ndarray:
        scores = rng.random(ends[-1])
        if info.action_masks is not None:
            scores += info.action_masks[0]  # an allowed choice then beats every masked one
        return np.array([branch.argmax() for branch in np.split(scores, ends[:-1])], np.int32)

    return choose


@lru_cache(2)
def _policy(path: str, _modified: int) -> "Policy":
    """The file's time is part of the cache's key, so that a model that was replaced is loaded again."""
    return trainers.Policy.load(path)
