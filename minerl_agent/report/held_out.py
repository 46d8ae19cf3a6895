"""The held-out report in words and tables, which the terminal and the HTML page both show."""

from collections.abc import Mapping
from typing import Any, NamedTuple

_NO_BASELINE = (
    "This run stored no baseline. Doing nothing also scores near 100% on a rare action, so these "
    "figures do not show that one was learned. Train again for precision and recall."
)


class Table(NamedTuple):
    caption: str
    rows: list[tuple[str, ...]]
    """The first is the heading."""


def describe_held_out(report: Mapping[str, Any]) -> list[str]:
    lines = [f"Held-out loss {report['loss']:.3f}.", *(f"  {line}" for line in held_out_streams(report))]
    for caption, rows in held_out_tables(report):
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        lines.append(caption)
        for name, *cells in rows:
            lines.append("  ".join(["", name.ljust(widths[0]), *map(str.rjust, cells, widths[1:])]))
    return lines


def never_chosen_warning(report: Mapping[str, Any]) -> str | None:
    never = report.get("never_chosen")
    if not never:
        return None
    names = ", ".join(f"{name} (0 of {count:,})" for name, count in never.items())
    return (
        f"These are never the clone's likeliest choice where the demonstrations make them: {names}. "
        "In play it samples, so it takes them only now and then. More data or more steps may help."
    )


def held_out_streams(report: Mapping[str, Any]) -> list[str]:
    """A line for each task."""
    names: dict[str, list[str]] = {}
    for stream in report.get("streams", ()):
        name = stream["name"]
        if stream.get("first_tick"):
            whole = stream["first_tick"] + stream["ticks"]
            name = f"the last {stream['ticks']:,} of the {whole:,} ticks of its only stream, {name}"
        names.setdefault(stream["env"], []).append(name)
    return [f"Held out of {env}: {', '.join(held)}" for env, held in names.items()]


def held_out_tables(report: Mapping[str, Any]) -> list[Table]:
    tables = []
    if "turns" in report:
        tables.append(_rare_actions_table(report))
    if report["accuracy"]:
        tables.append(_accuracy_table(report))
    return tables


def _rare_actions_table(report: Mapping[str, Any]) -> Table:
    actions = report["item_actions"] | {f"turn {way}": scores for way, scores in report["turns"].items()}
    rows = [
        (name, f"{s['count']:,}", f"{s['chosen']:,}", _share(s["precision"]), _share(s["recall"]))
        for name, s in actions.items()
    ]
    caption = "The clone's likeliest choices, matched within a second. Doing nothing has recall 0%."
    if repeatable := report.get("sees_previous"):
        caption += f"\nIt is shown the last {', '.join(repeatable)}, and can score by repeating that."
    return Table(caption, [("action", "count", "chosen", "precision", "recall"), *rows])


def _accuracy_table(report: Mapping[str, Any]) -> Table:
    is_minerl = "turns" in report
    baseline = report.get("baseline", {})
    heading = ("branch", "clone", "doing nothing" if is_minerl else "baseline")
    rows = [(name, _share(share), _share(baseline.get(name))) for name, share in report["accuracy"].items()]
    if baseline:
        usual = "none" if is_minerl else "the commonest choice"
        caption = f"Accuracy at each step, beside that of always taking {usual}."
    else:
        caption = f"Accuracy at each step. {_NO_BASELINE}"
    return Table(caption, [heading, *rows])


def _share(share: float | None) -> str:
    return "-" if share is None else f"{share:.1%}"
