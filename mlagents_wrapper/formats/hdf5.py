"""Episode HDF5, as world-model code reads it: groups `0`, `1`, ... with `obs`, `action` and `next_obs`."""

import math
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from mlagents_wrapper.brain import BrainInfo, BrainParameters
from mlagents_wrapper.formats.deferred_errors import DeferredErrorFile
from mlagents_wrapper.formats.limits import MOST_IMAGE_VALUES, memory_limit, require_memory
from mlagents_wrapper.formats.trajectory import actions_taken, only_camera
from mlagents_wrapper.support.errors import UserError
from mlagents_wrapper.support.files import atomic_write

FORMAT_VERSION = 1
SUFFIXES = (".h5", ".hdf5")
_ROWS_AT_ONCE = 256  # a whole episode's frames can take 2 GB as floats


def write_hdf5(
    path: Path, brain: BrainParameters, episodes: Iterable[BrainInfo], simulated: bool = False
) -> None:
    """An observation is the camera, from 0 to 1 with channels first, or with no camera the vector."""
    with atomic_write(path) as partial, DeferredErrorFile(partial.name) as disk, h5py.File(disk, "w") as file:
        file.attrs.update(format_version=FORMAT_VERSION, simulated=simulated)
        for number, episode in enumerate(episodes):
            group = file.create_group(str(number))
            frames = only_camera(episode, "Episode HDF5")
            group["action"] = actions_taken(episode, brain)
            seen = episode.vector_observations if frames is None else np.moveaxis(frames, 3, 1)
            for name, rows in (("obs", seen[:-1]), ("next_obs", seen[1:])):
                chunks = True if frames is None else (1, *rows.shape[1:])
                stored = group.create_dataset(name, rows.shape, np.float32, chunks=chunks, compression="gzip")
                for start in range(0, len(rows), _ROWS_AT_ONCE):
                    part = slice(start, start + _ROWS_AT_ONCE)
                    stored[part] = rows[part] if frames is None else rows[part] / np.float32(255)
                    disk.check()


def first_observations(path: Path) -> list[np.ndarray]:
    """Each episode's first observation, with images as uint8 and channels last again."""
    max_bytes = memory_limit()
    try:
        with h5py.File(path) as file:
            episodes = len(file)
            return [_first(group["obs"], episodes, max_bytes) for group in file.values()]
    except (OSError, LookupError, ValueError, TypeError, AttributeError, RuntimeError, MemoryError) as error:
        raise UserError(f"{path} cannot be read as episode HDF5: {error!s:.300}.") from None


def _first(seen: Any, episodes: int, max_bytes: int) -> np.ndarray:
    """Checks sizes first: a tiny file can declare any shape, and reading a row unpacks its whole chunk."""
    if seen.dtype.kind not in "biuf" or seen.ndim < 2 or seen.external or seen.is_virtual:
        raise UserError(f"{seen.name} should be rows of numbers, stored in this file")
    row, chunk = math.prod(seen.shape[1:]), math.prod(seen.chunks or ())
    if max(row, chunk) > MOST_IMAGE_VALUES:
        raise UserError(f"a row or a chunk of {seen.name} has over {MOST_IMAGE_VALUES:,} values")
    require_memory("its first observations", episodes * max(row, chunk), max_bytes)
    first = np.asarray(seen[0], np.float32)
    if first.ndim != 3:
        return first
    return np.rint(np.moveaxis(first, 0, 2) * 255).astype(np.uint8)
