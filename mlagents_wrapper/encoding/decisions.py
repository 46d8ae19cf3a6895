"""A live decision, checked and decoded once for all the envs of a process."""

from collections.abc import Callable
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np

from mlagents_wrapper.encoding.actions import branches, decode_actions
from mlagents_wrapper.encoding.ticks import Tick, TickActions, plain_ticks
from mlagents_wrapper.settings import WrapperSettings
from mlagents_wrapper.support.errors import UserError
from mlagents_wrapper.tasks import ITEM_ACTIONS, Task, get_task

_CACHED_DECISIONS = 4096


class Decision(NamedTuple):
    """Shared between envs, so it is never changed."""

    choices: np.ndarray
    """(1, branches) indices."""
    actions: TickActions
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
    return Decision(row, actions, ticks, actions.camera[0, 0] * len(ticks), asked)


def limit_pitch(decision: Decision, degrees: float) -> Decision:
    """The same decision, but looking down by no more than `degrees` in all."""
    camera = decision.actions.camera.copy()
    reached = np.minimum(camera[:, 0].cumsum(), degrees)
    camera[0, 0], camera[1:, 0] = reached[0], reached[1:] - reached[:-1]
    pitches = zip(decision.ticks, camera[:, 0].tolist(), strict=True)
    ticks = [Tick(tick.buttons, pitch, tick.yaw, tick.items) for tick, pitch in pitches]
    return decision._replace(actions=decision.actions._replace(camera=camera), ticks=ticks)
