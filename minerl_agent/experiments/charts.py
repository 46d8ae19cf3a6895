"""The comparison's charts. A group has the same colour in each."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

from minerl_agent.experiments.groups import Group
from minerl_agent.experiments.tested_runs import TestedRun
from minerl_agent.report.curves import points_of, read_metrics, training_scores
from trainers.extensions import trainer_entry

_CURVES = {
    "Score in training": ("decisions", "online", ""),
    "Score on validation": ("decisions", "validations", "mean_score"),
    "Cloning loss": ("gradient steps", "bc", "Losses/Cloning Loss"),
    "Cloning loss, held out": ("gradient steps", "bc", "Losses/Held-out Cloning Loss"),
}


def colour(index: int) -> str:
    return to_hex(colormaps["tab10"](index % 10))


def score_chart(summaries: Sequence[Mapping[str, Any]]) -> Figure:
    figure = Figure((5, 0.9 + 0.4 * len(summaries)), layout="constrained")
    chart = figure.add_subplot(xlabel="test score", ylim=(len(summaries) - 0.5, -0.5))
    for index, group in enumerate(summaries):
        if group["interval"]:
            chart.hlines(index, *group["interval"], color=colour(index), lw=7, alpha=0.3)
        seeds = [run["mean_score"] for run in group["runs"]]
        chart.plot(seeds, [index] * len(seeds), "o", color=colour(index), ms=4)
        chart.plot(group["mean_score"], index, "|", color=colour(index), ms=18, mew=2.5)
    chart.set_yticks(range(len(summaries)), [f"#{index + 1}" for index in range(len(summaries))])
    return figure


def curve_charts(groups: Sequence[Group]) -> dict[str, Figure]:
    charts = {}
    for title, (axis, source, tag) in _CURVES.items():
        figure = Figure((5, 3.2), layout="constrained")
        chart = figure.add_subplot(title=title, xlabel=axis)
        for index, group in enumerate(groups):
            each_runs = [_points(run, source, tag) for run in group.runs]
            curves = [np.array(points, float) for points in each_runs if points]
            if curves:
                steps, values = aligned(curves)
                marker = "o" if len(steps) < 20 else ""
                chart.plot(
                    steps, values.mean(0), color=colour(index), label=f"#{index + 1}", marker=marker, ms=3
                )
                chart.fill_between(steps, values.min(0), values.max(0), color=colour(index), alpha=0.15, lw=0)
        if chart.lines:
            chart.xaxis.set_major_formatter(EngFormatter(sep=""))
            chart.legend(frameon=False, ncols=1 + len(groups) // 7)
            charts[title] = figure
    return charts


def _points(run: TestedRun, source: str, tag: str) -> list[tuple[float, float]]:
    if not run.state:
        return []
    if source == "validations":
        return points_of(run.state.validations, tag)
    if source == "bc":
        return points_of(read_metrics(run.folder.run / "bc"), tag)
    stage = trainer_entry(run.state.settings.get("trainer", "ppo")).stage
    return training_scores(read_metrics(run.folder.run / stage))


def aligned(curves: Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """The steps that every seed reached, and each seed's values there. Seeds log at different steps."""
    last = min(curve[-1, 0] for curve in curves)
    first = min(max(curve[0, 0] for curve in curves), last)
    steps = np.unique(np.concatenate([curve[:, 0] for curve in curves]).clip(first, last))
    return steps, np.array([np.interp(steps, *curve.T) for curve in curves])
