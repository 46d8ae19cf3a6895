"""Sets a model's mining skills beside its demonstrator's. They are far steadier than its score."""

import argparse
from collections import defaultdict
from pathlib import Path
from statistics import fmean, median

import numpy as np
from rich.console import Console
from rich.table import Table

from benchmarks.options import parse
from benchmarks.playing import TUNING_WORLD, play
from benchmarks.traces import Trace, trace_teacher
from minerl_agent.recording.styles import HUMAN, STYLES
from minerl_sim.blocks import DIAMOND_ORE, IRON_ORE
from minerl_sim.rules import ITEM_IDS
from mlagents_wrapper.tasks import DEFAULT_ENV, get_task
from mlagents_wrapper.workers.parallel import ordered_map

_TASK = get_task(DEFAULT_ENV)
_BEDROCK_TOP = 5
_DIAMOND_TOP = 16
_COLUMN_WIDTH = 4
_STRETCH_TICKS = 1000
_STUCK_TICKS = 400
_STUCK_BLOCKS = 2.5
_TAKING_TICKS = 600
Samples = dict[str, list[float]]


def samples_of(trace: Trace) -> Samples:
    """What one episode adds to each skill's figure."""
    ticks = np.array(trace.ticks)
    positions = np.array(trace.positions)
    inventories = np.array(trace.inventories)
    has_had = np.maximum.accumulate(inventories > 0)
    had_iron_pickaxe = has_had[:, ITEM_IDS["iron_pickaxe"]]
    seeks_iron = has_had[:, ITEM_IDS["stone_pickaxe"]] & ~had_iron_pickaxe
    gains = np.diff(inventories, axis=0, prepend=inventories[:1]) > 0
    in_bedrock = positions[:, 1] < _BEDROCK_TOP
    among_diamonds = ~in_bedrock & (positions[:, 1] < _DIAMOND_TOP)

    samples: Samples = defaultdict(list)
    samples["score"] = [sum(pay for item, pay in _TASK.milestones.items() if has_had[-1, ITEM_IDS[item]])]
    samples["items"] = [sum(has_had[-1, ITEM_IDS[item]] for item in _TASK.milestones)]
    samples["iron pickaxe"] = [had_iron_pickaxe[-1]]
    samples["diamond"] = [has_had[-1, ITEM_IDS["diamond"]]]
    samples["death"] = [trace.died]
    samples["sank"] = [in_bedrock.any()]
    samples["in bedrock"] = in_bedrock[had_iron_pickaxe].tolist()
    samples["among diamonds"] = among_diamonds[had_iron_pickaxe].tolist()
    samples["iron pickaxe tick"] = ticks[had_iron_pickaxe][:1].tolist()

    columns = positions[:, [0, 2]] // _COLUMN_WIDTH
    first_visits = np.unique(columns, axis=0, return_index=True)[1]
    enters = np.isin(np.arange(len(ticks)), first_visits)
    for rows in _stretches(ticks, among_diamonds, _STRETCH_TICKS):
        samples["columns"].append(enters[rows].sum())
        samples["distance"].append(np.linalg.norm(positions[rows[-1]] - positions[rows[0]]))
    for rows in _stretches(ticks, seeks_iron, _STUCK_TICKS):
        moved = np.linalg.norm(positions[rows] - positions[rows[0]], axis=1).max()
        samples["stuck"].append(moved < _STUCK_BLOCKS and not gains[rows].any())
        samples["dug"].append(np.take(trace.dug, rows).sum() * _STRETCH_TICKS / _STUCK_TICKS)
    for row, block in trace.sightings:
        item = {IRON_ORE: "iron_ore", DIAMOND_ORE: "diamond"}[block]
        soon = (ticks > ticks[row]) & (ticks <= ticks[row] + _TAKING_TICKS)
        samples[f"took {item}"].append(gains[soon, ITEM_IDS[item]].any())
    return samples


def _stretches(ticks: np.ndarray, holds: np.ndarray, length: int) -> list[np.ndarray]:
    """The rows of each whole period of `length` ticks throughout which something holds."""
    periods = ticks // length
    every = np.split(np.arange(len(ticks)), np.flatnonzero(np.diff(periods)) + 1)
    return [rows for rows in every[:-1] if holds[rows].all()]


def _share(values: list[float]) -> str:
    return f"{fmean(values):.1%}"


def _share_of_all(values: list[float]) -> str:
    return f"{fmean(values):.0%} of {len(values)}"


def _mean(values: list[float]) -> str:
    return f"{fmean(values):.1f}"


def _median(values: list[float]) -> str:
    return f"{median(values):,.1f}".removesuffix(".0")


def _mean_and_two_errors(values: list[float]) -> str:
    return f"{fmean(values):,.0f} ± {2 * np.std(values) / np.sqrt(len(values)):.0f}"


_ROWS = {
    "score": ("Score, with two standard errors", _mean_and_two_errors),
    "items": ("Of the task's twelve items", _mean),
    "iron pickaxe": ("Iron pickaxes", _share),
    "diamond": ("Diamonds", _share),
    "sank": ("Episodes that go below y 5", _share),
    "in bedrock": ("Time with an iron pickaxe below y 5", _share),
    "among diamonds": ("The same, at y 5 to 15", _share),
    "columns": ("New 4×4 columns in 1,000 ticks there", _mean),
    "distance": ("Median blocks covered in 1,000 ticks there", _median),
    "dug": ("Blocks dug in 1,000 ticks, seeking iron", _mean),
    "stuck": ("Share of that time stuck", _share),
    "took iron_ore": ("Iron veins taken, of those seen in need", _share_of_all),
    "took diamond": ("Diamond veins taken, of those seen", _share_of_all),
    "iron pickaxe tick": ("Median tick of the iron pickaxe", _median),
    "death": ("Deaths", _share),
}


def skills(traces: list[Trace]) -> dict[str, str]:
    pooled: Samples = defaultdict(list)
    for trace in traces:
        for key, values in samples_of(trace).items():
            pooled[key] += map(float, values)
    return {title: show(pooled[key]) if pooled[key] else "-" for key, (title, show) in _ROWS.items()}


def traces_of_model(model: Path, worlds: range, workers: int | None) -> list[Trace]:
    return [each.trace for each in play(model, worlds, workers, wrapper="benchmarks.traces:TracedWrapper")]


def print_skills(players: dict[str, list[Trace]]) -> None:
    columns = [skills(traces) for traces in players.values()]
    table = Table("In the embedded world", *players)
    for title, _ in _ROWS.values():
        table.add_row(title, *(column[title] for column in columns))
    Console(markup=False).print(table)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+", type=Path, help="model files or train folders")
    parser.add_argument("--worlds", type=int, default=200)
    parser.add_argument("--first-world", type=int, default=TUNING_WORLD)
    parser.add_argument("--style", choices=STYLES, default=HUMAN, help="the demonstrator's")
    parser.add_argument("--workers", type=int, help="0 plays in this process")
    options = parse(parser, worlds=1, workers=0)
    worlds = range(options.first_world, options.first_world + options.worlds)

    players = {str(model): traces_of_model(model, worlds, options.workers) for model in options.models}
    jobs = [(world, options.style) for world in worlds]
    players[f"{options.style} style"] = list(ordered_map(trace_teacher, jobs, options.workers))
    print_skills(players)


if __name__ == "__main__":
    main()
