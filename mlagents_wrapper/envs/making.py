"""Makes the Gymnasium env that an id names, with the arguments and the wrappers of the settings."""

import os
import sys
import warnings
from collections.abc import Callable
from functools import partial
from importlib import import_module
from typing import Any

import gymnasium
import numpy as np

from mlagents_wrapper.envs.faults import explained
from mlagents_wrapper.envs.old_gym import OldGymEnv, is_old
from mlagents_wrapper.settings import WrapperSettings
from mlagents_wrapper.support.base_settings import brief
from mlagents_wrapper.support.errors import UserError, nearest

LONGEST_EPISODE = 100_000
# These write files or open windows, which a config or a model from elsewhere may not ask for.
_WITH_SIDE_EFFECTS = {"RecordVideo", "HumanRendering"}
_WITH_STATISTICS = {"NormalizeObservation", "NormalizeReward"}
_WRAPPERS = {name for name in gymnasium.wrappers.__all__ if name[0].isupper()} - _WITH_SIDE_EFFECTS


@explained
def make(env_id: str, settings: WrapperSettings | None = None, **options: Any) -> gymnasium.Env:
    settings = settings or WrapperSettings()
    make_bare = partial(_maker(env_id), **(settings.env_arguments.as_dict() | options))
    try:
        with warnings.catch_warnings():
            # An old version may be chosen on purpose, to match the demonstrations.
            warnings.filterwarnings("ignore", ".*is out of date", DeprecationWarning)
            env = make_bare()
    except (gymnasium.error.Error, ImportError) as error:
        raise _cannot_make(env_id, error) from None
    limit = time_limit(env)
    if is_old(env):
        env = _adapted(env, make_bare)
    if not time_limit(env):
        # Without a time limit, one endless episode would use up the budget or hang a test.
        env = gymnasium.wrappers.TimeLimit(env, limit or LONGEST_EPISODE)
    for name, arguments in settings.gymnasium_wrappers.as_dict().items():
        env = _wrapped(env, name, arguments)
    return env


def _maker(env_id: str) -> Callable[..., Any]:
    """`module:NAME` is an id that the module registers with Gymnasium or old gym, or else its class."""
    module_name, _, name = env_id.rpartition(":")
    if module_name:
        try:
            module = import_module(module_name)
        except (ImportError, ValueError, TypeError) as error:
            raise _cannot_make(env_id, error) from None
        if name not in gymnasium.registry and callable(getattr(module, name, None)):
            return getattr(module, name)
        if name not in gymnasium.registry and name in _ids_in_old_gym():
            return partial(sys.modules["gym"].make, name)
    return partial(gymnasium.make, env_id, disable_env_checker=True)


def _ids_in_old_gym() -> Any:
    """There are none unless the user's module has imported gym."""
    if "gym" not in sys.modules:
        return ()
    registry = sys.modules["gym"].envs.registry
    return getattr(registry, "env_specs", registry)


def _cannot_make(env_id: str, error: Exception) -> UserError:
    message = f"{env_id!r} is no MineRL task, and Gymnasium cannot make it: {error}"
    if ":" not in env_id:
        message += " If a package registers it, name that first, as in ale_py:ALE/Qbert-v5."
    return UserError(message)


def _adapted(env: Any, make_bare: Callable[[], Any]) -> OldGymEnv:
    if isinstance(env, gymnasium.Wrapper):  # the wrappers that gymnasium.make adds expect the new interface
        return OldGymEnv(env.unwrapped, lambda: make_bare().unwrapped)
    return OldGymEnv(env, make_bare)


def time_limit(env: Any) -> int | None:
    """The most steps in an episode, if any wrapper sets them."""
    limits = []
    while env is not None:
        if type(env).__name__ == "TimeLimit":
            limits.append(env._max_episode_steps)  # an env that is in no registry has no spec to ask
        env = vars(env).get("env")
    return min(limits, default=None)


def _wrapped(env: gymnasium.Env, name: str, arguments: dict[str, Any]) -> gymnasium.Env:
    if name in _WITH_STATISTICS:
        raise UserError(
            f"{name} keeps running statistics that no model stores, so a test would give a wrong score. "
            "Leave it out. `normalize: true` scales vector observations."
        )
    if name not in _WRAPPERS:
        raise UserError(
            f"wrapper.gymnasium_wrappers cannot take {brief(name)!r}. The nearest of Gymnasium's wrappers "
            f"that it takes is {nearest(name, _WRAPPERS)}."
        )
    # YAML has no tuples, and the wrappers want their shapes as such.
    arguments = {key: tuple(value) if isinstance(value, list) else value for key, value in arguments.items()}
    try:
        return getattr(gymnasium.wrappers, name)(env, **arguments)
    except Exception as error:  # each wrapper has its own ways to refuse an env or an argument
        cause = brief(" ".join(str(error).split()), 300) or "it does not suit this env's spaces"
        raise UserError(f"Gymnasium's {name} failed: {cause.removesuffix('.')}.") from None


def make_rendered(env_id: str, settings: WrapperSettings | None = None) -> gymnasium.Env:
    """The env, with its rendered frame added to the observation."""
    os.environ.setdefault("SDL_VIDEODRIVER", "dummy")  # or pygame looks for a display, and complains
    try:
        with warnings.catch_warnings(action="ignore"):
            env = make(env_id, settings, render_mode="rgb_array")
            env.reset()
            frame = np.asarray(env.render())
        picture = gymnasium.spaces.Box(0, 255, (*frame.shape[:2], 3), np.uint8)
        assert picture.contains(frame), "it gives no picture"
    except Exception as error:  # each renderer has its own ways to fail
        raise UserError(f"{env_id} cannot render ({error}).") from None
    if isinstance(env.observation_space, gymnasium.spaces.Dict):  # its keys stay as the settings name them
        both = gymnasium.spaces.Dict([*env.observation_space.items(), ("rendering", picture)])
        return gymnasium.wrappers.TransformObservation(
            env, lambda seen: {**seen, "rendering": env.render()}, both
        )
    pair = gymnasium.spaces.Tuple([env.observation_space, picture])
    return gymnasium.wrappers.TransformObservation(env, lambda seen: (seen, env.render()), pair)
