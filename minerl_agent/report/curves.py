"""Reads a run's metrics, and draws its learning curves."""

import json
import math
from contextlib import suppress
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

from minerl_agent.train_folder import RunState
from trainers.extensions import TrainerEntry

_SCORE = "Environment/Cumulative Reward"
_EPISODES = "Environment/Episodes"
_FEWEST_EPISODES = 10  # a mean of fewer is mostly luck
Lines = dict[str, list[tuple[float, float]]]


def learning_curves(run: Path, state: RunState, trainer: TrainerEntry) -> dict[str, Figure]:
    bc = read_metrics(run / "bc")
    online = read_metrics(run / trainer.stage)
    scores = training_scores(online)
    learner = trainer.title
    caveat = " (cut short)" if state.settings.get("stall_ticks") else ""
    validation = "validation" if state.whole_validations else f"validation{caveat}"
    charts = {
        "Cloning loss": (
            "gradient steps",
            _lines(bc, {"trained on": "Losses/Cloning Loss", "held out": "Losses/Held-out Cloning Loss"}),
        ),
        f"Score during {learner}": (
            "decisions",
            ({f"training episodes{caveat}": scores} if scores else {})
            | _lines(state.validations, {validation: "mean_score"}),
        ),
        f"Entropy during {learner}": ("decisions", _lines(online, {"entropy": "Policy/Entropy"})),
        "Distance from the clone": ("decisions", _lines(online, {"KL divergence": "Losses/Clone KL"})),
    }
    return {title: _draw(title, axis, lines) for title, (axis, lines) in charts.items() if lines}


def read_metrics(folder: Path) -> list[dict[str, Any]]:
    """The numbers in each line that has a step. A kill can cut a line short, and anyone can add one."""
    path = folder / "metrics.jsonl"
    if not path.exists():
        return []
    rows = []
    for line in path.read_bytes().splitlines():
        with suppress(ValueError, AttributeError, RecursionError):
            fields = json.loads(line, parse_int=float).items()
            rows.append(
                {tag: value for tag, value in fields if type(value) is float and math.isfinite(value)}
            )
    return [row for row in rows if "step" in row]


def training_scores(rows: list[dict[str, Any]]) -> list[tuple[float, float]]:
    """Joins summaries until each point has enough episodes. The last point takes those left over."""
    counts = dict(points_of(rows, _EPISODES))
    # A summary that has a score and no count is of one episode at least.
    summaries = [(step, mean, counts.get(step, 1)) for step, mean in points_of(rows, _SCORE)]
    remaining = sum(count for _, _, count in summaries)
    points = []
    total = episodes = 0.0
    for step, mean, count in summaries:
        total += mean * count
        episodes += count
        remaining -= count
        if episodes and (not remaining or min(episodes, remaining) >= _FEWEST_EPISODES):
            points.append((step, total / episodes))
            total = episodes = 0.0
    return points


def points_of(rows: list[dict[str, Any]], tag: str) -> list[tuple[float, float]]:
    points: list[tuple[float, float]] = []
    for row in rows:
        if tag in row:
            while points and points[-1][0] > row["step"]:  # a resumed run went back to its checkpoint
                points.pop()
            points.append((row["step"], row[tag]))
    return points


def _lines(rows: list[dict[str, Any]], tags: dict[str, str]) -> Lines:
    lines = {label: points_of(rows, tag) for label, tag in tags.items()}
    return {label: points for label, points in lines.items() if points}


def _draw(title: str, axis: str, lines: Lines) -> Figure:
    figure = Figure((4.2, 2.9), layout="constrained")
    chart = figure.add_subplot(title=title, xlabel=axis)
    for label, points in lines.items():
        chart.plot(*zip(*points, strict=True), label=label, marker="o" if len(points) < 20 else "", ms=4)
    chart.xaxis.set_major_formatter(EngFormatter(sep=""))
    chart.legend(frameon=False)
    return figure
