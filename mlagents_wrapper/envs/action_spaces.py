"""What a Gymnasium env takes as an action, as branches or continuous values."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium import spaces

from mlagents_wrapper.envs.observation_spaces import MASK_KEY, children_of, leaves_of
from mlagents_wrapper.support.errors import UserError


def is_continuous(space: spaces.Space) -> bool:
    return isinstance(space, spaces.Box) and np.issubdtype(space.dtype, np.floating)


def branch_sizes(name: str, space: spaces.Space) -> list[int]:
    if isinstance(space, spaces.Discrete):
        return [int(space.n)]
    if isinstance(space, spaces.MultiDiscrete):
        return space.nvec.ravel().tolist()
    if isinstance(space, spaces.MultiBinary):
        return [2] * spaces.flatdim(space)
    children = children_of(space)
    if not children:
        raise UserError(f"{name} has the action {space}. Actions must be one float Box, or all discrete.")
    return [size for child in children.values() for size in branch_sizes(name, child)]


def to_action(space: spaces.Space, row: np.ndarray) -> Any:
    """Continuous actions are in the env's own units, and are clipped to its bounds."""
    if isinstance(space, spaces.Discrete):
        return int(space.start + row[0])
    if isinstance(space, spaces.Box):
        return row.reshape(space.shape).clip(space.low, space.high).astype(space.dtype)
    if isinstance(space, spaces.MultiDiscrete | spaces.MultiBinary):
        return (row.reshape(space.shape) + getattr(space, "start", 0)).astype(space.dtype)
    children = children_of(space)
    ends = np.cumsum([len(branch_sizes("", child)) for child in children.values()])
    chosen = list(map(to_action, children.values(), np.split(row, ends[:-1])))
    return dict(zip(children, chosen, strict=True)) if isinstance(space, spaces.Dict) else tuple(chosen)


def to_rows(space: spaces.Space, actions: Mapping[str, np.ndarray]) -> np.ndarray:
    """`to_action` in reverse. `actions` has an array for each leaf's path, with a row for each step."""
    columns = []
    for leaf in leaves_of(space):
        values = actions[leaf.path]
        columns.append(values.reshape(len(values), -1) - np.ravel(getattr(leaf.space, "start", 0)))
    return np.hstack(columns)


def read_mask(space: spaces.Space, observation: Any, info: Mapping[str, Any]) -> np.ndarray | None:
    in_observation = isinstance(observation, Mapping) and MASK_KEY in observation
    mask = observation[MASK_KEY] if in_observation else info.get(MASK_KEY)
    if mask is None or isinstance(space, spaces.Box):
        return None
    flat = _flat_mask(space, mask)
    choices = sum(branch_sizes("", space))
    if len(flat) != choices:
        raise UserError(
            f"The env's {MASK_KEY} has {len(flat)} values, and its actions have {choices} choices."
        )
    return flat.astype(bool)


def _flat_mask(space: spaces.Space, mask: Any) -> np.ndarray:
    children = children_of(space)
    if children and isinstance(mask, Mapping | tuple):
        return np.hstack([_flat_mask(child, mask[key]) for key, child in children.items()])
    return np.hstack(mask)
