"""The agent's memory of its own moves: how deep it has dug, which ways it has gone, and the time used.

It follows from the commands and the inventory alone. Nothing in it fades with time, only with more walking
or attacking, so that a person's pauses leave it as it is.

A direction is a complex number, with the first view's ahead as 1 and its right as 1j.
"""

import cmath
import math
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple, TypeVar

import numpy as np

from mlagents_wrapper.encoding.ticks import Tick
from mlagents_wrapper.tasks import BUTTONS

Value = TypeVar("Value", float, complex)
# Of the two averages of each kind, in ticks of that action.
_WALKING_SPANS = (16, 128)
_ATTACKING_SPANS = (64, 512)
# A block that is picked up while looking down this steeply was nearly always under the feet.
_STEEP_DEGREES = 60
_DEPTH_MARKS = np.array([0, 4, 12, 20, 28, 36, 42, 46, 50, 54, 58, 62, 68, 76, 92])
# The memory of a gain has faded by half after so many ticks.
_JUST_NOW = 30
_LATELY = 300
_ATTACK = 1 << BUTTONS.index("attack")
_STEPS = {"forward": 1, "back": -1, "right": 1j, "left": -1j}
_STEP_OF_BUTTONS = [
    sum(step for key, step in _STEPS.items() if bits >> BUTTONS.index(key) & 1)
    for bits in range(1 << len(BUTTONS))
]
VIEW_FEATURES = 10
"""How many come first, and tell where the agent has been looking."""
RIGHTWARD_FEATURES = [1, 3, 5, 7]
"""Those that change their sign in a mirrored world."""


class Reckoning(NamedTuple):
    facing: complex = 1
    walked: tuple[complex, ...] = (0, 0)
    attacked: tuple[complex, ...] = (0, 0)
    attacked_down: tuple[float, ...] = (0, 0)
    depth: int = 0
    """In blocks. It misses falls and climbs."""
    ticks: int = 0
    busy_ticks: int = 0
    """Those with a key held or a turn."""
    gained_at: tuple[float, ...] = ()
    """For each item, `busy_ticks` at its latest gain."""


def first_reckoning(items: int) -> Reckoning:
    return Reckoning(gained_at=(-math.inf,) * items)


def reckon(before: Reckoning, tick: Tick, pitch: float, changes: Sequence[int]) -> Reckoning:
    """After one more tick, which left the view at `pitch`. `changes` are each item's, or empty if none."""
    facing, walked, attacked, attacked_down, depth, ticks, busy_ticks, gained_at = before
    if tick.buttons or tick.pitch or tick.yaw:
        busy_ticks += 1
    if tick.yaw:
        facing *= cmath.rect(1, math.radians(tick.yaw))
    step = _STEP_OF_BUTTONS[tick.buttons]
    if step:
        walked = _averaged(walked, facing * step, _WALKING_SPANS)
    if tick.buttons & _ATTACK:
        tilt = math.radians(pitch)
        attacked = _averaged(attacked, facing * math.cos(tilt), _ATTACKING_SPANS)
        attacked_down = _averaged(attacked_down, math.sin(tilt), _ATTACKING_SPANS)
    if changes:
        pairs = zip(changes, gained_at, strict=True)
        gained_at = tuple(busy_ticks if change > 0 else earlier for change, earlier in pairs)
        picked_up = min(changes) >= 0  # a craft would use something up
        if picked_up and pitch > _STEEP_DEGREES:
            depth += 1
    return Reckoning(facing, walked, attacked, attacked_down, depth, ticks + 1, busy_ticks, gained_at)


def _averaged(averages: tuple[Value, ...], value: Value, spans: tuple[int, int]) -> tuple[Value, Value]:
    quick, slow = averages
    return quick + (value - quick) / spans[0], slow + (value - slow) / spans[1]


def reckoning_features(reckoning: Reckoning, time_limit: int) -> np.ndarray:
    """Each direction as how far it lies ahead and to the right of the present view, and then the rest."""
    features: list[float] = []
    for direction in (*reckoning.walked, *reckoning.attacked):
        in_view = direction / reckoning.facing
        features += in_view.real, in_view.imag
    features += reckoning.attacked_down
    features.append(min(reckoning.ticks / time_limit, 1))
    features += _depth_features(reckoning.depth)
    for gained_at in reckoning.gained_at:
        age = reckoning.busy_ticks - gained_at
        features += _JUST_NOW / (_JUST_NOW + age), _LATELY / (_LATELY + age)
    return np.array(features, np.float32)


def reckoning_names(items: Sequence[str]) -> list[str]:
    names = []
    for verb, spans in (("walked", _WALKING_SPANS), ("attacked", _ATTACKING_SPANS)):
        for span in spans:
            names += [f"{verb}/{span}/ahead", f"{verb}/{span}/right"]
    names += [f"attacked/{span}/down" for span in _ATTACKING_SPANS]
    names.append("time_used")
    names += [f"depth/{low}..{high}" for low, high in pairwise(_DEPTH_MARKS)]
    for item in items:
        names += [f"gained/{item}/{_JUST_NOW}", f"gained/{item}/{_LATELY}"]
    return names


@lru_cache(256)
def _depth_features(depth: int) -> list[float]:
    """For each mark, how much of the way to the next one it has gone."""
    return ((depth - _DEPTH_MARKS[:-1]) / np.diff(_DEPTH_MARKS)).clip(0, 1).tolist()
