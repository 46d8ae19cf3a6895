"""Turns a person's use of a furnace, which takes time, into the live game's smelts, which take none.

They go where the furnace was loaded: there it is in view, and the ore and fuel are still in the inventory.
"""

from collections.abc import Sequence

import numpy as np

from mlagents_wrapper.crafting import BURN_TICKS, RECIPES, SMELT_TICKS
from mlagents_wrapper.dataset.repair.changes import Changes, Command
from mlagents_wrapper.dataset.repair.crafts import effect_of
from mlagents_wrapper.tasks import BUTTONS, ITEMS, TICKS_PER_SECOND

_FUELS = [item for item in BURN_TICKS if item in ITEMS]
_SPILL_TICKS = 2 * TICKS_PER_SECOND  # a broken furnace's contents are picked up with it
_MOST_OUTPUT = 64


def smelts_are_instant(changes: Changes) -> bool:
    """As in live play, where the ore goes as the ingot comes, unless a pick-up hides that."""
    gains = changes["iron_ingot"] > 0
    at_once = (changes["iron_ingot"] == 1) & (changes["iron_ore"] == -1)
    return bool(2 * at_once.sum() > gains.sum())


def charcoal_taken(changes: Changes) -> list[tuple[int, str]]:
    """Coal is mostly mined, so only a label tells that it came out of a furnace."""
    gains = np.flatnonzero(changes["coal"] > 0).tolist()
    ticks = [tick for tick in gains if changes.labelled("nearbySmelt", "coal", changes.near(tick))]
    return _taken(changes, "coal", ticks)


def ingots_taken(changes: Changes) -> list[tuple[int, str]]:
    return _taken(changes, "iron_ingot", np.flatnonzero(changes["iron_ingot"] > 0).tolist())


def _taken(changes: Changes, item: str, ticks: list[int]) -> list[tuple[int, str]]:
    """The tick of each unit, which leaves the unexplained changes."""
    units = [(tick, item) for tick in ticks for _ in range(min(changes[item][tick], _MOST_OUTPUT))]
    changes[item][ticks] = 0
    return units


def smelts(changes: Changes, taken: list[tuple[int, str]], others: Sequence[Command]) -> list[Command]:
    """One command for each unit `taken` from a furnace."""
    furnaces = sorted(other.tick for other in others if (other.verb, other.item) == ("place", "furnace"))
    at_furnace = np.zeros(len(changes.rows), bool)
    # A pickaxe that goes while the player is mining has worn out.
    resting = ~changes.actions.buttons[:, BUTTONS.index("attack")]
    commands: list[Command] = []
    heat, first = 0, min(furnaces, default=0)
    for taken_at, item in sorted(taken):
        effect, (ore,) = effect_of(item), RECIPES[item].needs
        loads = first + np.flatnonzero(changes[ore][first : taken_at + 1] < 0)
        # With no loss left, a pick-up in the same rest hid it: that of the last smelt, or else this one.
        loaded = int(loads[0]) if len(loads) else commands[-1].tick if commands else taken_at
        changes.explain(ore, -1, loaded, changes.menu(loaded))
        placed = max((tick for tick in furnaces if tick <= loaded), default=0)
        while heat < SMELT_TICKS and (burnt := _next_fuel(changes, slice(placed, taken_at + 1), resting)):
            tick, fuel = burnt
            changes[fuel][tick] += 1
            effect[fuel] -= 1
            heat, loaded = heat + BURN_TICKS[fuel], max(loaded, tick)
        heat = max(heat - SMELT_TICKS, 0)
        menu = changes.menu(loaded)
        at_furnace[menu] = at_furnace[changes.menu(taken_at)] = True
        start = max([menu.start, *(other.tick + 1 for other in others if other.tick < loaded)])
        start = max([start, *(last.tick for last in commands[-1:])])  # they share the fuel, in this order
        commands.append(Command(start, "nearbySmelt", item, effect))
    _keep_leftovers(changes, at_furnace)
    return commands


def _next_fuel(changes: Changes, ticks: slice, resting: np.ndarray) -> tuple[int, str] | None:
    losses = (
        (ticks.start + int(at), fuel)
        for fuel in _FUELS
        for at in np.flatnonzero((changes[fuel][ticks] < 0) & (resting[ticks] | ("wooden" not in fuel)))[:1]
    )
    return min(losses, default=None)


def _keep_leftovers(changes: Changes, at_furnace: np.ndarray) -> None:
    """Live, ore and fuel that are not used never leave the inventory, and so never come back to it."""
    emptied = at_furnace.copy()
    for tick in np.flatnonzero(changes["furnace"] > 0).tolist():
        emptied[changes.near(tick, _SPILL_TICKS)] = True
    for item in ("iron_ore", "coal", "log", "planks", "stick"):
        changes.cancel_returns(item, at_furnace, emptied)
        changes[item][at_furnace & (changes[item] < 0)] = 0
