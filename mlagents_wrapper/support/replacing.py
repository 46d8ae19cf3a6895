"""An output may replace only an earlier output of its own kind."""

import os
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from mlagents_wrapper.support.errors import UserError
from mlagents_wrapper.support.files import partial_path

IsOurs = Callable[[Path], bool]


def require_replaceable(path: Path, kind: str, is_ours: IsOurs, remedy: str) -> None:
    if _is_taken(path, is_ours):
        raise UserError(f"{path} exists and is not {kind}, so it is left as it is. {remedy}")


@contextmanager
def staged(path: Path, is_ours: IsOurs = lambda _: False) -> Iterator[Path]:
    """Yield a hidden place for an output, a file or a folder, which then moves to `path`.

    If something that is not ours has taken the name by then, both are kept.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    folder = partial_path(path)
    folder.mkdir()
    output = folder / path.name
    try:
        yield output
        if _is_taken(path, is_ours):
            aside = tempfile.mkdtemp(prefix=f"{path.name}.new-", dir=path.parent)
            kept = output.rename(Path(aside, path.name))
            raise UserError(f"{path} appeared meanwhile, and is left as it is. The output is {kept}.")
        output.replace(path)
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def _is_taken(path: Path, is_ours: IsOurs) -> bool:
    return os.path.lexists(path) and not (path.is_file() and is_ours(path))


def begins_with(opening: bytes, *marks: bytes) -> IsOurs:
    """A test of whether a file starts with `opening`, and has all the `marks` soon after."""

    def check(path: Path) -> bool:
        with path.open("rb") as file:
            start = file.read(1024)
        return start.startswith(opening) and all(mark in start for mark in marks)

    return check
