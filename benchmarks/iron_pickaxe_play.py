"""For `human_play`: real ObtainIronPickaxe runs beside the script's. No tolerance is set on these."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import median

import numpy as np

from minerl_agent.recording.styles import Play
from mlagents_wrapper.encoding.ticks import TickActions
from mlagents_wrapper.tasks import BUTTONS, ITEM_ACTIONS, get_task

TASK = get_task("MineRLObtainIronPickaxe-v0")


def read_action_log(path: Path) -> TickActions:
    """The action arrays of a stream, in the 2019 layout."""
    with np.load(path) as log:
        buttons = np.column_stack([log[f"action_{button}"] != 0 for button in BUTTONS])
        items = np.column_stack([log[f"action_{verb}"] for verb in ITEM_ACTIONS])
        return TickActions(buttons, log["action_camera"], items)


def peoples_milestones(chains: Path) -> list[dict[str, int]]:
    """For each run with every reward, the tick at which the first burst of gains of each item ends."""
    runs = []
    for stream in json.loads(chains.read_text()).values():
        ticks: dict[str, int] = {}
        for gain, _, end in stream["time_indexes"]:
            ticks.setdefault(gain.partition("+")[0], end)
        if stream["reward"] == sum(TASK.milestones.values()):
            runs.append(ticks)
    return runs


def scripts_milestones(plays: Sequence[Play]) -> list[dict[str, int]]:
    """For each run with every reward, the first tick on which it has each item."""
    runs = []
    for play in plays:
        held = play.live.inventory.T > 0
        ticks = {item: int(had.argmax()) for item, had in zip(TASK.items, held, strict=True) if had.any()}
        if play.live.rewards.sum() == sum(TASK.milestones.values()):
            runs.append({TASK.goal: len(play.live.rewards)} | ticks)
    return runs


def action_figures(logs: Sequence[TickActions]) -> dict[str, str]:
    buttons, camera, items = map(np.concatenate, zip(*logs, strict=True))
    figures = {"ticks a run": f"{len(buttons) / len(logs):,.0f}"}
    for button, held in zip(BUTTONS, buttons.T, strict=True):
        figures[f"ticks with {button}"] = f"{held.mean():.1%}"
    figures["ticks with a turn"] = f"{camera.any(axis=1).mean():.1%}"
    figures["item labels a run"] = f"{np.count_nonzero(items) / len(logs):.0f}"
    return figures


def median_ticks(runs: Sequence[Mapping[str, int]]) -> dict[str, str]:
    figures = {"successful runs": str(len(runs))}
    for item in TASK.milestones:
        ticks = [run[item] for run in runs if item in run]
        figures[f"median tick of {item}"] = f"{median(ticks):,.0f}" if ticks else "-"
    return figures


def print_beside_people(plays: Sequence[Play], folder: Path) -> None:
    logs = {
        path.stem: action_figures([read_action_log(path)]) for path in sorted(folder.glob("item_actions/*"))
    }
    _print_table(logs | {"script": action_figures([play.recorded.episode.actions for play in plays])})
    people = peoples_milestones(folder / "ironpickaxe_chains.json")
    _print_table({"people": median_ticks(people), "script": median_ticks(scripts_milestones(plays))})
    print("People's ticks end a burst of gains, so those of mined items are later than the first pick-up.")


def _print_table(columns: Mapping[str, Mapping[str, str]]) -> None:
    print(" " * 32 + "".join(f"{name:>8}" for name in columns))
    for row in columns["script"]:
        print(f"{row:32}" + "".join(f"{figures[row]:>8}" for figures in columns.values()))
