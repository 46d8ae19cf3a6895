"""The `compare` command: its result, as a table and as CSV."""

import csv
import io
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from minerl_agent.experiments.differences import as_text
from minerl_agent.experiments.groups import Group, ranked_groups
from minerl_agent.experiments.page import comparison_page, info_keys, table_rows
from minerl_agent.experiments.tested_runs import backend_of, is_train_folder, read_runs, worlds_of
from minerl_agent.experiments.verdict import verdict
from minerl_agent.report.rendering import write_page
from minerl_agent.scoring.info_numbers import summarise_info
from minerl_agent.scoring.intervals import difference_interval, mean_interval
from minerl_agent.scoring.wording import is_embedded
from mlagents_wrapper.support.errors import UserError
from mlagents_wrapper.support.replacing import begins_with, require_replaceable
from mlagents_wrapper.support.text import printable

_COLUMNS = "rank,name,seeds,worlds,mean_score,low,high,difference,difference_low,difference_high,backend,env"
_INFO_COLUMNS = ("mean", "above_zero")
_is_page = begins_with(b"<!doctype html>", b"<title>Comparison of runs: ")
_is_table = begins_with(_COLUMNS.encode())


def compare_runs(paths: Sequence[Path], output: Path | None) -> dict[str, Any]:
    runs, left_out = read_runs(paths)
    page, table = _outputs(paths, output)
    groups = ranked_groups(runs)
    first = runs[0]
    summaries = [_summary(group, groups[0]) for group in groups]
    result = {
        "backend": first.result["backend"],
        "served": bool(first.result.get("served")),
        "env": first.result["env"],
        "worlds": list(first.scores),
        "test": f"{first.result['env']}, backend {backend_of(first)}, test worlds {worlds_of(first)}",
        "groups": summaries,
        "verdict": verdict(summaries),
        "left_out": left_out,
        "notes": _notes(groups),
        "page": str(page),
        "csv": str(table),
    }
    write_page(page, comparison_page(result, groups), _is_page)
    write_page(table, _as_csv(result, backend_of(first)), _is_table)
    return result


def _outputs(paths: Sequence[Path], output: Path | None) -> tuple[Path, Path]:
    home = paths[0] if len(paths) == 1 and not is_train_folder(paths[0]) else Path()
    page = output or home / "comparison.html"
    if page.suffix.lower() not in (".html", ".htm"):
        raise UserError(f"--output names the page, such as comparison.html; got {page}.")
    table = page.with_suffix(".csv")
    remedy = "Give `compare` another --output."
    require_replaceable(page, "an earlier comparison", _is_page, remedy)
    require_replaceable(table, "an earlier comparison", _is_table, remedy)
    return page, table


def _summary(group: Group, best: Group) -> dict[str, Any]:
    scores = group.scores
    return {
        "name": group.name,
        "settings": group.settings,
        "mean_score": float(scores.mean()),
        "interval": mean_interval(scores),
        "covers_seeds": len(scores) > 1,
        "difference": None if group is best else float(scores.mean() - best.scores.mean()),
        "difference_interval": None if group is best else difference_interval(scores, best.scores),
        "info": summarise_info([info for run in group.runs for info in run.infos]),
        "runs": [
            {"folder": str(run.folder.path), "seed": run.seed, "mean_score": float(row.mean())}
            for run, row in zip(group.runs, scores, strict=True)
        ],
    }


def _notes(groups: Sequence[Group]) -> list[str]:
    runs = [run for group in groups for run in group.runs]
    notes = []
    if is_embedded(runs[0].result):
        notes.append("Scores from the embedded world are not Minecraft scores.")
    if any(len(group.runs) == 1 for group in groups):
        notes.append(
            "One seed cannot show how much seeds differ. An interval marked * covers worlds only, and "
            "another seed may fall well outside it."
        )
    if any(len(group.runs) == 2 for group in groups):
        notes.append("Two seeds say little about a third, so their intervals are wide. Five do much better.")
    if len(runs[0].scores) == 1:
        notes.append("There is one test world, so no interval covers worlds.")
    if len({start.code for run in runs if run.state for start in run.state.starts}) > 1:
        notes.append("These runs were not all made by the same code. Each run/state.json has its version.")
    notes += [f"The training in {run.folder.path} was cut short." for run in runs if not run.complete]
    notes += [f"The settings of the model in {run.folder.path} are unknown." for run in runs if not run.state]
    return notes


def _as_csv(result: Mapping[str, Any], backend: str) -> str:
    keys = list(dict.fromkeys(key for group in result["groups"] for key in group["settings"]))
    numbers = [(key, column) for key in info_keys(result) for column in _INFO_COLUMNS]
    heading = _COLUMNS.split(",")
    heading += [f"settings.{key}" for key in keys]
    heading += [f"info.{key}.{column}" for key, column in numbers]
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(map(_cell, heading))
    for rank, group in enumerate(result["groups"], 1):
        row = [rank, group["name"], len(group["runs"]), len(result["worlds"]), group["mean_score"]]
        row += group["interval"] or ("", "")
        row.append(group["difference"])
        row += group["difference_interval"] or ("", "")
        row += [backend, result["env"], *map(group["settings"].get, keys)]
        row += [group["info"].get(key, {}).get(column) for key, column in numbers]
        writer.writerow(map(_cell, row))
    return text.getvalue()


def _cell(value: Any) -> Any:
    """Quotes text that begins like a formula, since a spreadsheet would run it."""
    if value is None or isinstance(value, int | float):
        return value
    text = printable(as_text(value))
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text


def describe_comparison(result: Mapping[str, Any]) -> str:
    rows = table_rows(result)
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    table = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
    left_out = [f"Left out {each['folder']}: {each['reason']}" for each in result["left_out"]]
    files = f"The page is {result['page']}, and the table is {result['csv']}."
    return "\n".join(
        [f"{result['test']}.", "", *table, "", result["verdict"], *result["notes"], *left_out, files]
    )
