"""One self-contained HTML page on demonstrations. It needs no model."""

import logging
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, MaxNLocator, ScalarFormatter

from minerl_agent.report.embedding import png_url, svg_url
from minerl_agent.report.funnel import funnels
from minerl_agent.report.rendering import render, write_page
from minerl_agent.report.survey import TURN_EDGES, Judged, Survey, added, survey
from mlagents_wrapper.dataset.curation import Cause, Verdict, milestone_ticks
from mlagents_wrapper.dataset.video import frames_at
from mlagents_wrapper.encoding.action_table import action_table
from mlagents_wrapper.settings import WrapperSettings
from mlagents_wrapper.support.errors import StreamError
from mlagents_wrapper.support.progress import progress_bar
from mlagents_wrapper.support.replacing import begins_with, require_replaceable
from mlagents_wrapper.tasks import CAMERA_AXES, Task, get_task
from mlagents_wrapper.workers.parallel import ordered_map

log = logging.getLogger("minerl_agent")
_PICTURED_STREAMS = 4
_STEPS_WORTH_WORKERS = 200_000
_is_page = begins_with(b"<!doctype html>", b"<title>Demonstrations: ")


def require_place_for_page(path: Path) -> None:
    require_replaceable(path, "an earlier page on demonstrations", _is_page, "Choose another --output.")


def write_demos_page(tasks: Sequence[Judged], path: Path) -> None:
    write_page(path, render("report/demos.html", sections=list(map(_section, tasks))), _is_page)


def _section(judged: Judged) -> dict[str, Any]:
    verdicts = judged.verdicts
    unusable = (Cause.BROKEN, Cause.UNSUPPORTED, Cause.DUPLICATE)
    readable = [verdict for verdict in verdicts if verdict.cause not in unusable]
    section = {
        "env": judged.env_id,
        "rows": judged.rows,
        "outcomes": Counter(each.cause.value[0] if each.cause else "kept" for each in verdicts).most_common(),
        "simulated": sum(verdict.stream.simulated for verdict in verdicts),
    }
    if not readable:
        return section

    task = get_task(judged.env_id)
    milestones = {each: milestone_ticks(each.stream, each.success) for each in readable}
    kept = [verdict for verdict in readable if verdict.kept]
    groups = {"All streams": readable, "Kept": kept}
    groups = {name: group for name, group in groups.items() if group}
    surveys = dict(zip(readable, _surveys(readable, judged), strict=True))
    counted = {name: added([surveys[each] for each in group]) for name, group in groups.items()}
    everything = counted["All streams"]
    taken = [each for each in _item_actions(task) if each in everything.recorded + everything.repaired]
    furthest_first = sorted(readable, key=lambda each: (not each.kept, -len(milestones[each])))
    runs = {name: [milestones[each] for each in group] for name, group in groups.items()}
    return section | {
        "lengths": {name: _lengths(group) for name, group in groups.items()},
        "length_chart": svg_url(_length_chart(readable)),
        "funnels": funnels(list(task.milestones), runs),
        "counted": counted,
        "item_actions": taken,
        "never_taken": [action for action in _item_actions(task) if action not in taken],
        "frame_skip": judged.wrapper.frame_skip,
        "turn_charts": _turn_charts(everything, task, judged.wrapper),
        "repair_labels": judged.repair_labels,
        "pictures": [
            (each, _pictures(each, milestones[each])) for each in furthest_first[:_PICTURED_STREAMS]
        ],
    }


def _surveys(verdicts: list[Verdict], judged: Judged) -> list[Survey]:
    jobs = [(verdict.stream, judged.wrapper, judged.repair_labels) for verdict in verdicts]
    few = sum(verdict.steps for verdict in verdicts) < _STEPS_WORTH_WORKERS
    surveys = []
    with progress_bar("Counting", len(jobs)) as show:
        for each in ordered_map(survey, jobs, 0 if few else None):
            surveys.append(each)
            show(len(surveys))
    return surveys


def _lengths(verdicts: list[Verdict]) -> dict[str, str]:
    steps = [verdict.steps for verdict in verdicts]
    return {
        "Streams": f"{len(steps):,}",
        "Reached the goal": f"{sum(verdict.success for verdict in verdicts):,}",
        "Median reward": f"{median(verdict.total_reward for verdict in verdicts):,g}",
        "Ticks in all": f"{sum(steps):,}",
        "Shortest": f"{min(steps):,}",
        "Median": f"{median(steps):,.0f}",
        "Longest": f"{max(steps):,}",
    }


def _item_actions(task: Task) -> list[str]:
    return [f"{verb} {item}" for verb, items in task.item_actions.items() for item in items[1:]]


def _length_chart(verdicts: list[Verdict]) -> Figure:
    lengths: dict[str, list[int]] = {"kept": [], "reached the goal, not kept": [], "the rest": []}
    for verdict in verdicts:
        if verdict.kept:
            lengths["kept"].append(verdict.steps)
        elif verdict.success:
            lengths["reached the goal, not kept"].append(verdict.steps)
        else:
            lengths["the rest"].append(verdict.steps)
    figure = Figure((4.2, 2.9), layout="constrained")
    chart = figure.add_subplot(title="Lengths", xlabel="ticks", ylabel="streams")
    span = 0, max(verdict.steps for verdict in verdicts)
    colours = "#c2600a", "#1f77b4", "#b8c0ca"
    chart.hist(list(lengths.values()), 24, range=span, stacked=True, label=list(lengths), color=colours)
    chart.xaxis.set_major_formatter(EngFormatter(sep=""))
    chart.yaxis.set_major_locator(MaxNLocator(integer=True))
    figure.legend(loc="outside lower center", frameon=False, ncols=3, fontsize="small", columnspacing=1)
    return figure


def _turn_charts(counted: Survey, task: Task, wrapper: WrapperSettings) -> dict[str, str]:
    choices = np.abs(action_table(task.env_id, wrapper).camera).T
    charts = {}
    for axis, counts, degrees in zip(CAMERA_AXES, counted.turns, choices, strict=True):
        title = f"Turns of {axis}"
        figure = Figure((4.2, 2.9), layout="constrained")
        chart = figure.add_subplot(
            title=title, xlabel="degrees in one decision", ylabel="decisions", xscale="log"
        )
        chart.stairs(counts, TURN_EDGES, fill=True, color="#8fc1e3")
        for each in np.unique(degrees[degrees > 0]):
            chart.axvline(each, color="#c2600a", lw=1)
        chart.xaxis.set_major_formatter(ScalarFormatter())
        charts[title] = svg_url(figure)
    return charts


def _pictures(verdict: Verdict, milestones: dict[str, int]) -> list[tuple[str, int, str]]:
    moments = [("start", 0), *sorted(milestones.items(), key=lambda pair: pair[1]), ("end", verdict.steps)]
    try:
        frames = frames_at(verdict.stream, verdict.steps, np.array([tick for _, tick in moments]))
    except StreamError as error:
        log.warning("%s has no pictures on the page: %s.", verdict.stream.name, error)
        return []
    return [(name, tick, png_url(frame)) for (name, tick), frame in zip(moments, frames, strict=True)]
