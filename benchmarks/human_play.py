"""The statistics of the teacher's `human` style, which is a script, beside those reported of people."""

import argparse
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.iron_pickaxe_play import TASK, print_beside_people
from benchmarks.options import parse
from minerl_agent.recording.styles import HUMAN, STYLES, Play, play_unseen
from mlagents_wrapper.settings import Curation
from mlagents_wrapper.tasks import BUTTONS, DEFAULT_ENV, ITEMS, MILESTONES

# People's figures are all of ObtainDiamond. Percent of all ticks (GJuceviciute/MineRL-2020):
STILL = {
    "attack": 29.6,
    "nothing": 23.9,
    "forward": 2.9,
    "attack + forward": 2.0,
    "attack + sneak": 1.4,
    "forward + jump": 0.9,
    "any keys": 62.4,
}
# Medians of 67 successful runs (abiro/minerl-agent):
MEDIANS = {
    "steps": 12_225,
    "log": 14,
    "cobblestone": 152,
    "coal": 17,
    "iron_ore": 15,
    "iron_ingot": 6,
    "torch": 13,
    "crafting_table": 6,
    "stone_pickaxe": 3,
}
# Thousands of ticks (randypausch/MineRL2021):
TOWARD = {
    "log": 50,
    "planks": 110,
    "cobblestone": 72,
    "stone_pickaxe": 87,
    "furnace": 164,
    "iron_ore": 243,
    "iron_ingot": 157,
    "diamond": 550,
}
OUTCOMES = {"reach a diamond": 59.0, "pass curation": 27.0}

READING = """\
Ticks toward an item run from the reward before to the item's own, and are shares of these eight items' total.
As in their source, the first reward of 32 counts as the stone pickaxe and the second as the furnace.
Medians of items are the units gained, by the true inventory, since the recorded counts waver in menus."""


class Row(NamedTuple):
    name: str
    people: float
    script: float
    is_share: bool = True

    @property
    def within_tolerance(self) -> bool:
        tolerance = 3 if self.is_share and self.people < 10 else self.people / 3
        return abs(self.script - self.people) <= tolerance


def still_ticks(play: Play) -> Counter[str]:
    buttons, camera, items = play.recorded.episode.actions
    still = ~camera.any(axis=1)
    counts = Counter({"any keys": int(still.sum())})
    for name in STILL.keys() - counts.keys():
        keys = np.isin(BUTTONS, name.split(" + "))
        counts[name] = int((still & ~items.any(axis=1) & (buttons == keys).all(axis=1)).sum())
    return counts


def ticks_toward(rewards: np.ndarray) -> Counter[str]:
    ticks = Counter[str]()
    waiting = list(TOWARD)
    last = -1
    for tick in np.flatnonzero(rewards).tolist():
        item = next((item for item in waiting if MILESTONES[item] == rewards[tick]), None)
        if item:
            ticks[item] = tick - last
            waiting.remove(item)
        last = tick
    return ticks


def measure(play: Play) -> Counter[str]:
    rewards = play.recorded.episode.rewards
    diamond = rewards.max() >= MILESTONES["diamond"]
    gains = np.diff(play.live.inventory, axis=0).clip(0)
    return Counter(
        {
            "steps": len(rewards),
            "reach a diamond": int(diamond),
            "pass curation": int(diamond and len(rewards) <= (Curation().max_steps or np.inf)),
            **dict(zip(ITEMS, gains.sum(axis=0).tolist(), strict=True)),
            **{f"still {name}": count for name, count in still_ticks(play).items()},
            **{f"toward {item}": count for item, count in ticks_toward(rewards).items()},
        }
    )


def compare(runs: Sequence[Counter[str]]) -> Iterator[Row]:
    total = sum(runs, Counter[str]())
    successes = [run for run in runs if run["reach a diamond"]]
    for name, share in STILL.items():
        yield Row(f"still camera, {name}", share, 100 * total[f"still {name}"] / total["steps"])
    for name, median in MEDIANS.items():
        yield Row(f"median {name}", median, float(np.median([run[name] for run in successes] or 0)), False)
    toward_any = sum(total[f"toward {item}"] for item in TOWARD) or 1
    for item, ticks in TOWARD.items():
        share = total[f"toward {item}"] / toward_any
        yield Row(f"ticks toward {item}", 100 * ticks / sum(TOWARD.values()), 100 * share)
    for name, share in OUTCOMES.items():
        yield Row(f"runs that {name}", share, 100 * total[name] / len(runs))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--style", choices=STYLES, default=HUMAN)
    parser.add_argument("--worlds", type=int, default=120)
    parser.add_argument("--first-world", type=int, default=1000)
    parser.add_argument(
        "--real-runs",
        type=Path,
        default=Path(__file__).parents[2] / "shared/data/minerl",
        help="a folder with item_actions/*.npz and ironpickaxe_chains.json",
    )
    options = parse(parser, worlds=1)
    worlds = range(options.first_world, options.first_world + options.worlds)
    most_ticks = 1500 if options.tiny else np.inf
    runs = [measure(play_unseen(DEFAULT_ENV, world, options.style, most_ticks)) for world in worlds]
    rows = list(compare(runs))
    print(f"Simulator, {DEFAULT_ENV}, the scripted {options.style} style, worlds {worlds[0]} to {worlds[-1]}")
    print(f"{'':32}{'people':>8}{'script':>8}")
    for row in rows:
        form = "{:7.1f}%" if row.is_share else "{:8,g}"
        figures = form.format(row.people) + form.format(row.script)
        print(f"{row.name:32}{figures}  {'in' if row.within_tolerance else 'OUT'}")
    print(f"{sum(row.within_tolerance for row in rows)} of {len(rows)} are in tolerance: within a third of")
    print(f"people's figure, or within 3 points for a share under 10%.\n{READING}")

    if not options.real_runs.is_dir():
        print(f"\nThere are no real runs in {options.real_runs} to set beside the script's.")
        return
    print(f"\n{TASK.env_id}: people in Minecraft, and the script in the simulator")
    plays = [play_unseen(TASK.env_id, world, options.style, most_ticks) for world in worlds]
    print_beside_people(plays, options.real_runs)


if __name__ == "__main__":
    main()
