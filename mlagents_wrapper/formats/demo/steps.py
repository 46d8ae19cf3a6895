"""Turns one record of a .demo file, in either layout, into arrays."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from mlagents_wrapper.brain import MOST_CHANNELS
from mlagents_wrapper.formats.demo import png
from mlagents_wrapper.formats.trajectory import checked_numbers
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


def old_step(record: Any, stored: Any) -> Step:
    if len(record.images) != len(stored.cameras):
        raise UserError(f"there should be {len(stored.cameras)} images, and there are {len(record.images)}")
    images = [
        png.decode(data, _shape_of(camera))
        for data, camera in zip(record.images, stored.cameras, strict=True)
    ]
    # Release 0.11 keeps its pictures among the observations, as the later layout does.
    seen = [*images, np.array(record.vector, np.float32), *_observations(record)]
    return _step(seen, record.action, record)


def new_step(record: Any) -> Step:
    values = [*record.action.continuous, *record.action.discrete] or record.action.all
    return _step(list(_observations(record.agent)), values, record.agent)


def _step(seen: list[np.ndarray], action: Any, outcome: Any) -> Step:
    vector = np.concatenate([np.zeros(0, np.float32), *(part for part in seen if part.ndim == 1)])
    return Step([part for part in seen if part.ndim > 1], vector, np.array(action, np.float32), outcome)


def _observations(agent: Any) -> Iterator[np.ndarray]:
    """uint8 images, and flat vectors."""
    for observation in agent.observations:
        shape = tuple(observation.shape)
        values = np.array(observation.floats.data, np.float32)
        channels_first = len(shape) == 3 and shape[0] <= MOST_CHANNELS < shape[2]  # as from release 1.0 on
        if observation.compression:
            yield png.decode(observation.png, (*shape[1:], shape[0]) if channels_first else shape)
        elif min(shape, default=-1) < 0 or math.prod(shape) != len(values):
            raise UserError(f"an observation of shape {shape} has {len(values)} values")
        elif len(shape) == 3 and not len(values):
            raise UserError(f"an image of shape {shape} is empty")
        elif len(shape) == 3:
            pixels = np.rint(checked_numbers("an image", values).clip(0, 1) * 255).astype(np.uint8)
            image = pixels.reshape(shape)
            yield np.moveaxis(image, 0, 2) if channels_first else image
        else:
            yield values
