"""Models and checkpoints on disk: an npz of named arrays with one JSON header. Nothing is pickled."""

import hashlib
import json
import math
import os
import zipfile
from collections.abc import Mapping
from pathlib import Path
from tokenize import TokenError
from typing import Any, NamedTuple

import numpy as np

from mlagents_wrapper.brain import BrainParameters, CameraResolution, vector_length
from mlagents_wrapper.dataset.stream import ZIP_ERRORS
from mlagents_wrapper.encoding.observations import feature_names
from mlagents_wrapper.formats.limits import MOST_IMAGE_VALUES, NO_MEMORY, memory_limit
from mlagents_wrapper.settings import WrapperSettings
from mlagents_wrapper.support.base_settings import brief
from mlagents_wrapper.support.errors import UserError
from mlagents_wrapper.support.files import atomic_write
from mlagents_wrapper.tasks import TASKS
from trainers.extensions import BUILT_IN_ENCODERS, ENCODERS
from trainers.settings import NetworkSettings

# Also covers the encoder's features and the codec's branches: a model is useless if they change meaning.
FORMAT_VERSION = 3
MODEL_NAME = "model.npz"
REHEARSAL_MODEL = Path(__file__).parents[1] / "rehearsal.npz"
"""The package's own, which learned from scripted recordings in the embedded world."""
_HEADER = "header.json"
_MAX_COMPRESSION_RATIO = 20  # we do not compress, and weights hardly can be
_PIXELS_FOR_A_FEATURE = 64  # no encoder of ours shrinks an image more


class DamagedFile(UserError):
    """A model or checkpoint that cannot be read."""


class Stored(NamedTuple):
    header: dict[str, Any]
    arrays: dict[str, np.ndarray]
    brain: BrainParameters


def model_file(name: str | Path) -> Path:
    """`name` is a model's file, the folder that holds it, or `rehearsal` if no path is so named."""
    if str(name) == "rehearsal" and not os.path.lexists(name):
        return REHEARSAL_MODEL
    return Path(name) if Path(name).is_file() else place_for_model(name)


def place_for_model(path: str | Path) -> Path:
    """`path` is the file to write, or the folder to hold it."""
    is_file = Path(path).suffix == ".npz" and not Path(path).is_dir()
    return Path(path) if is_file else Path(path, MODEL_NAME)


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
        raise UserError(f"There is no model at {path}. Train one first, or name its file or folder.")
    try:
        arrays = _read_arrays(path)
        header = json.loads(arrays.pop(_HEADER).tobytes())
        version = int(header["format_version"])
        brain = _brain_from(header["brain"]) if version <= FORMAT_VERSION else None
        if brain and not all(isinstance(header[part], dict) for part in ("network", "about")):
            raise TypeError
    except DamagedFile:
        raise
    except (*ZIP_ERRORS, KeyError, TypeError, SyntaxError, TokenError) as error:
        raise DamagedFile(
            f"{path} is damaged, or is not one of our models ({type(error).__name__})."
        ) from None
    except MemoryError:
        raise UserError(f"{path} cannot be read: {NO_MEMORY}.") from None
    if brain is None:
        raise UserError(
            f"{path} has format {version}, and this release reads up to {FORMAT_VERSION}. Upgrade it."
        )
    try:
        _refuse_absurd_network(NetworkSettings.parse(header["network"]), brain, arrays)
    except UserError as error:
        raise DamagedFile(f"{path} has a damaged header ({error}).") from None
    if version == 1:
        arrays = _split_lstm_kernels(arrays)
    return Stored(header, arrays, brain)


