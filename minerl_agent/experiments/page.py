"""One self-contained HTML page on a comparison, and the table that it shares with the terminal."""

from collections.abc import Mapping, Sequence
from typing import Any

from minerl_agent.experiments.charts import colour, curve_charts, score_chart
from minerl_agent.experiments.differences import as_text
from minerl_agent.experiments.groups import Group
from minerl_agent.report.embedding import svg_url
from minerl_agent.report.rendering import render


def comparison_page(result: Mapping[str, Any], groups: Sequence[Group]) -> str:
    return render(
        "experiments/page.html",
        result=result,
        rows=table_rows(result),
        info_keys=info_keys(result),
        as_text=as_text,
        colour=colour,
        scores=score_chart(result["groups"]),
        curves=curve_charts(groups),
        url=svg_url,
    )


def info_keys(result: Mapping[str, Any]) -> list[str]:
    return sorted({key for group in result["groups"] for key in group["info"]})


def table_rows(result: Mapping[str, Any]) -> list[list[str]]:
    """The first row is the heading."""
    rows = [["", "Settings", "Seeds", "Mean", "95% interval", "Against #1"]]
    best = result["groups"][0]
    for rank, group in enumerate(result["groups"], 1):
        against = ""
        if group is not best:
            span = _span(group["difference_interval"], group["covers_seeds"] and best["covers_seeds"])
            against = f"{group['difference']:+.2f} ({span})"
        mean = f"{group['mean_score']:.2f}"
        span = _span(group["interval"], group["covers_seeds"])
        rows.append([f"#{rank}", group["name"], str(len(group["runs"])), mean, span, against])
    return rows


def _span(interval: Sequence[float] | None, covers_seeds: bool) -> str:
    if not interval:
        return "none"
    mark = "" if covers_seeds else "*"
    return f"{interval[0]:.2f} to {interval[1]:.2f}{mark}"
