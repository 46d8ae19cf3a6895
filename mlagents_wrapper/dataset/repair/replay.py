"""Plays the commands as the live game takes them: one batch a tick, and only with its ingredients."""

from collections import Counter, deque
from collections.abc import Iterable

import numpy as np

from mlagents_wrapper.crafting import RECIPES
from mlagents_wrapper.dataset.repair.changes import Changes, Command
from mlagents_wrapper.tasks import ITEM_ACTIONS, TICKS_PER_SECOND

_PATIENCE = 10 * TICKS_PER_SECOND
_MOST_WAITING = 128
_ORDER = {item: place for place, item in enumerate(RECIPES)}


def replay(first: np.ndarray, changes: Changes, commands: Iterable[Command]) -> tuple[np.ndarray, np.ndarray]:
    """The item actions and the inventory, from the `first` one. A command waits for its ingredients."""
    coming = deque(sorted(commands, key=lambda command: (command.tick, _ORDER.get(command.item, 0))))
    rows = changes.rows.copy()
    items = np.zeros_like(changes.actions.items)
    counts = first.astype(np.int64)
    waiting: list[Command] = []
    tick = counted_until = 0
    while coming or waiting:
        if not waiting:
            tick = max(tick, coming[0].tick)
        if tick >= len(rows):
            break
        while coming and coming[0].tick <= tick and len(waiting) < _MOST_WAITING:
            waiting.append(coming.popleft())
        counts += rows[counted_until:tick].sum(axis=0)
        counted_until = tick
        left = Counter(dict(zip(changes.items, counts.tolist(), strict=True)))
        used_slots = set()  # a tick has room for one place, and for one craft or smelt
        for command in list(waiting):
            slot = "place" if command.verb == "place" else "make"
            has_ingredients = all(left[item] >= -count for item, count in command.effect.items())
            if slot not in used_slots and has_ingredients:
                used_slots.add(slot)
                left.update({item: min(count, 0) for item, count in command.effect.items()})
                column = list(ITEM_ACTIONS).index(command.verb)
                items[tick, column] = ITEM_ACTIONS[command.verb].index(command.item)
            elif tick < command.tick + _PATIENCE:
                continue
            waiting.remove(command)  # if it never became possible, the change still happened
            rows[tick] += [command.effect[item] for item in changes.items]
        tick += 1
    return items, np.vstack([first, first + rows.cumsum(axis=0)]).clip(0).astype(first.dtype)
