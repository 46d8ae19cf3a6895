"""Checks raw and repaired labels against the live play that the simulated recorder wrote them down from."""

import argparse
from collections import Counter
from collections.abc import Iterator

import numpy as np

import minerl_sim
from benchmarks.options import parse
from minerl_agent.recording.styles import STYLES, Play, play_unseen
from minerl_sim.blocks import BLOCK_IDS
from minerl_sim.physics.inventory import station_nearby
from mlagents_wrapper.crafting import BURN_TICKS, RECIPES, SMELT_TICKS, STATIONS
from mlagents_wrapper.dataset.repair import repair
from mlagents_wrapper.encoding.ticks import Episode, actions_to_dicts
from mlagents_wrapper.tasks import DEFAULT_ENV, HELD_ITEMS, ITEM_ACTIONS, ITEMS, get_task

TASK = get_task(DEFAULT_ENV)
_BURNS = np.array([BURN_TICKS.get(item, 0) for item in ITEMS])


def commands(episode: Episode) -> Iterator[tuple[int, str, str, bool]]:
    """Each item action's tick, verb and item, and whether the inventory on that tick allows it."""
    heat = 0
    for tick, column in np.argwhere(episode.actions.items).tolist():
        verb = list(ITEM_ACTIONS)[column]
        item = ITEM_ACTIONS[verb][episode.actions.items[tick, column]]
        before, after = episode.inventory[tick : tick + 2]
        needs = {item: 1} if verb in ("place", "equip") else RECIPES[item].needs
        allowed = item == "air" or all(before[ITEMS.index(need)] >= count for need, count in needs.items())
        if allowed and verb == "nearbySmelt":
            allowed = heat + before @ _BURNS >= SMELT_TICKS
            heat = max(heat + (before - after).clip(0) @ _BURNS - SMELT_TICKS, 0)
        yield tick, verb, item, bool(allowed)


def made(episode: Episode) -> Counter[str]:
    """The batches that were possible, and that the next inventory shows."""
    gains = np.diff(episode.inventory, axis=0)
    return Counter(
        item
        for tick, verb, item, allowed in commands(episode)
        if allowed and verb not in ("place", "equip") and gains[tick, ITEMS.index(item)] > 0
    )


def stations_in_view(play: Play, world: int, asked: set[tuple[int, str]]) -> set[tuple[int, str]]:
    """Those of the asked ticks and verbs for which the world itself finds a table or furnace."""
    env = minerl_sim.make()
    env.reset(seed=world)
    env.lift_time_limit()
    env.places_by_click = play.notes is not None  # as when the human style played
    lead_in = play.recorded.lead_in
    last = max((tick for tick, _ in asked), default=0)
    actions = actions_to_dicts(play.live.actions, TASK)[: lead_in + last + 1]
    found = set()
    for tick, action in enumerate(actions, start=-lead_in):
        env.step_unseen(action)
        for verb, station in STATIONS.items():
            if (tick, verb) in asked and station_nearby(env.game, env.terrain, BLOCK_IDS[station]):
                found.add((tick, verb))
    return found


def tally(world: int, style: str, most_ticks: float = np.inf) -> dict[str, Counter[str]]:
    play = play_unseen(DEFAULT_ENV, world, style, most_ticks)
    raw, hands, cut = play.recorded
    repaired = repair(raw, TASK, np.array([HELD_ITEMS.index(hand["type"]) for hand in hands]))
    episodes = {"raw": (raw, 0.0), "repaired": (repaired.episode, repaired.first_pitch)}
    sent = {name: list(commands(episode)) for name, (episode, _) in episodes.items()}
    asked = {(tick, verb) for tick, verb, *_ in sent["raw"] + sent["repaired"] if verb in STATIONS}
    in_view = stations_in_view(play, world, asked)
    achieved = made(play.live)
    pitch = play.live.actions.camera[:, 0][:cut].sum().clip(-90, 90)
    tallies = {}
    for name, (episode, first_pitch) in episodes.items():
        tallies[name] = Counter(
            actions=len(sent[name]),
            allowed=sum(allowed for *_, allowed in sent[name]),
            at_stations=sum(verb in STATIONS for _, verb, *_ in sent[name]),
            in_view=sum((tick, verb) in in_view for tick, verb, *_ in sent[name]),
            achieved=achieved.total(),
            reproduced=(made(episode) & achieved).total(),
            invented=(made(episode) - achieved).total(),
            streams=1,
            right_pitch=int(abs(first_pitch - pitch) < 1),
        )
    return tallies


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--worlds", type=int, default=60)
    parser.add_argument("--first-world", type=int, default=20_000)
    parser.add_argument("--styles", nargs="+", choices=STYLES, default=STYLES)
    options = parse(parser, worlds=1)
    shares = {
        "item actions that the inventory allows": ("allowed", "actions"),
        "crafts and smelts reproduced": ("reproduced", "achieved"),
        "crafts and smelts invented": ("invented", "achieved"),
        "station in view": ("in_view", "at_stations"),
        "starting pitch within 1°": ("right_pitch", "streams"),
    }
    for style in options.styles:
        runs = [
            tally(options.first_world + number, style, 1500 if options.tiny else np.inf)
            for number in range(options.worlds)
        ]
        for labels in ("raw", "repaired"):
            total = sum((run[labels] for run in runs), Counter())
            print(f"{style} play, {labels} labels")
            for title, (part, whole) in shares.items():
                share = total[part] / max(total[whole], 1)
                print(f"  {title:<40}{share:7.1%}  ({total[part]:,} of {total[whole]:,})")


if __name__ == "__main__":
    main()
