"""What a user's Gymnasium or PettingZoo env gets wrong, as one short message."""

import functools
import math
import traceback
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, ParamSpec, TypeVar

import numpy as np

from mlagents_wrapper.brain import EpisodeRecord
from mlagents_wrapper.stepping import GameError
from mlagents_wrapper.support.errors import UserError

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")
_OLD_RESET = (
    "The env has old gym's reset. It must take `seed=None, options=None`, and return (observation, info)."
)
_OLD_STEP = "The env has old gym's step. It must return (observation, reward, terminated, truncated, info)."
# Gymnasium's wrappers unpack the env's result before we see it, so the old API shows as these errors.
_OLD_API = {
    "reset() got an unexpected keyword argument 'seed'": _OLD_RESET,
    "reset() got an unexpected keyword argument 'options'": _OLD_RESET,
    "not enough values to unpack (expected 5, got 4)": _OLD_STEP,
}
_LONGEST_MESSAGE = 300


class EnvBug(UserError):
    """The env's code raised an error."""

    place = ""
    """The error's type and source line. It identifies a recurring bug, whose message may vary."""


def explained(function: Callable[_Arguments, _Result]) -> Callable[_Arguments, _Result]:
    """Turns an env's errors into UserErrors, except lost connections and hangs, which the pool retries."""

    @functools.wraps(function)
    def call(*arguments: _Arguments.args, **options: _Arguments.kwargs) -> _Result:
        try:
            return function(*arguments, **options)
        except (UserError, GameError, ConnectionError, TimeoutError):
            raise
        except Exception as error:
            raise _explanation(error) from error

    return call


def _explanation(error: Exception) -> UserError:
    for sign, remedy in _OLD_API.items():
        if sign in str(error):
            return UserError(remedy)
    frames = traceback.extract_tb(error.__traceback__)
    own = [f for f in frames if "site-packages" not in f.filename and "mlagents_wrapper" not in f.filename]
    frame = (own or frames)[-1]
    place = f"{type(error).__name__} at {frame.filename}:{frame.lineno}, in {frame.name}"
    bug = EnvBug(f"The env raised {place}: {' '.join(str(error).split())[:_LONGEST_MESSAGE]}")
    bug.place = place
    return bug


def checked_reset(result: Any) -> tuple[Any, Mapping[Any, Any]]:
    if not (isinstance(result, tuple | list) and len(result) == 2 and isinstance(result[1], Mapping)):
        raise UserError(_OLD_RESET)
    return result[0], result[1]


def as_reward(reward: Any) -> float:
    """An array of one number counts as that number."""
    try:
        number = float(reward if isinstance(reward, float | int) else np.asarray(reward).item())
    except (TypeError, ValueError):
        number = math.nan
    if not math.isfinite(number):
        raise UserError(f"The env's reward must be one number, and is {reward!r:.80}.")
    return number


@contextmanager
def naming_the_step(episode: EpisodeRecord) -> Iterator[None]:
    """Adds to a message about an observation where the user can see it again."""
    try:
        yield
    except UserError as error:
        raise UserError(f"{error} That was on step {episode.steps} of an episode.") from None
