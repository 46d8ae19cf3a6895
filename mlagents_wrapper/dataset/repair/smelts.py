"""Turns a person's use of a furnace, which takes time, into the live game's smelts, which take none.

They go where the furnace was loaded: there it is in view, and the ore and fuel are still in the inventory.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from itertools import islice

import numpy as np

from mlagents_wrapper.crafting import BURN_TICKS, RECIPES, SMELT_TICKS
from mlagents_wrapper.dataset.repair.changes import Changes, Command
from mlagents_wrapper.dataset.repair.crafts import effect_of
from mlagents_wrapper.tasks import BUTTONS, ITEMS, TICKS_PER_SECOND, TOOLS

_FUELS = [item for item in BURN_TICKS if item in ITEMS]
_SPILL_TICKS = 2 * TICKS_PER_SECOND  # a broken furnace's contents are picked up with it
_MOST_SMELTS = 640  # a furnace would need 128,000 ticks


def smelts_are_instant(changes: Changes) -> bool:
    """Whether most ingots appear on the tick that their ore goes, as in live play."""
    gains = changes["iron_ingot"] > 0
    at_once = (changes["iron_ingot"] == 1) & (changes["iron_ore"] == -1)
    return bool(2 * at_once.sum() > gains.sum())


def charcoal_taken(changes: Changes) -> list[tuple[int, str]]:
    """Coal is mostly mined, so only a label tells that it came out of a furnace."""
    gains = np.flatnonzero(changes["coal"] > 0).tolist()
    ticks = [tick for tick in gains if changes.labelled("nearbySmelt", "coal", changes.near(tick))]
    return _taken(changes, "coal", ticks)


def ingots_taken(changes: Changes) -> list[tuple[int, str]]:
    """An ingot that was dropped and picked up again has no label, and is no smelt."""
    unlabelled = np.ones(len(changes.rows), bool)
    for tick in np.flatnonzero(changes["iron_ingot"] > 0).tolist():
        unlabelled[tick] = not changes.labelled("nearbySmelt", "iron_ingot", changes.near(tick))
    changes.cancel_returns("iron_ingot", np.ones_like(unlabelled), unlabelled)
    return _taken(changes, "iron_ingot", np.flatnonzero(changes["iron_ingot"] > 0).tolist())


def _taken(changes: Changes, item: str, ticks: list[int]) -> list[tuple[int, str]]:
    """(tick, item) for each unit gained at `ticks`. They are removed from the unexplained changes."""
    units = list(islice(((tick, item) for tick in ticks for _ in range(changes[item][tick])), _MOST_SMELTS))
    np.subtract.at(changes[item], np.array([tick for tick, _ in units], int), 1)
    return units


def smelts(changes: Changes, taken: list[tuple[int, str]], others: Sequence[Command]) -> list[Command]:
    """One command for each unit `taken` from a furnace."""
    furnaces = sorted(other.tick for other in others if (other.verb, other.item) == ("place", "furnace"))
    other_ticks = sorted(other.tick for other in others)
    at_furnace = np.zeros(len(changes.rows), bool)
    if furnaces:  # ore has no other use
        for loss in np.flatnonzero(changes["iron_ore"][furnaces[0] :] < 0).tolist():
            at_furnace[changes.menu(furnaces[0] + loss)] = True
    commands: list[Command] = []
    heat = 0
    for taken_at, item in sorted(taken):
        effect = effect_of(item)
        (ore,) = RECIPES[item].needs
        loaded = _load(changes[ore], furnaces[: bisect_right(furnaces, taken_at)] or [0], taken_at)
        if loaded is None and not changes.labelled("nearbySmelt", item, changes.near(taken_at)):
            changes[item][taken_at] += 1  # it was picked up, and not smelted
            continue
        if loaded is None:  # a pick-up in the same idle span hid the loss
            loaded = commands[-1].tick if commands else taken_at
        changes.explain(ore, -1, loaded, changes.menu(loaded))
        at_furnace[changes.menu(loaded)] = at_furnace[changes.menu(taken_at)] = True
        placed = max(furnaces[: bisect_right(furnaces, loaded)], default=0)
        while heat < SMELT_TICKS:
            burnt = _next_fuel(changes, slice(placed, taken_at + 1), at_furnace)
            if burnt is None:
                break
            tick, fuel = burnt
            changes[fuel][tick] += 1
            effect[fuel] -= 1
            heat += BURN_TICKS[fuel]
            loaded = max(loaded, tick)
        heat = max(heat - SMELT_TICKS, 0)
        start = changes.menu(loaded).start
        earlier = bisect_left(other_ticks, loaded)
        if earlier:  # the smelt follows whatever was done before the furnace was loaded
            start = max(start, other_ticks[earlier - 1] + 1)
        if commands:  # it also follows the last smelt, whose fuel it shares
            start = max(start, commands[-1].tick)
        commands.append(Command(start, "nearbySmelt", item, effect))
    _keep_leftovers(changes, at_furnace)
    return commands


def _load(ore: np.ndarray, furnaces: list[int], taken_at: int) -> int | None:
    """The first loss of ore since the latest furnace was placed, or else the last one before that."""
    losses = furnaces[0] + np.flatnonzero(ore[furnaces[0] : taken_at + 1] < 0)
    if not len(losses):
        return None
    since_latest = losses[losses >= furnaces[-1]]
    return int(since_latest[0] if len(since_latest) else losses[-1])


def _next_fuel(changes: Changes, ticks: slice, at_furnace: np.ndarray) -> tuple[int, str] | None:
    """The first loss of fuel at the furnace. A tool lost while mining has worn out, and is not fuel."""
    attacking = changes.actions.buttons[ticks, BUTTONS.index("attack")]
    losses = []
    for fuel in _FUELS:
        burnt = (changes[fuel][ticks] < 0) & at_furnace[ticks]
        if fuel in TOOLS:
            burnt &= ~attacking
        if burnt.any():
            losses.append((ticks.start + int(burnt.argmax()), fuel))
    return min(losses, default=None)


def _keep_leftovers(changes: Changes, at_furnace: np.ndarray) -> None:
    """Live, ore and fuel that are not used never leave the inventory, and so never come back to it."""
    emptied = at_furnace.copy()
    for tick in np.flatnonzero(changes["furnace"] > 0).tolist():
        emptied[changes.near(tick, _SPILL_TICKS)] = True
    for item in ("iron_ore", "coal", "log", "planks", "stick"):
        changes.cancel_returns(item, at_furnace, emptied)
        changes[item][at_furnace & (changes[item] < 0)] = 0
