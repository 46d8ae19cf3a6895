"""Turns one record of a .demo file, in either layout, into arrays."""

import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from mlagents_wrapper.brain import CameraResolution
from mlagents_wrapper.formats.demo import png
from mlagents_wrapper.support.errors import UserError

_MOST_OBSERVATIONS = 256
_MOST_AXES = 8
_BYTES_BESIDE_ARRAYS = 1000  # the overhead of each record's Python objects


class Step(NamedTuple):
    images: list[np.ndarray]
    vector: np.ndarray
    action: np.ndarray
    outcome: Any
    """The message that holds the reward, the flags, the id and the mask."""


def decoded_size(agent: Any, stored: Any, old_layout: bool) -> int:
    """In bytes, from the shapes that are claimed. A small PNG can hold a huge image."""
    cameras = stored.cameras if old_layout else ()
    if len(cameras) + len(agent.observations) > _MOST_OBSERVATIONS:
        raise UserError(f"there are over {_MOST_OBSERVATIONS} observations")
    size = _BYTES_BESIDE_ARRAYS + sum(abs(math.prod(_shape_of(camera))) for camera in cameras)
    for observation in agent.observations:
        if len(observation.shape) > _MOST_AXES:
            raise UserError(f"an observation has over {_MOST_AXES} axes")
        size += abs(math.prod(observation.shape)) * (1 if observation.compression else 4)
    return size


def _shape_of(camera: Any) -> tuple[int, int, int]:
    return camera.height, camera.width, 1 if camera.grey else 3


def old_step(record: Any, stored: Any, cameras: Sequence[CameraResolution]) -> Step:
    if len(record.images) != len(stored.cameras):
        raise UserError(f"there should be {len(stored.cameras)} images, and there are {len(record.images)}")
    images = [
        png.decode(data, _shape_of(camera))
        for data, camera in zip(record.images, stored.cameras, strict=True)
    ]
    # Release 0.11 keeps its pictures among the observations, as the later layout does.
    seen = [*images, np.array(record.vector, np.float32), *_observations(record, cameras)]
    return _step(seen, record.action, record)


def has_idle_branches(stored: Any) -> bool:
    """Unity's editor leaves a branch of one choice beside continuous actions. It says nothing."""
    is_ours = stored.format_version > 0
    return not is_ours and stored.spec.continuous > 0 and all(size == 1 for size in stored.spec.sizes)


def new_step(record: Any, stored: Any, cameras: Sequence[CameraResolution]) -> Step:
    action = record.action
    values = action.continuous if has_idle_branches(stored) else [*action.continuous, *action.discrete]
    return _step(list(_observations(record.agent, cameras)), values or action.all, record.agent)


def _step(seen: list[np.ndarray], action: Any, outcome: Any) -> Step:
    vector = np.concatenate([np.zeros(0, np.float32), *(part for part in seen if part.ndim == 1)])
    return Step([part for part in seen if part.ndim > 1], vector, np.array(action, np.float32), outcome)


def _observations(agent: Any, cameras: Sequence[CameraResolution]) -> Iterator[np.ndarray]:
    """uint8 images, and flat vectors.

    Floats stay whole in the vector, unless the policy's `cameras` call for them. Their values must not
    decide it, or two takes of one project could get different brains.
    """
    png_count = sum(1 for observation in agent.observations if observation.compression)
    float_cameras = cameras if len(cameras) > png_count else ()
    for observation in agent.observations:
        shape = tuple(observation.shape)
        values = np.array(observation.floats.data, np.float32)
        if observation.compression:
            yield png.decode(observation.png, shape, observation.mapping)
        elif min(shape, default=-1) < 0 or math.prod(shape) != len(values):
            raise UserError(f"an observation of shape {shape} has {len(values)} values")
        elif shape in float_cameras:
            yield _pixels(values).reshape(shape)
        elif (*shape[1:], shape[0]) in float_cameras:  # the newest releases put channels first
            yield np.moveaxis(_pixels(values).reshape(shape), 0, 2)
        else:
            yield values


def _pixels(values: np.ndarray) -> np.ndarray:
    outside = values[~((values >= 0) & (values <= 1))]
    if outside.size:
        raise UserError(f"the policy's camera takes values from 0 to 1, and an image holds {outside[0]:g}")
    return np.rint(values * 255).astype(np.uint8)
