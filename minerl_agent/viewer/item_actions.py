"""The task's item actions, and what stands in the way of each just now."""

from typing import NamedTuple

from minerl_sim.env import WorldEnv
from minerl_sim.physics.inventory import craft, station_nearby
from minerl_sim.physics.state import HAND, boxed
from minerl_sim.rules import ITEM_IDS, ITEM_NAMES, RECIPE_STATION
from mlagents_wrapper.crafting import RECIPES, STATIONS

MAKING = ("craft", "nearbyCraft", "nearbySmelt")


class Offer(NamedTuple):
    verb: str
    item: str
    possible: bool
    note: str
    """Its ingredients, or what else it lacks."""


def spoken(name: str) -> str:
    return name.replace("_", " ")


def counts(env: WorldEnv, field: str = "totals") -> dict[str, int]:
    return dict(zip(ITEM_NAMES, env.game[field].tolist(), strict=True))


def held_item(env: WorldEnv) -> str:
    return ITEM_NAMES[env.game["slot_item"][HAND]]


def offers(env: WorldEnv) -> list[Offer]:
    owned = counts(env)
    held = held_item(env)
    found = []
    for verb in (*MAKING, "equip", "place"):
        for item in env.task.item_actions.get(verb, ())[1:]:
            if verb in MAKING:
                found.append(Offer(verb, item, *_makeable(env, item, owned)))
            else:
                found.append(Offer(verb, item, owned[item] > 0 or (item == "air" and held != item), ""))
    return found


def _makeable(env: WorldEnv, item: str, owned: dict[str, int]) -> tuple[bool, str]:
    verb, needs, _ = RECIPES[item]
    recipe = " + ".join(f"{count} {spoken(name)}" for name, count in needs.items())
    if any(owned[name] < count for name, count in needs.items()):
        return False, recipe
    if verb in STATIONS and not station_nearby(env.game, env.terrain, RECIPE_STATION[ITEM_IDS[item]]):
        return False, f"face a {spoken(STATIONS[verb])}"
    trial = boxed(env.game).copy()[0]  # so that the world's own rules decide
    craft(trial, env.terrain, ITEM_IDS[item])
    if trial["totals"][ITEM_IDS[item]] > owned[item]:
        return True, recipe
    return False, "no fuel" if verb == "nearbySmelt" else "no room"


def compile_checks(env: WorldEnv) -> None:
    """Compiles the recipe checks before play begins, or the game would freeze on the first log."""
    station_nearby(env.game, env.terrain, RECIPE_STATION[0])
    craft(boxed(env.game).copy()[0], env.terrain, ITEM_IDS["planks"])
