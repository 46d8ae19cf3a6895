"""A stream's inventory as a list of changes, from which each command takes those that it explains."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from mlagents_wrapper.encoding.ticks import Episode
from mlagents_wrapper.tasks import ITEM_ACTIONS, Task

LAG = 2
"""The most ticks between a label and the change that it stands for."""
_FLICKER_TICKS = 5  # a dropped item cannot be picked up again this soon
_RESPAWN_TICKS = 20  # a dead player's inventory is empty for at least this long


class Command(NamedTuple):
    tick: int
    verb: str
    item: str
    effect: Counter[str]
    """On the inventory."""


def without_blanks(inventory: np.ndarray) -> np.ndarray:
    """The dataset has an empty inventory on ticks whose data was missing. Fill them from the tick before."""
    filled = inventory.copy()
    empty = np.count_nonzero(inventory, axis=1) == 0
    ends = np.append(np.flatnonzero(~empty), len(empty))
    for start in np.flatnonzero(empty[1:] & ~empty[:-1]) + 1:
        end = ends[np.searchsorted(ends, start)]
        before = inventory[start - 1]
        if end - start >= _RESPAWN_TICKS:
            continue
        comes_back = end < len(empty) and (inventory[end] >= before).all()
        if before.sum() > 1 or comes_back:  # else the last block was placed
            filled[start:end] = before
    return filled


class Changes:
    """The inventory changes that no command explains yet. Those left are pick-ups, wear and drops.

    Menus are not recorded. A player in one cannot move or turn, so any idle span may be a menu.
    """

    def __init__(self, episode: Episode, task: Task) -> None:
        self.actions = episode.actions
        self.items = task.items
        self.rows = np.diff(episode.inventory.astype(np.int64), axis=0)
        moves = episode.actions.buttons.any(axis=1) | episode.actions.camera.any(axis=1)
        self._unused_labels = episode.actions.items.copy()
        self._moves = np.flatnonzero(moves)

    def __getitem__(self, item: str) -> np.ndarray:
        return self.rows[:, self.items.index(item)]

    def near(self, tick: int, reach: int = LAG) -> slice:
        return slice(max(tick - reach, 0), min(tick + reach + 1, len(self.rows)))

    def menu(self, tick: int) -> slice:
        """The idle span around a tick, and the tick after it, since closing a menu can change counts."""
        index = np.searchsorted(self._moves, tick)
        start = self._moves[index - 1] + 1 if index else 0
        stop = self._moves[index] + 1 if index < len(self._moves) else len(self.rows)
        return slice(int(start), int(stop))

    def labelled(self, verb: str, item: str, ticks: slice) -> bool:
        labels = self.actions.items[ticks, list(ITEM_ACTIONS).index(verb)]
        return bool((labels == ITEM_ACTIONS[verb].index(item)).any())

    def use_label(self, verb: str, item: str, tick: int) -> bool:
        """Use up a matching label near the tick, if there is one. Each label supports only one click."""
        labels = self._unused_labels[self.near(tick), list(ITEM_ACTIONS).index(verb)]
        found = np.flatnonzero(labels == ITEM_ACTIONS[verb].index(item))
        if len(found):
            labels[found[0]] = 0
        return bool(len(found))

    def explain(self, item: str, amount: int, tick: int, ticks: slice) -> None:
        """Remove a gain or loss of `amount` from the changes of the same sign nearest to `tick`.

        Any remainder was masked by an opposite change, which is restored at the start of `ticks`.
        """
        column = self[item]
        sign = np.sign(amount)
        alike = ticks.start + np.flatnonzero(column[ticks] * sign > 0)
        for at in sorted(alike, key=lambda at: abs(at - tick)):
            part = sign * min(abs(amount), abs(column[at]))
            column[at] -= part
            amount -= part
        column[max(min(tick - 1, ticks.start), 0)] -= amount

    def cancel_rollbacks(self) -> None:
        """A click that the server undid shows as a change to several items, and then as its opposite."""
        for tick in np.flatnonzero(np.count_nonzero(self.rows, axis=1) > 1):
            undone = (self.rows[tick + 1 : tick + 1 + _FLICKER_TICKS] == -self.rows[tick]).all(axis=1)
            if undone.any():
                self.rows[[tick, tick + 1 + undone.argmax()]] = 0

    def cancel_flickers(self) -> None:
        """Replace counts that rise and fall within a menu, or within a few ticks, by their net change."""
        for column in self.rows.T:
            recent: list[int] = []
            for tick in np.flatnonzero(column).tolist():
                since = min(self.menu(tick).start - 1, tick - _FLICKER_TICKS)
                while recent and recent[-1] >= since and column[recent[-1]] * column[tick] < 0:
                    cancel(column, recent[-1], tick)
                    if not column[recent[-1]]:
                        recent.pop()
                if column[tick]:
                    recent.append(tick)

    def cancel_returns(self, item: str, losses: np.ndarray, gains: np.ndarray) -> None:
        """Each gain at the ticks `gains` undoes the latest losses, at the ticks `losses`, before it."""
        column = self[item]
        missing = []
        for tick in np.flatnonzero((losses & (column < 0)) | (gains & (column > 0))).tolist():
            if column[tick] < 0:
                missing.append(tick)
            while missing and column[tick] > 0:
                cancel(column, missing[-1], tick)
                if not column[missing[-1]]:
                    missing.pop()


def cancel(column: np.ndarray, earlier: int, later: int) -> None:
    part = np.sign(column[later]) * min(abs(column[earlier]), abs(column[later]))
    column[earlier] += part
    column[later] -= part
