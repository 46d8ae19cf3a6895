"""Finds the `equip` commands that keep the live hand as the person's was."""

import numpy as np

from mlagents_wrapper.encoding.ticks import TickActions
from mlagents_wrapper.tasks import BUTTONS, HELD_ITEMS, ITEM_ACTIONS, TOOLS, Task

EQUIP = list(ITEM_ACTIONS).index("equip")
_AIR, _FIRST_TOOL, _OTHER = (HELD_ITEMS.index(name) for name in ("air", TOOLS[0], "other"))
_SCROLL_TICKS = 5  # a tool that is held for less, and not swung, was only scrolled past


def equips(actions: TickActions, hands: np.ndarray | None, inventory: np.ndarray, task: Task) -> np.ndarray:
    """An `equip` choice for each tick. The live `place` keeps the tool in hand, so blocks need none."""
    owned = inventory[:, [task.items.index(tool) for tool in TOOLS]]
    # Padded, so that an `equip` choice indexes them. An empty slot is always there, and never breaks.
    has = np.pad(owned[:-1] > 0, ((0, 0), (_FIRST_TOOL, 0)), constant_values=True)
    lost = np.pad(owned[1:] < owned[:-1], ((0, 0), (_FIRST_TOOL, 0)))
    wanted = _wanted(actions, hands)
    wanted = np.where(has[np.arange(len(has)), wanted], wanted, 0)
    breaks = lost.any(axis=1)
    chosen = np.zeros(len(wanted), np.int8)
    held = _AIR
    for tick in np.flatnonzero((np.diff(wanted, prepend=0) != 0) | breaks | np.roll(breaks, 1)):
        if wanted[tick] not in (0, held):
            held = chosen[tick] = wanted[tick]
        if lost[tick, held]:
            held = _AIR
    return chosen


def _wanted(actions: TickActions, hands: np.ndarray | None) -> np.ndarray:
    """What the person held after each tick, as an `equip` choice; none where it does not matter."""
    labels = actions.items[:, EQUIP]
    if hands is None:  # each label holds until the next
        held = labels[np.maximum.accumulate(np.where(labels > 0, np.arange(len(labels)), 0))]
    else:
        held = np.where(hands[1:] == _OTHER, 0, hands[1:].clip(_AIR))
    starts = np.flatnonzero(np.diff(held, prepend=-1))
    lengths = np.diff(starts, append=len(held))
    swung = np.logical_or.reduceat(actions.buttons[:, BUTTONS.index("attack")], starts)
    kept = swung | (lengths >= _SCROLL_TICKS) | (starts + lengths == len(held))
    # A hand also looks empty on a blank tick, and after its last block is placed.
    bare = np.logical_or.reduceat(labels == _AIR, starts) & swung
    matters = np.where(held[starts] == _AIR, bare, kept)
    return np.where(matters.repeat(lengths), held, 0)
