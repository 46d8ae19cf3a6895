"""Why an episode got no further, in plain words, from its last inventory and the game's recipes."""

from collections import Counter
from collections.abc import Iterable
from typing import Any, NamedTuple

from mlagents_wrapper.brain import EpisodeRecord
from mlagents_wrapper.crafting import BURN_TICKS, RECIPES, SMELT_TICKS, STATIONS
from mlagents_wrapper.tasks import Task

_PICKAXES = ("wooden_pickaxe", "stone_pickaxe", "iron_pickaxe")
_MINED_WITH = {"cobblestone": _PICKAXES, "iron_ore": _PICKAXES[1:], "diamond": _PICKAXES[2:]}
_PLURALS = {"stick": "sticks", "iron_ingot": "iron ingots"}
_MASS_NOUNS = ("planks", "cobblestone", "iron_ore")


class DeadEnd(NamedTuple):
    words: str
    """With `{}` for the amount, so that episodes that differ only in that count together."""
    amount: int = 0

    def __str__(self) -> str:
        return self.words.format(self.amount)


def dead_end(episode: EpisodeRecord, task: Task) -> DeadEnd | None:
    if episode.ending == "goal":
        return None
    if task.goal not in task.milestones:
        verb = "died" if episode.ending == "death" else "ran out of time"
        if task.has_compass:
            return DeadEnd(f"{verb} before it reached the {task.goal}")
        return DeadEnd(f"{verb} with {{}} of the {task.goal}", int(episode.score))
    target = _next_item(episode, task)
    if episode.ending == "death":
        return DeadEnd(f"died on the way to {_one(target)}")
    return _why_not_made(target, episode) if target in RECIPES else _why_not_mined(target, episode)


def commonest(dead_ends: Iterable[DeadEnd | None]) -> list[dict[str, Any]]:
    found = [each for each in dead_ends if each]
    rows = []
    for words, count in Counter(each.words for each in found).most_common():
        amounts = sorted(each.amount for each in found if each.words == words)
        span = amounts[0] if amounts[0] == amounts[-1] else f"{amounts[0]} to {amounts[-1]}"
        rows.append({"reason": words.format(span), "episodes": count})
    return rows


def _next_item(episode: EpisodeRecord, task: Task) -> str:
    """The milestone after the furthest that it reached. A table or a furnace is only a means."""
    chain = [item for item in task.milestones if item not in STATIONS.values()]
    furthest = max((chain.index(item) for item in chain[:-1] if item in episode.items), default=-1)
    return chain[furthest + 1]


def _why_not_mined(target: str, episode: EpisodeRecord) -> DeadEnd:
    if target not in _MINED_WITH:
        return DeadEnd(f"never got {_one(target)}")
    if tools := [tool for tool in _MINED_WITH[target] if tool in episode.inventory]:
        return DeadEnd(f"had {_one(tools[0])} and got no {_name(target)}")
    return DeadEnd(f"used up its {_name(_MINED_WITH[target][0])} before it got {_one(target)}")


def _why_not_made(target: str, episode: EpisodeRecord) -> DeadEnd:
    held = Counter(episode.inventory)
    verb, needs, _ = RECIPES[target]
    station = STATIONS.get(verb)
    material = next(iter(needs))
    if station and station not in episode.items:
        return DeadEnd(f"had {{}} {_many(material)} and no {_name(station)}", held[material])
    for need, count in needs.items():
        if count == 1 and not held[need]:
            return DeadEnd(f"had no {_name(need)} left for {_one(target)}")
        if held[need] < count:
            return DeadEnd(f"had {{}} of the {count} {_many(need)} for {_one(target)}", held[need])
    if verb == "nearbySmelt" and sum(BURN_TICKS.get(item, 0) * n for item, n in held.items()) < SMELT_TICKS:
        return DeadEnd(f"had {{}} {_many(material)} and no fuel", held[material])
    ready = f"had the materials for {_one(target)}"
    if f"{verb} {target}" not in episode.failed_actions:
        return DeadEnd(f"{ready}, and never tried to make that")
    if station and held[station]:
        return DeadEnd(f"{ready}, with the {_name(station)} still in its inventory")
    if station:
        return DeadEnd(f"{ready}, but never used them at the {_name(station)} that it had placed")
    return DeadEnd(f"{ready}, but tried only before it had them")


def _name(item: str) -> str:
    return item.replace("_", " ")


def _many(item: str) -> str:
    return _PLURALS.get(item, _name(item))


def _one(item: str) -> str:
    if item in _MASS_NOUNS:
        return _name(item)
    article = "an" if item[0] in "aeiou" else "a"
    return f"{article} {_name(item)}"
