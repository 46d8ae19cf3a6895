"""Models and checkpoints on disk: an npz of named arrays with one JSON header. Nothing is pickled."""

import hashlib
import json
import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from mlagents_wrapper.brain import BrainParameters, CameraResolution
from mlagents_wrapper.errors import UserError
from mlagents_wrapper.files import atomic_write
from mlagents_wrapper.settings import WrapperSettings

# Also covers the encoder's features and the codec's branches: a model is useless if they change meaning.
FORMAT_VERSION = 1
MODEL_NAME = "model.npz"
_HEADER = "header.json"


class DamagedFile(UserError):
    """A model or checkpoint that cannot be read."""


class Stored(NamedTuple):
    header: dict[str, Any]
    arrays: dict[str, np.ndarray]
    brain: BrainParameters


def model_file(path: str | Path) -> Path:
    """`path` is the file, or the folder that holds it."""
    return Path(path) if Path(path).suffix == ".npz" else Path(path, MODEL_NAME)


def checkpoints_in(folder: Path) -> list[Path]:
    """Newest first."""
    return sorted((folder / "checkpoints").glob("[0-9]*.npz"), reverse=True)


def write_stored(path: Path, header: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> None:
    for name, array in arrays.items():
        if not np.isfinite(array).all():
            raise UserError(
                f"Training diverged: {name} is not finite, so {path} was not written. Lower learning_rate."
            )
    text = json.dumps({**header, "format_version": FORMAT_VERSION})
    members: dict[str, Any] = {_HEADER: np.frombuffer(text.encode(), np.uint8), **arrays}
    with atomic_write(path) as file:
        np.savez(file, **members)


def read_stored(path: Path) -> Stored:
    if not path.is_file():
        raise UserError(f"There is no model at {path}. Train one first, or name its folder with --train-dir.")
    try:
        with path.open("rb") as file, np.load(file, allow_pickle=False) as members:
            arrays = dict(members)
        header = json.loads(arrays.pop(_HEADER).tobytes())
        version = int(header["format_version"])
        brain = _brain_from(header["brain"]) if version <= FORMAT_VERSION else None
    except (
        zipfile.BadZipFile,
        zlib.error,
        EOFError,
        KeyError,
        ValueError,
        TypeError,
        RuntimeError,
        OSError,
    ) as error:
        raise DamagedFile(
            f"{path} is damaged, or is not one of our models ({type(error).__name__})."
        ) from None
    if brain is None:
        raise UserError(
            f"{path} has format {version}, and this release reads up to {FORMAT_VERSION}. Upgrade it."
        )
    return Stored(header, arrays, brain)


def brain_as_json(brain: BrainParameters) -> dict[str, Any]:
    wrapper = brain.wrapper_settings
    return {**vars(brain), "wrapper_settings": wrapper and wrapper.model_dump(mode="json")}


def _brain_from(stored: Mapping[str, Any]) -> BrainParameters:
    brain = BrainParameters(**stored)
    brain.camera_resolutions = [CameraResolution(*camera) for camera in brain.camera_resolutions]
    if brain.wrapper_settings is not None:
        brain.wrapper_settings = WrapperSettings.parse(brain.wrapper_settings)
    return brain


def fingerprint(model: Path) -> str:
    return hashlib.sha256(model.read_bytes()).hexdigest()
