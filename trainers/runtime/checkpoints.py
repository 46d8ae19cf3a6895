"""The numbered checkpoints in a trainer's folder."""

import logging
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from trainers.runtime.model_file import MODEL_NAME, DamagedFile, Stored, read_stored, write_stored

log = logging.getLogger("minerl_agent")


def checkpoints_in(folder: Path) -> list[Path]:
    """Newest first. A file under any other name, such as a user's copy, is neither read nor pruned."""
    return sorted((folder / "checkpoints").glob("[0-9]" * 8 + ".npz"), reverse=True)


def add_checkpoint(
    folder: Path, header: Mapping[str, Any], arrays: Mapping[str, np.ndarray], keep: int
) -> None:
    earlier = checkpoints_in(folder)
    number = int(earlier[0].stem) + 1 if earlier else 1
    write_stored(folder / "checkpoints" / f"{number:08}.npz", header, arrays)
    for old in earlier[keep - 1 :]:
        old.unlink()


def read_newest(folder: Path) -> tuple[Stored, Path]:
    """The newest checkpoint that is not damaged, or else the folder's model."""
    for path in checkpoints_in(folder):
        try:
            return read_stored(path), path
        except DamagedFile as error:
            log.warning("%s Trying the one before it.", error)
    return read_stored(folder / MODEL_NAME), folder / MODEL_NAME
