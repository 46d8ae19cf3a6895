"""One self-contained HTML page on a comparison, and the table that it shares with the terminal."""

import base64
from collections.abc import Mapping, Sequence
from typing import Any

import jinja2

from minerl_agent.experiments.charts import colour, curve_charts, score_chart
from minerl_agent.experiments.groups import Group


def comparison_page(result: Mapping[str, Any], groups: Sequence[Group]) -> str:
    templates = jinja2.Environment(loader=jinja2.PackageLoader(__package__, "."), autoescape=True)
    return templates.get_template("page.html").render(
        result=result,
        rows=table_rows(result),
        colour=colour,
        scores=score_chart(result["groups"]),
        curves=curve_charts(groups),
        url=lambda svg: f"data:image/svg+xml;base64,{base64.b64encode(svg).decode()}",
    )


def table_rows(result: Mapping[str, Any]) -> list[list[str]]:
    """The first row is the heading."""
    rows, best = [["", "Settings", "Seeds", "Mean", "95% interval", "Against #1"]], result["groups"][0]
    for rank, group in enumerate(result["groups"], 1):
        against = ""
        if group is not best:
            span = _span(group["difference_interval"], group["covers_seeds"] and best["covers_seeds"])
            against = f"{group['difference']:+.2f} ({span})"
        mean, span = f"{group['mean_score']:.2f}", _span(group["interval"], group["covers_seeds"])
        rows.append([f"#{rank}", group["name"], str(len(group["runs"])), mean, span, against])
    return rows


def _span(interval: Sequence[float] | None, covers_seeds: bool) -> str:
    return f"{interval[0]:.2f} to {interval[1]:.2f}{'' if covers_seeds else '*'}" if interval else "none"
