"""The inventory and rewards of a player who crafts and smelts in the game's menus."""

from collections.abc import Sequence

import numpy as np

from minerl_agent.recording.notes import Click, Notes
from mlagents_wrapper.encoding.ticks import Episode
from mlagents_wrapper.tasks import Task

_SMELT_TICKS = 200
_WHOLE_STACK_PROB = 0.5
_MISCOUNT_PROB = 0.04  # for each tick in a menu


def _change(live: Episode, task: Task, item: str, tick: int) -> np.ndarray:
    """What a command made and used up, without whatever else was picked up on its tick."""
    change = live.inventory[tick + 1] - live.inventory[tick]
    return np.where(np.array(task.items) == item, change, change.clip(max=0))


def in_bulk(live: Episode, task: Task, clicks: Sequence[Click]) -> tuple[np.ndarray, np.ndarray]:
    """The inventory and rewards when all of a click's batches arrive on its last tick."""
    inventory = live.inventory.astype(np.int64)
    rewards = live.rewards.copy()
    for _, item, (*earlier, last) in clicks:
        for tick in earlier:
            inventory[tick + 1 : last + 1] -= _change(live, task, item, tick)
            rewards[last] += rewards[tick]
            rewards[tick] = 0
    return inventory.clip(0), rewards


def without_furnace_loads(
    inventory: np.ndarray,
    live: Episode,
    task: Task,
    clicks: Sequence[Click],
    notes: Notes,
    rng: np.random.Generator,
) -> np.ndarray:
    """Ore and fuel leave at loading. An open furnace's input and fuel are counted, and its output is not."""
    inventory = inventory.copy()
    rows = np.arange(len(inventory))
    shut = notes.menu != "furnace"
    for load, next_load in zip(notes.loads, [*notes.loads[1:], len(rows)], strict=False):
        takes = [c for c in clicks if c.verb == "nearbySmelt" and load <= c.ticks[0] < next_load]
        begun = load + 1
        fuels = set()
        for item, tick, taken in [(c.item, tick, c.ticks[-1]) for c in takes for tick in c.ticks]:
            done = min(begun + _SMELT_TICKS, taken - 1)  # sooner, for a player who does not wait
            used = -_change(live, task, item, tick).clip(max=0)
            inside = (load < rows) & (rows <= taken)
            smelted = "iron_ore" if item == "iron_ingot" else "log"
            for column in np.flatnonzero(used):
                if task.items[column] == smelted:
                    used_up = rows >= done
                else:
                    used_up = rows >= begun
                    fuels.add(column)
                inventory[inside & (shut | used_up), column] -= used[column]
            begun = done
        # A player may load a whole stack of fuel, and take back what did not burn.
        if fuels and rng.random() < _WHOLE_STACK_PROB:
            inside = (load < rows) & (rows <= takes[-1].ticks[-1])
            column = min(fuels)
            inventory[inside & shut, column] -= max(inventory[inside, column].min(), 0)
    return inventory.clip(0)


def with_miscounts(inventory: np.ndarray, notes: Notes, rng: np.random.Generator) -> np.ndarray:
    """A stack on its way between the cursor and a slot is missed, or counted twice, for a few ticks."""
    counted = inventory.copy()
    in_menu = notes.menu != ""
    for row in np.flatnonzero(in_menu & (rng.random(len(in_menu)) < _MISCOUNT_PROB)):
        carried = np.flatnonzero(inventory[row])
        if len(carried):
            column = rng.choice(carried)
            rows = slice(row, row + rng.integers(1, 4))
            moved = rng.integers(min(inventory[row, column], 64)) + 1
            counted[rows, column] += rng.choice((-1, 1)) * moved * in_menu[rows]
    return counted.clip(0)
