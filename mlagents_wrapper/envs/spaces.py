"""Gymnasium's spaces as a brain: which parts are cameras, and what the branches are."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from gymnasium import spaces

from mlagents_wrapper.brain import MOST_CHANNELS, BrainParameters, CameraResolution
from mlagents_wrapper.settings import WrapperSettings
from mlagents_wrapper.support.errors import UserError

_MASK = "action_mask"
_SMALLEST_IMAGE = 20


def describe_spaces(
    name: str, observed: spaces.Space, acted: spaces.Space, settings: WrapperSettings
) -> BrainParameters:
    for space in (observed, acted):
        if not isinstance(space, spaces.Space):
            kind = f"{type(space).__module__}.{type(space).__name__}"
            raise UserError(f"{name} has a {kind} as a space. Make its spaces with gymnasium.spaces.")
    for leaf, _ in _leaves(observed, None):
        if not isinstance(leaf, spaces.Box | spaces.Discrete | spaces.MultiDiscrete | spaces.MultiBinary):
            raise UserError(f"{name} observes {leaf}, which is neither an image nor a fixed-size vector.")
    images, vector = split_observation(observed, observed.sample())
    continuous = isinstance(acted, spaces.Box) and np.issubdtype(acted.dtype, np.floating)
    sizes = [spaces.flatdim(acted)] if continuous else _branch_sizes(name, acted)
    return BrainParameters(
        brain_name=name,
        vector_observation_space_size=len(vector),
        num_stacked_vector_observations=1,
        camera_resolutions=[CameraResolution(*image.shape) for image in images],
        vector_action_space_size=sizes,
        vector_action_descriptions=[f"action{i}" for i in range(sizes[0] if continuous else len(sizes))],
        vector_action_space_type="continuous" if continuous else "discrete",
        wrapper_settings=settings,
    )


def split_observation(space: spaces.Space, observation: Any) -> tuple[list[np.ndarray], np.ndarray]:
    """The images as uint8 with channels last, and everything else as one vector. Choices are one-hot."""
    images = []
    parts: list[Any] = [np.zeros(0, np.float32)]
    for leaf, value in _leaves(space, observation):
        if _is_image(leaf):
            images.append(_as_image(leaf, np.asarray(value)))
        else:
            parts.append(spaces.flatten(leaf, value))
    return images, np.concatenate(parts, dtype=np.float32)


def read_mask(space: spaces.Space, observation: Any, info: Mapping[str, Any]) -> np.ndarray | None:
    in_observation = isinstance(observation, Mapping) and _MASK in observation
    mask = observation[_MASK] if in_observation else info.get(_MASK)
    if mask is None or isinstance(space, spaces.Box):
        return None
    flat = _flat_mask(space, mask)
    choices = sum(_branch_sizes("", space))
    if len(flat) != choices:
        raise UserError(f"The env's {_MASK} has {len(flat)} values, and its actions have {choices} choices.")
    return flat.astype(bool)


def _flat_mask(space: spaces.Space, mask: Any) -> np.ndarray:
    children = _children(space)
    if children and isinstance(mask, Mapping | tuple):
        return np.hstack([_flat_mask(child, mask[key]) for key, child in children.items()])
    return np.hstack(mask)


def to_action(space: spaces.Space, row: np.ndarray) -> Any:
    """Continuous actions are in the env's own units, and are clipped to its bounds."""
    if isinstance(space, spaces.Discrete):
        return int(space.start + row[0])
    if isinstance(space, spaces.Box):
        return row.reshape(space.shape).clip(space.low, space.high).astype(space.dtype)
    if isinstance(space, spaces.MultiDiscrete | spaces.MultiBinary):
        return (row.reshape(space.shape) + getattr(space, "start", 0)).astype(space.dtype)
    children = _children(space)
    ends = np.cumsum([len(_branch_sizes("", child)) for child in children.values()])
    chosen = list(map(to_action, children.values(), np.split(row, ends[:-1])))
    return dict(zip(children, chosen, strict=True)) if isinstance(space, spaces.Dict) else tuple(chosen)


def _branch_sizes(name: str, space: spaces.Space) -> list[int]:
    if isinstance(space, spaces.Discrete):
        return [int(space.n)]
    if isinstance(space, spaces.MultiDiscrete):
        return space.nvec.ravel().tolist()
    if isinstance(space, spaces.MultiBinary):
        return [2] * spaces.flatdim(space)
    children = _children(space)
    if not children:
        raise UserError(f"{name} has the action {space}. Actions must be one float Box, or all discrete.")
    return [size for child in children.values() for size in _branch_sizes(name, child)]


def _children(space: spaces.Space) -> Mapping[Any, spaces.Space]:
    if isinstance(space, spaces.Tuple):
        return dict(enumerate(space.spaces))
    return space.spaces if isinstance(space, spaces.Dict) else {}


def _leaves(space: spaces.Space, value: Any) -> Iterator[tuple[Any, Any]]:
    children = _children(space)
    if not children:
        yield space, value
    for key, child in children.items():
        if key != _MASK:
            yield from _leaves(child, None if value is None else value[key])


def _is_image(space: spaces.Space) -> bool:
    if not isinstance(space, spaces.Box) or len(space.shape) not in (2, 3, 4):
        return False
    is_pixels = space.dtype == np.uint8 or (space.low.flat[0] == 0 and space.high.flat[0] in (1, 255))
    return is_pixels and sorted(space.shape)[-2] >= _SMALLEST_IMAGE


def _as_image(space: spaces.Box, pixels: np.ndarray) -> np.ndarray:
    if pixels.ndim == 4:  # a stack of frames
        return np.dstack([_as_image(space, frame) for frame in pixels])
    if space.dtype != np.uint8 or space.high.flat[0] == 1:
        pixels = np.rint(pixels * (255 / space.high.flat[0])).clip(0, 255)
    if pixels.ndim == 3 and pixels.shape[0] <= MOST_CHANNELS < pixels.shape[2]:
        pixels = np.moveaxis(pixels, 0, 2)
    return np.atleast_3d(pixels).astype(np.uint8)
