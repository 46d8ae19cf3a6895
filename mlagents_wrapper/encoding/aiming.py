"""`whole_turns`: labels a decision with where the player was aiming, as its frame shows it.

A flick of the mouse straddles decisions at random, and its parts teach a clone to twitch. A decision that
holds the end of a block's breaking and the start of the next flick teaches it to let go too soon.
"""

import numpy as np

from mlagents_wrapper.encoding.ticks import TickActions
from mlagents_wrapper.tasks import BUTTONS

ATTACK = BUTTONS.index("attack")
_RESTING_DEGREES = 0.7  # in a tick
_LONGEST_FLICK = 8  # ticks; a slow pan goes on for longer, and is aimed only this far ahead


def is_moving(ticks: TickActions) -> np.ndarray:
    return np.hypot(*ticks.camera.T) > _RESTING_DEGREES


def is_steady_attack(ticks: TickActions) -> np.ndarray:
    return ticks.buttons[:, ATTACK] & ~is_moving(ticks)


def turns_to_rest(ticks: TickActions, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """Each decision's turn, with the rest of a flick that is under way at its end."""
    rests = np.append(np.flatnonzero(~is_moving(ticks)), len(ticks.camera))
    next_rests = rests[np.searchsorted(rests, ends - 1)]
    stops = np.maximum(ends, np.minimum(next_rests, starts + _LONGEST_FLICK))
    turned = np.vstack([np.zeros(2), ticks.camera.cumsum(axis=0, dtype=np.float64)])
    return turned[stops] - turned[starts]
