"""What a Gymnasium env observes, as cameras and one vector. Live and recorded steps both pass here."""

import math
from collections.abc import Collection, Iterator, Mapping
from functools import reduce
from operator import getitem
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces

from mlagents_wrapper.brain import MOST_CHANNELS, CameraResolution
from mlagents_wrapper.support.errors import UserError

MASK_KEY = "action_mask"
_SMALLEST_IMAGE = 20
_NUMERIC_SPACES = (spaces.Box, spaces.Discrete, spaces.MultiDiscrete, spaces.MultiBinary)


class Leaf(NamedTuple):
    """A part of a space that has no parts of its own."""

    keys: tuple[Any, ...]
    space: Any

    @property
    def path(self) -> str:
        return "/".join(map(str, self.keys))

    def value_in(self, whole: Any) -> Any:
        return reduce(getitem, self.keys, whole)


def children_of(space: spaces.Space) -> Mapping[Any, spaces.Space]:
    if isinstance(space, spaces.Tuple):
        return dict(enumerate(space.spaces))
    if isinstance(space, spaces.Dict):
        return space.spaces
    return {}


def leaves_of(space: spaces.Space, keys: tuple[Any, ...] = ()) -> Iterator[Leaf]:
    children = children_of(space)
    if not children:
        yield Leaf(keys, space)
    for key, child in children.items():
        yield from leaves_of(child, (*keys, key))


def is_within(leaf: Leaf, paths: Collection[str]) -> bool:
    return any(f"{leaf.path}/".startswith(f"{path}/") for path in paths)


class ObservationMap:
    """Pictures become uint8 cameras with channels last. The rest is one vector, with choices one-hot."""

    def __init__(self, space: spaces.Space, ignored: Collection[str] = ()) -> None:
        self.leaves = [
            leaf for leaf in leaves_of(space) if MASK_KEY not in leaf.keys and not is_within(leaf, ignored)
        ]
        for leaf in self.leaves:
            _require_numbers(leaf)
        self._pictures = [leaf for leaf in self.leaves if is_picture(leaf.space)]
        self._others = [leaf for leaf in self.leaves if not is_picture(leaf.space)]
        self._on_byte_scale: set[str] = set()
        self.cameras = [_resolution(leaf.space) for leaf in self._pictures]
        self.vector_size = sum(spaces.flatdim(leaf.space) for leaf in self._others)

    def split(self, observation: Any) -> tuple[list[np.ndarray], np.ndarray]:
        """One observation, as a single row."""
        return self.split_rows(
            {leaf.path: np.asarray(leaf.value_in(observation))[None] for leaf in self.leaves}
        )

    def split_rows(self, values: Mapping[str, np.ndarray]) -> tuple[list[np.ndarray], np.ndarray]:
        """`values` has an array for each leaf's path, with a row for each step."""
        cameras = []
        for leaf in self._pictures:
            pixels = _checked(leaf, values[leaf.path])
            cameras.append(_channels_last(self._as_bytes(leaf, pixels)))
        rows = len(values[self.leaves[0].path])
        parts = [np.zeros((rows, 0), np.float32)]
        for leaf in self._others:
            parts.append(_flattened(leaf, _checked(leaf, values[leaf.path])))
        return cameras, np.concatenate(parts, axis=1, dtype=np.float32)

    def _as_bytes(self, leaf: Leaf, pixels: np.ndarray) -> np.ndarray:
        white = leaf.space.high.flat[0]
        if pixels.dtype == np.uint8 and white != 1:
            return pixels
        self._require_declared_scale(leaf, pixels, white)
        if white == 1:
            pixels = pixels * 255.0
        return np.rint(pixels).clip(0, 255).astype(np.uint8)

    def _require_declared_scale(self, leaf: Leaf, pixels: np.ndarray, white: float) -> None:
        """On the wrong scale, the policy would see black or white. A later fade to black is no fault."""
        brightest = pixels.max()
        if brightest > 1 or pixels.dtype.kind != "f":  # whole numbers were never divided by 255
            self._on_byte_scale.add(leaf.path)
        is_too_dim = white > 1 and 0 < brightest <= 1 and leaf.path not in self._on_byte_scale
        is_too_bright = white == 1 and brightest > 2
        if is_too_dim or is_too_bright:
            raise UserError(
                f"{_name(leaf)} is declared as a picture from 0 to {white:g}, and its brightest value is "
                f"{brightest:g}. Give the picture and its Box the same scale: 0 to 1, or 0 to 255."
            )


