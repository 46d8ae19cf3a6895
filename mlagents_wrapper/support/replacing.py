"""An output may replace only an earlier output of its own kind."""

import os
from collections.abc import Callable
from pathlib import Path

from mlagents_wrapper.support.errors import UserError


def require_replaceable(path: Path, kind: str, is_ours: Callable[[Path], bool], remedy: str) -> None:
    if os.path.lexists(path) and not (path.is_file() and is_ours(path)):
        raise UserError(f"{path} exists and is not {kind}, so it is left as it is. {remedy}")


def begins_with(*marks: bytes) -> Callable[[Path], bool]:
    """A test of whether a file has all of these near its start."""

    def check(path: Path) -> bool:
        with path.open("rb") as file:
            start = file.read(1024)
        return all(mark in start for mark in marks)

    return check
