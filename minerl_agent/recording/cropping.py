"""Cropping and stacking of recorded observations, and the fingerprints of start states."""

import hashlib
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mlagents_wrapper.brain import BrainInfo, BrainParameters, CameraResolution
from mlagents_wrapper.dataset.discovery import find_streams
from mlagents_wrapper.formats import hdf5
from mlagents_wrapper.formats.loading import demo_files, read_demo_files
from mlagents_wrapper.support.errors import UserError
from mlagents_wrapper.tasks import FRAME_SHAPE


class Cropping(NamedTuple):
    crop: tuple[int, int, int, int] = (0, 0, 0, 0)
    """Pixels taken off the top, bottom, left and right."""
    stack: bool = False

    def brain(self, played: BrainParameters) -> BrainParameters:
        top, bottom, left, right = self.crop
        count = 2 if self.stack else 1
        cameras = [
            CameraResolution(height - top - bottom, width - left - right, channels * count)
            for height, width, channels in played.camera_resolutions
        ]
        if any(self.crop) and not cameras:
            raise UserError(f"{played.brain_name} has no camera to crop.")
        if min(self.crop) < 0 or any(min(camera) < 1 for camera in cameras):
            height, width, _ = played.camera_resolutions[0]
            raise UserError(
                f"--crop takes the pixels to cut off each edge of a frame, which is {width}x{height}."
            )
        return replace(
            played, camera_resolutions=cameras, num_stacked_vector_observations=1 if cameras else count
        )

    def episode(self, played: BrainInfo, before: BrainInfo) -> BrainInfo:
        """The first step is stacked on `before`. Vectors are stacked only where there is no camera."""
        if not played.visual_observations:
            vectors = self._stacked(before.vector_observations, played.vector_observations)
            return replace(played, vector_observations=vectors)
        frames = list(map(self._stacked, self._cropped(before), self._cropped(played)))
        return replace(played, visual_observations=frames)

    def _stacked(self, before: np.ndarray, rows: np.ndarray) -> np.ndarray:
        if not self.stack:
            return rows
        previous_rows = np.concatenate([before, rows[:-1]])
        return np.concatenate([previous_rows, rows], axis=-1)

    def _cropped(self, info: BrainInfo) -> list[np.ndarray]:
        top, bottom, left, right = self.crop
        return [
            frames[:, top : -bottom or None, left : -right or None] for frames in info.visual_observations
        ]

    def start_state(self, info: BrainInfo) -> str:
        return _fingerprint(_first_seen(replace(info, visual_observations=self._cropped(info))))

    def start_states_in(self, path: Path, played: BrainParameters) -> set[str]:
        """A start state is the first frame, or with no camera the first vector."""
        cameras = self._replace(stack=False).brain(played).camera_resolutions
        shape = tuple(cameras[0]) if cameras else (played.vector_observation_space_size,)
        if not path.exists():
            raise UserError(f"There is nothing at {path}, which --skip-starts-in names.")
        if path.suffix.lower() in hdf5.SUFFIXES:
            firsts = hdf5.first_observations(path)
        elif demo_files(path):
            episodes = read_demo_files(path).episodes
            firsts = [_first_seen(each) if cameras else each.vector_observations[0] for each in episodes]
        else:  # a video is lossy, so a stream's metadata holds the fingerprint
            _require_shape(path, FRAME_SHAPE, shape)
            return _start_states_of_streams(path)
        newest = [first[..., -shape[-1] :] for first in firsts]
        for first in newest:
            _require_shape(path, first.shape, shape)
        return set(map(_fingerprint, newest))


def _start_states_of_streams(path: Path) -> set[str]:
    found = [stream.metadata().get("start_state") for stream in find_streams(path)]
    if not any(found):
        raise UserError(f"{path} holds no streams that `record` wrote, so it has no start states to skip.")
    return {str(state) for state in found if state}


def _require_shape(path: Path, found: tuple[int, ...], shape: tuple[int, ...]) -> None:
    if found != shape:
        raise UserError(
            f"No start state could match: {path} has observations of {found}, and these are {shape}."
        )


def _first_seen(info: BrainInfo) -> np.ndarray:
    if info.visual_observations:
        return info.visual_observations[0][0]
    return info.vector_observations[0]


def _fingerprint(observation: np.ndarray) -> str:
    return hashlib.sha256(observation.tobytes()).hexdigest()[:32]