def _name(leaf: Leaf) -> str:
    return f"The observation {leaf.path!r}" if leaf.keys else "The observation"


def _require_numbers(leaf: Leaf) -> None:
    if isinstance(leaf.space, _NUMERIC_SPACES):
        return
    message = (
        f"{_name(leaf)} is a {type(leaf.space).__name__}, which is neither an image nor a fixed-size vector."
    )
    if leaf.keys:
        message += f" Leave it out, with --set wrapper.ignored_observations=[{leaf.path}]."
    raise UserError(message)


def is_picture(space: spaces.Space) -> bool:
    if not isinstance(space, spaces.Box) or len(space.shape) not in (2, 3, 4):
        return False
    is_pixels = space.dtype == np.uint8 or (space.low.flat[0] == 0 and space.high.flat[0] in (1, 255))
    return is_pixels and sorted(space.shape)[-2] >= _SMALLEST_IMAGE


def _resolution(space: spaces.Box) -> CameraResolution:
    return CameraResolution(*_channels_last(np.zeros((1, *space.shape), np.uint8)).shape[1:])


def _checked(leaf: Leaf, values: np.ndarray) -> np.ndarray:
    """The values in their declared shape. Their own dtype is kept, since a cast could make zeros of them."""
    shape = leaf.space.shape
    if values.dtype.kind not in "biuf" or math.prod(values.shape[1:]) != math.prod(shape):
        found = f"{values.dtype} {values.shape[1:]}"
        raise UserError(f"{_name(leaf)} is declared as numbers of the shape {shape}, and is {found}.")
    if is_picture(leaf.space) and values.squeeze().shape[-2:] != _last_two_sides(shape):
        raise UserError(f"{_name(leaf)} is declared as a picture of {shape}, and is {values.shape[1:]}.")
    if values.dtype.kind == "f" and not np.isfinite(values).all():
        place = tuple(np.argwhere(~np.isfinite(values))[0].tolist())
        raise UserError(f"{_name(leaf)} holds {_spelt(values[place])} at index {list(place[1:])}.")
    return values.reshape(len(values), *shape)


def _last_two_sides(shape: tuple[int, ...]) -> tuple[int, ...]:
    return tuple(side for side in shape if side > 1)[-2:]


def _spelt(number: float) -> str:
    return "NaN" if np.isnan(number) else "an infinity"


def _channels_last(pixels: np.ndarray) -> np.ndarray:
    if pixels.ndim == 5:  # each step holds a stack of frames
        return np.concatenate([_channels_last(frames) for frames in pixels.swapaxes(0, 1)], axis=-1)
    if pixels.ndim == 3:
        return pixels[..., None]
    if pixels.shape[1] <= MOST_CHANNELS < pixels.shape[3]:
        return np.moveaxis(pixels, 1, 3)
    return pixels


def _flattened(leaf: Leaf, values: np.ndarray) -> np.ndarray:
    columns = values.reshape(len(values), -1)
    if isinstance(leaf.space, spaces.Box | spaces.MultiBinary):
        return columns
    sizes = np.ravel(leaf.space.n if isinstance(leaf.space, spaces.Discrete) else leaf.space.nvec)
    choices = columns - np.ravel(leaf.space.start)
    one_hot = np.hstack([choices[:, [i]] == np.arange(size) for i, size in enumerate(sizes)])
    is_outside = one_hot.sum(axis=1) != len(sizes)
    if is_outside.any():
        raise UserError(f"{_name(leaf)} is declared as {leaf.space}, and is {values[is_outside][0]}.")
    return one_hot
