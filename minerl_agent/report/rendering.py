"""Fills and writes the HTML pages, which share one style and one script."""

import base64
import hashlib
from collections.abc import Iterable
from importlib.resources import files
from pathlib import Path
from typing import Any

import jinja2

from minerl_agent.report.funnel import clock
from mlagents_wrapper.support.files import atomic_write
from mlagents_wrapper.support.replacing import IsOurs, staged

# Of a timeline's width. On a phone, that is a little more than a mark.
_ROOM_FOR_A_MARK = 0.04


def render(template: str, helpers: Iterable[Any] = (), **values: Any) -> str:
    """`template` is a path in the package. Its macros may call the `helpers` too."""
    loader = jinja2.PackageLoader("minerl_agent", ".")
    templates = jinja2.Environment(loader=loader, autoescape=True)
    templates.filters["commas"] = "{:,}".format
    templates.globals |= {helper.__name__: helper for helper in (clock, lanes, *helpers)}
    script = files(__package__).joinpath("page.js").read_text()
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    return templates.get_template(template).render(script=script, script_hash=digest, **values)


def write_page(path: Path, text: str, is_ours: IsOurs) -> None:
    with staged(path, is_ours) as output, atomic_write(output) as file:
        file.write(text.encode(errors="replace"))


def lanes(ticks: Iterable[int], length: int) -> list[int]:
    """For each of the rising `ticks`, the first lane of a timeline in which its mark covers no other."""
    latest: dict[int, int] = {}
    chosen = []
    for tick in ticks:
        lane = 0
        while lane in latest and tick - latest[lane] < _ROOM_FOR_A_MARK * length:
            lane += 1
        latest[lane] = tick
        chosen.append(lane)
    return chosen
