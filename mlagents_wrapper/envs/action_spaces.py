"""What a Gymnasium env takes as an action, as one row: continuous values, then an index for each branch."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from gymnasium import spaces

from mlagents_wrapper.envs.observation_spaces import MASK_KEY, children_of, leaves_of
from mlagents_wrapper.support.errors import UserError

_WIDEST_BOUNDS = 1e6  # some envs write a huge number to mean that there is no bound


def is_continuous(space: spaces.Space) -> bool:
    return isinstance(space, spaces.Box) and np.issubdtype(space.dtype, np.floating)


def boxes_of(space: spaces.Space) -> list[spaces.Box]:
    return [leaf.space for leaf in leaves_of(space) if is_continuous(leaf.space)]


def bounds_of(space: spaces.Space) -> list[tuple[float, float] | None]:
    """For each continuous value. None where it has no range that a policy could be scaled to."""
    bounds = []
    for box in boxes_of(space):
        for low, high in zip(box.low.ravel().tolist(), box.high.ravel().tolist(), strict=True):
            bounds.append((low, high) if 0 < high - low < _WIDEST_BOUNDS else None)
    return bounds


def branches_of(name: str, space: spaces.Space) -> list[int]:
    """Each branch's number of choices."""
    if is_continuous(space):
        return []
    if isinstance(space, spaces.Discrete):
        return [int(space.n)]
    if isinstance(space, spaces.MultiDiscrete):
        return space.nvec.ravel().tolist()
    if isinstance(space, spaces.MultiBinary):
        return [2] * spaces.flatdim(space)
    children = children_of(space)
    if not children:
        raise UserError(
            f"{name} has the action {space}. Actions must be made of Discrete, MultiDiscrete, MultiBinary "
            "and float Box spaces."
        )
    return [size for child in children.values() for size in branches_of(name, child)]


def to_action(space: spaces.Space, row: np.ndarray) -> Any:
    """Continuous actions are in the env's own units, and are clipped to its bounds."""
    count = sum(box.low.size for box in boxes_of(space))
    return _take_action(space, iter(row[:count]), iter(row[count:]))


def _take_action(space: Any, values: Iterator[float], choices: Iterator[int]) -> Any:
    if isinstance(space, spaces.Discrete):
        return int(space.start + next(choices))
    if isinstance(space, spaces.Box):
        taken = np.fromiter(values, float, space.low.size).reshape(space.shape)
        return np.asarray(taken.clip(space.low, space.high), space.dtype)
    if isinstance(space, spaces.MultiDiscrete | spaces.MultiBinary):
        taken = np.fromiter(choices, int, np.prod(space.shape, dtype=int)).reshape(space.shape)
        return (taken + getattr(space, "start", 0)).astype(space.dtype)
    parts = {key: _take_action(child, values, choices) for key, child in children_of(space).items()}
    return parts if isinstance(space, spaces.Dict) else tuple(parts.values())


def to_rows(space: spaces.Space, actions: Mapping[str, np.ndarray]) -> np.ndarray:
    """`to_action` in reverse. `actions` has an array for each leaf's path, with a row for each step."""
    values = []
    choices = []
    for leaf in leaves_of(space):
        columns = actions[leaf.path].reshape(len(actions[leaf.path]), -1)
        if is_continuous(leaf.space):
            values.append(columns)
        else:
            choices.append(columns - np.ravel(getattr(leaf.space, "start", 0)))
    return np.hstack(values + choices)


def to_row(space: spaces.Space, action: Any) -> np.ndarray:
    parts = {leaf.path: np.asarray(leaf.value_in(action))[None] for leaf in leaves_of(space)}
    return to_rows(space, parts)[0]


def as_taken(space: spaces.Space, row: np.ndarray) -> np.ndarray:
    """The row, with its continuous values clipped as the env is given them."""
    if not boxes_of(space):
        return row
    return to_row(space, to_action(space, row)).astype(np.float32)


def read_mask(space: spaces.Space, observation: Any, info: Mapping[str, Any]) -> np.ndarray | None:
    in_observation = isinstance(observation, Mapping) and MASK_KEY in observation
    mask = observation[MASK_KEY] if in_observation else info.get(MASK_KEY)
    if mask is None or not branches_of("", space):
        return None
    flat = _flat_mask(space, mask)
    choices = sum(branches_of("", space))
    if len(flat) != choices:
        raise UserError(
            f"The env's {MASK_KEY} has {len(flat)} values, and its actions have {choices} choices."
        )
    return flat.astype(bool)


def _flat_mask(space: spaces.Space, mask: Any) -> np.ndarray:
    children = children_of(space)
    if children and isinstance(mask, Mapping | tuple):
        masked = [key for key, child in children.items() if branches_of("", child)]
        return np.hstack([_flat_mask(children[key], mask[key]) for key in masked])
    return np.hstack(mask)
