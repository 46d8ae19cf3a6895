"""The numbered checkpoints in a trainer's folder."""

import io
import json
import logging
import zipfile
from collections.abc import Mapping
from pathlib import Path
from tokenize import TokenError
from typing import Any

import numpy as np

from mlagents_wrapper.dataset.stream import ZIP_ERRORS
from trainers.runtime.model_file import MODEL_NAME, DamagedFile, Stored, read_stored, write_stored

log = logging.getLogger("minerl_agent")
_MOST_HEADER_BYTES = 10**7


def checkpoints_in(folder: Path) -> list[Path]:
    """Newest first. A file under another name than it was written with is a user's copy, and left alone."""
    numbered = (folder / "checkpoints").glob("0" + "[0-9]" * 7 + ".npz")
    return sorted((path for path in numbered if _name_in_header(path) in (path.name, None)), reverse=True)


def _name_in_header(path: Path) -> str | None:
    """None if the file is damaged or does not say. The weights are not read."""
    try:
        with zipfile.ZipFile(path) as archive, archive.open("header.json.npy") as member:
            header = np.load(io.BytesIO(member.read(_MOST_HEADER_BYTES)))
        return json.loads(header.tobytes())["checkpoint"]
    except (*ZIP_ERRORS, KeyError, TypeError, SyntaxError, TokenError, MemoryError):
        return None


def add_checkpoint(
    folder: Path, header: Mapping[str, Any], arrays: Mapping[str, np.ndarray], keep: int
) -> None:
    earlier = checkpoints_in(folder)
    number = int(earlier[0].stem) + 1 if earlier else 1
    while _numbered(folder, number).exists():  # a user's copy has this name
        number += 1
    path = _numbered(folder, number)
    write_stored(path, {**header, "checkpoint": path.name}, arrays)
    for old in earlier[keep - 1 :]:
        old.unlink()


def _numbered(folder: Path, number: int) -> Path:
    return folder / "checkpoints" / f"{number:08}.npz"


def read_newest(folder: Path) -> tuple[Stored, Path]:
    """The newest checkpoint that is not damaged, or else the folder's model."""
    for path in checkpoints_in(folder):
        try:
            return read_stored(path), path
        except DamagedFile as error:
            log.warning("%s Trying the one before it.", error)
    return read_stored(folder / MODEL_NAME), folder / MODEL_NAME
