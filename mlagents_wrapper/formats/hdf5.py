"""Episode HDF5, as world-model code reads it: groups `0`, `1`, ... with `obs`, `action` and `next_obs`."""

from collections.abc import Iterable
from pathlib import Path

import h5py
import numpy as np

from mlagents_wrapper.brain import BrainInfo, BrainParameters, is_discrete
from mlagents_wrapper.errors import UserError
from mlagents_wrapper.files import atomic_write
from mlagents_wrapper.formats.trajectory import only_camera

FORMAT_VERSION = 1
SUFFIXES = (".h5", ".hdf5")
_ROWS_AT_ONCE = 256  # a whole episode's frames can take 2 GB as floats


def write_hdf5(
    path: Path, brain: BrainParameters, episodes: Iterable[BrainInfo], simulated: bool = False
) -> None:
    """An observation is the camera, from 0 to 1 with channels first, or with no camera the vector."""
    with atomic_write(path) as partial, h5py.File(partial.name, "w") as file:
        file.attrs.update(format_version=FORMAT_VERSION, simulated=simulated)
        for number, episode in enumerate(episodes):
            group, frames = file.create_group(str(number)), only_camera(episode, "Episode HDF5")
            actions = episode.previous_vector_actions[1:]
            group["action"] = actions[:, 0] if is_discrete(brain) and actions.shape[1] == 1 else actions
            seen = episode.vector_observations if frames is None else np.moveaxis(frames, 3, 1)
            for name, rows in (("obs", seen[:-1]), ("next_obs", seen[1:])):
                chunks = True if frames is None else (1, *rows.shape[1:])
                stored = group.create_dataset(name, rows.shape, np.float32, chunks=chunks, compression="gzip")
                for start in range(0, len(rows), _ROWS_AT_ONCE):
                    part = slice(start, start + _ROWS_AT_ONCE)
                    stored[part] = rows[part] if frames is None else rows[part] / np.float32(255)


def first_observations(path: Path) -> list[np.ndarray]:
    """Of each episode, with images as uint8 and channels last again."""
    try:
        with h5py.File(path) as file:
            firsts = [np.asarray(group["obs"][0], np.float32) for group in file.values()]
    except (OSError, LookupError, ValueError, TypeError, RuntimeError) as error:
        raise UserError(f"{path} cannot be read as episode HDF5 ({error}).") from None
    return [
        np.rint(np.moveaxis(first, 0, 2) * 255).astype(np.uint8) if first.ndim == 3 else first
        for first in firsts
    ]
