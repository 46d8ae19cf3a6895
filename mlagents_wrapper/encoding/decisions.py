"""A live decision, checked and decoded once for all the envs of a process."""

from collections.abc import Callable
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np

from mlagents_wrapper.encoding.actions import branches, decode_actions
from mlagents_wrapper.encoding.ticks import Tick, plain_ticks
from mlagents_wrapper.settings import WrapperSettings
from mlagents_wrapper.support.errors import UserError
from mlagents_wrapper.tasks import ITEM_ACTIONS, Task, get_task

STEEPEST_PITCH = 89.9
"""At exactly 90°, the game fails every nearbyCraft and nearbySmelt."""
_CACHED_DECISIONS = 4096


class Decision(NamedTuple):
    """Shared between envs, so it is never changed."""

    choices: np.ndarray
    """(1, branches) indices."""
    ticks: list[Tick]
    pitch: np.float32
    """How far it looks down, in all."""
    asked: list[tuple[str, str]]
    """Its item actions, as (verb, item)."""


@lru_cache(8)
def decision_decoder(env_id: str, settings: WrapperSettings) -> Callable[[tuple[int, ...]], Decision]:
    task = get_task(env_id)
    sizes = {name: len(choices) for name, choices in branches(task, settings).items()}
    return lru_cache(_CACHED_DECISIONS)(partial(_decode, task, settings, sizes))


def _decode(
    task: Task, settings: WrapperSettings, sizes: dict[str, int], choices: tuple[int, ...]
) -> Decision:
    if len(choices) != len(sizes):
        raise UserError(f"Expected {len(sizes)} branch indices ({', '.join(sizes)}), got {len(choices)}.")
    for (name, size), index in zip(sizes.items(), choices, strict=True):
        if index not in range(size):
            raise UserError(f"The branch {name!r} takes an index from 0 to {size - 1}, got {index!r}.")
    row = np.array([choices], np.int32)
    actions = decode_actions(row, task, settings)
    ticks = plain_ticks(actions)
    first = dict(zip(ITEM_ACTIONS, ticks[0].items, strict=True))
    asked = [(verb, items[first[verb]]) for verb, items in task.item_actions.items() if first[verb]]
    return Decision(row, ticks, actions.camera[0, 0] * len(ticks), asked)


def limit_pitch(decision: Decision, pitch: float) -> list[Tick]:
    """The decision's ticks, changed if need be so that a player at `pitch` stops short of straight down."""
    degrees_left = STEEPEST_PITCH - pitch
    if decision.pitch <= degrees_left:
        return decision.ticks
    wanted = np.array([tick.pitch for tick in decision.ticks], np.float32)
    turns = np.minimum(wanted.cumsum(), max(degrees_left, 0))
    turns[1:] = np.diff(turns)
    return [tick._replace(pitch=turn) for tick, turn in zip(decision.ticks, turns.tolist(), strict=True)]