def _split_lstm_kernels(arrays: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Format 1 stacked the LSTM's input and recurrent kernels, and so did their optimiser's slots."""
    split = {}
    for name, array in arrays.items():
        name = name.replace("lstm/", "lstm/lstm_cell/")
        if "lstm_cell/kernel" in name and array.ndim == 2:
            units = array.shape[1] // 4
            split[name.replace("kernel", "recurrent_kernel")] = array[-units:]
            split[name] = array[:-units]
        else:
            split[name] = array
    return split


def require_its_encoder(stored: Stored, path: Path) -> NetworkSettings:
    """Returns the model's network settings, if the code that they name is loaded."""
    network = NetworkSettings.parse(stored.header["network"])
    name = network.vis_encode_type
    if name not in (*BUILT_IN_ENCODERS, *ENCODERS):
        source = brief(stored.header.get("encoder_file") or "its author's code")
        raise UserError(
            f"{path} needs the encoder {brief(name)!r}, from {source}. Import that before the model is "
            "loaded, or pass it as --plugin."
        )
    return network


def _read_arrays(path: Path) -> dict[str, np.ndarray]:
    """Sizes are checked first: numpy would allocate whatever a header claims."""
    arrays = {}
    most = min(_MAX_COMPRESSION_RATIO * path.stat().st_size, memory_limit())
    with zipfile.ZipFile(path) as archive:
        size = sum(member.file_size for member in archive.infolist())
        if size > most:
            raise DamagedFile(f"{path} unpacks to {size:,} bytes, and its limit is {most:,}.")
        for member in archive.infolist():
            with archive.open(member) as file:
                np.lib.format.read_magic(file)
                shape, _, dtype = np.lib.format.read_array_header_1_0(file)
                if dtype.kind not in "biuf":
                    raise TypeError
                values = math.prod(shape)
                if values * dtype.itemsize > member.file_size:
                    raise DamagedFile(f"{path} is damaged: an array claims {values:,} values that it lacks.")
                file.seek(0)
                arrays[member.filename.removesuffix(".npy")] = np.lib.format.read_array(file)
    return arrays


def _refuse_absurd_network(
    network: NetworkSettings, brain: BrainParameters, arrays: Mapping[str, np.ndarray]
) -> None:
    """The network is allocated before its weights are compared with the file's, so a huge one stops here."""
    cameras = brain.camera_resolutions
    layers = network.num_layers + len(cameras)
    widths = [vector_length(brain), sum(brain.vector_action_space_size), network.hidden_units * (layers - 1)]
    if network.vis_encode_type in BUILT_IN_ENCODERS:
        widths += [camera.height * camera.width // _PIXELS_FOR_A_FEATURE for camera in cameras]
    claims = [network.hidden_units * width for width in widths]
    if network.use_recurrent:
        claims.append(network.memory_size**2)
    held = sum(array.size for array in arrays.values())
    if max(claims) > held or layers > len(arrays):
        raise UserError(f"its network needs more weights than the file's {held:,}")


def brain_as_json(brain: BrainParameters) -> dict[str, Any]:
    wrapper = brain.wrapper_settings
    stored = {**vars(brain), "wrapper_settings": wrapper.model_dump(mode="json") if wrapper else None}
    del stored["env_spaces"], stored["vector_observation_descriptions"]
    return stored


def _brain_from(stored: Mapping[str, Any]) -> BrainParameters:
    brain = BrainParameters(**stored, env_spaces=None)
    brain.camera_resolutions = [CameraResolution(*camera) for camera in brain.camera_resolutions]
    sizes = [brain.vector_observation_space_size, brain.num_stacked_vector_observations, brain.state_size]
    sizes += brain.vector_action_space_size
    for camera in brain.camera_resolutions:
        sizes += camera
    if not isinstance(brain.brain_name, str) or not all(isinstance(n, int) and n >= 0 for n in sizes):
        raise TypeError
    if any(math.prod(camera) > MOST_IMAGE_VALUES for camera in brain.camera_resolutions):
        raise ValueError
    brain.action_bounds = [_checked_bounds(*bounds) if bounds else None for bounds in brain.action_bounds]
    if brain.action_bounds and [len(brain.action_bounds)] != brain.vector_action_space_size[:1]:
        raise ValueError
    if brain.wrapper_settings is not None:
        brain.wrapper_settings = WrapperSettings.parse(brain.wrapper_settings)
        if brain.brain_name in TASKS:
            names = feature_names(TASKS[brain.brain_name], brain.wrapper_settings)
            brain.vector_observation_descriptions = names
    return brain


def _checked_bounds(low: float, high: float) -> tuple[float, float]:
    if not -math.inf < low < high < math.inf:
        raise ValueError
    return low, high


def fingerprint(model: Path) -> str:
    return hashlib.sha256(model.read_bytes()).hexdigest()
