"""Reading MineRL's action dict."""

import logging
import math
from collections.abc import Iterable, Mapping
from functools import cache
from typing import Any

import numpy as np

from minerl_sim.rules import ITEM_IDS, NO_COMMAND
from mlagents_wrapper.support.errors import UserError, nearest
from mlagents_wrapper.tasks import BUTTONS, ITEM_ACTIONS

ACTION_KEYS = ("camera", *BUTTONS, *ITEM_ACTIONS)
BUTTON_BITS = tuple((button, 1 << bit) for bit, button in enumerate(BUTTONS))
log = logging.getLogger("minerl_agent")


def read_camera(action: Mapping[str, Any]) -> tuple[float, float]:
    camera = action.get("camera", (0.0, 0.0))
    try:
        pitch, yaw = camera.tolist() if isinstance(camera, np.ndarray) else camera
        if math.isfinite(pitch) and math.isfinite(yaw):
            return float(pitch), float(yaw)
    except (TypeError, ValueError):
        pass
    raise UserError(f"camera must be two finite numbers, pitch then yaw in degrees, not {camera!r}.")


def read_commands(action: Mapping[str, Any], verbs: Mapping[str, Mapping[str, int]]) -> list[int]:
    """As in minerl, a verb that the task lacks is dropped."""
    commands = dict.fromkeys(ITEM_ACTIONS, NO_COMMAND)
    for verb, items in verbs.items():
        value = action.get(verb, "none")
        try:
            commands[verb] = items[value]
        except (KeyError, TypeError):
            raise UserError(f"{verb} cannot be {value!r}. Use one of: {', '.join(items)}.") from None
    return list(commands.values())


@cache
def commands_of(items: tuple[int, ...]) -> list[int]:
    """`read_commands` for a Tick's `items`."""
    names = (names[index] for names, index in zip(ITEM_ACTIONS.values(), items, strict=True))
    return [ITEM_IDS.get(name, NO_COMMAND) for name in names]


def warn_of_keys(unknown: Iterable[str]) -> None:
    for key in unknown:
        log.warning("The action %r is ignored. The nearest is %r.", key, nearest(str(key), ACTION_KEYS))
