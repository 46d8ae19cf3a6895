"""An env with old gym's interface, such as Crafter, behind Gymnasium's. gym itself need not be installed."""

import inspect
from collections.abc import Callable
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from mlagents_wrapper.support.errors import UserError


def is_old(env: Any) -> bool:
    return not isinstance(env, gymnasium.Env) or not _takes_a_seed(env.unwrapped.reset)


def _takes_a_seed(reset: Callable[..., Any]) -> bool:
    parameters = inspect.signature(reset).parameters
    return "seed" in parameters or any(each.kind == each.VAR_KEYWORD for each in parameters.values())


class OldGymEnv(gymnasium.Env):
    """`make_anew` gives another such env."""

    def __init__(self, env: Any, make_anew: Callable[[], Any]) -> None:
        self._env = env
        self._make_anew = make_anew
        self.observation_space = _converted(env.observation_space)
        self.action_space = _converted(env.action_space)
        self.render_mode = "rgb_array"
        # gym 0.26 already has Gymnasium's reset and step, and differs only in its classes.
        self._resets_with_seed = "seed" in inspect.signature(_innermost(env).reset).parameters

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        if self._resets_with_seed:
            result = self._env.reset(seed=seed)
            return result if _has_info(result) else (result, {})
        if seed is not None:
            self._seed(seed)
        result = self._env.reset()
        if _has_info(result):  # it is written for Gymnasium, whose envs get their seed in no other way
            raise UserError("The env's reset must take `seed=None, options=None`.")
        return result, {}

    def _seed(self, seed: int) -> None:
        if _has_own_seed_method(_innermost(self._env)):
            self._env.seed(seed)
            return
        # Such an env draws its seed as it is made, from the global generators, which the caller has seeded.
        self.close()
        self._env = self._make_anew()

    def step(self, action: Any) -> tuple[Any, Any, bool, bool, dict[str, Any]]:
        result = self._env.step(action)
        if len(result) == 5:
            return result
        observation, reward, done, info = result
        truncated = bool(done and info.get("TimeLimit.truncated"))
        return observation, reward, bool(done) and not truncated, truncated, info

    def render(self) -> Any:
        return self._env.render(mode="rgb_array")

    def close(self) -> None:
        if hasattr(self._env, "close"):
            self._env.close()


def _has_info(result: Any) -> bool:
    return isinstance(result, tuple) and len(result) == 2 and isinstance(result[1], dict)


def _innermost(env: Any) -> Any:
    return getattr(env, "unwrapped", env)


def _has_own_seed_method(env: Any) -> bool:
    """gym.Env's own does nothing."""
    method = getattr(env, "seed", None)
    return callable(method) and method.__module__ != "gym.core"


def _converted(space: Any) -> spaces.Space:
    """By its attributes, since Crafter's spaces are named tuples where gym is absent."""
    kind = type(space).__name__
    if isinstance(space, spaces.Space):
        return space
    if hasattr(space, "spaces") and kind == "Tuple":
        return spaces.Tuple([_converted(child) for child in space.spaces])
    if hasattr(space, "spaces"):
        return spaces.Dict([(key, _converted(child)) for key, child in space.spaces.items()])
    if hasattr(space, "low"):
        return spaces.Box(space.low, space.high, tuple(map(int, space.shape)), space.dtype)
    if hasattr(space, "nvec"):
        return spaces.MultiDiscrete(np.asarray(space.nvec))
    if kind == "MultiBinary":
        return spaces.MultiBinary(space.n)
    if hasattr(space, "n"):
        return spaces.Discrete(space.n, start=getattr(space, "start", 0))
    raise UserError(f"The env has a {kind} as a space. Make its spaces with gymnasium.spaces.")
