"""Finds what was crafted and placed, from the inventory. Labels only decide ambiguous cases."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np

from mlagents_wrapper.crafting import RECIPES, STATIONS
from mlagents_wrapper.dataset.repair.changes import LAG, Changes, Command
from mlagents_wrapper.tasks import ITEM_ACTIONS, TICKS_PER_SECOND, TOOLS

CRAFTED = tuple(item for item, recipe in RECIPES.items() if recipe.verb != "nearbySmelt")
NEVER_FOUND = ("planks", "stick", "iron_ingot", *TOOLS)
"""What cannot be mined, or placed and picked up again."""
_MENU_TICKS = 5 * TICKS_PER_SECOND
_MOST_BATCHES = 64  # a stack


def effect_of(item: str) -> Counter[str]:
    recipe = RECIPES[item]
    return Counter({item: recipe.makes, **{need: -count for need, count in recipe.needs.items()}})


def evident_crafts(changes: Changes, items: tuple[str, ...]) -> Iterator[Command]:
    """Crafts whose product appears on the same tick as all their ingredients go."""
    for item in _products_first(items):
        for tick in np.flatnonzero(changes[item] > 0).tolist():
            verb, needs, makes = RECIPES[item]
            spent = min(-changes[need][tick] // count for need, count in needs.items())
            if spent > 0:
                gained = changes[item][tick] // makes
                if changes.use_label(verb, item, tick):
                    gained = max(gained, 1)
                yield from _batches(changes, item, min(gained, spent), tick, slice(tick, tick + 1))


def obscured_crafts(changes: Changes, items: tuple[str, ...]) -> Iterator[Command]:
    """Crafts whose changes are spread over a menu, or mixed with others."""
    for item in _products_first(items):
        recipe = RECIPES[item]
        for tick in np.flatnonzero(changes[item] > 0).tolist():
            menu = changes.menu(tick)
            widest = changes.near(tick, _MENU_TICKS)
            start = max(min(menu.start, tick - LAG), widest.start)
            stop = min(max(menu.stop, tick + LAG + 1), widest.stop)
            ticks = slice(start, stop)
            gained = math.ceil(changes[item][ticks].clip(0).sum() / recipe.makes)
            spent = [-(changes[need][ticks].clip(None, 0).sum() // n) for need, n in recipe.needs.items()]
            if gained and changes.use_label(recipe.verb, item, tick):
                batches = min(gained, max(*spent, 1))
            else:
                batches = min(gained, *spent)
            yield from _batches(changes, item, batches, tick, ticks)


def leftover_crafts(changes: Changes) -> Iterator[Command]:
    """The rest of a click's planks, whose logs were hidden by others picked up on the same tick."""
    for tick in np.flatnonzero(changes["planks"] > 0).tolist():
        if changes.labelled("craft", "planks", changes.near(tick)):
            batches = changes["planks"][tick] // RECIPES["planks"].makes
            yield from _batches(changes, "planks", batches, tick, slice(tick, tick + 1))


def _products_first(items: tuple[str, ...]) -> list[str]:
    """Products before ingredients: an item made and used on one tick shows only once its use is removed."""
    return sorted(items, key=list(RECIPES).index, reverse=True)


def _batches(changes: Changes, item: str, batches: int, tick: int, ticks: slice) -> Iterator[Command]:
    if not 0 < batches <= _MOST_BATCHES:
        return
    verb = RECIPES[item].verb
    effect = effect_of(item)
    for name, count in effect.items():
        changes.explain(name, count * batches, tick, ticks)
    if verb == "craft":  # it needs no table, so the batches can start earlier and end at the click
        tick = max(tick - batches + 1, changes.menu(tick).start)
    yield from [Command(min(tick, len(changes.rows) - batches), verb, item, effect)] * batches


def places(changes: Changes, blocks: tuple[str, ...]) -> Iterator[Command]:
    """One command for each block that left the inventory at a label, however many ticks the click lasted."""
    for block in blocks:
        column = changes[block]
        for tick in np.flatnonzero(column == -1).tolist():
            flickers = column[tick + 1 : min(tick + 1 + LAG, changes.menu(tick).stop)].sum() > 0
            if changes.labelled("place", block, changes.near(tick)) and not flickers:
                yield _place(changes, block, tick)


def unlabelled_stations(changes: Changes, others: Sequence[Command]) -> list[Command]:
    """A table or furnace that leaves with no label was placed if it is then used. Else it was dropped."""
    commands = []
    for verb, station in STATIONS.items():
        used = changes.actions.items[:, list(ITEM_ACTIONS).index(verb)] > 0
        used[[other.tick for other in others if other.verb == verb]] = True
        if verb == "nearbySmelt":  # smelts are found after their furnaces
            used |= changes["iron_ingot"] > 0
        placed = [other.tick for other in others if (other.verb, other.item) == ("place", station)]
        # Once a station is picked up, or another is set down, any use is of that one.
        for tick, until in pairwise(sorted([*np.flatnonzero(changes[station]).tolist(), *placed, len(used)])):
            if changes[station][tick] == -1 and used[tick:until].any():
                commands.append(_place(changes, station, tick))
    return commands


def _place(changes: Changes, block: str, tick: int) -> Command:
    changes[block][tick] = 0
    return Command(tick, "place", block, Counter({block: -1}))
