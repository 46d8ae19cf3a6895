"""Episodes that hold just what an env returned and took. They are mapped as its live play is."""

import math
import tempfile
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from gymnasium import spaces

from mlagents_wrapper.brain import (
    BrainInfo,
    BrainParameters,
    CameraResolution,
    EnvSpaces,
    action_column,
    action_fields,
    branch_sizes,
    continuous_size,
    is_discrete,
)
from mlagents_wrapper.envs.action_spaces import to_rows
from mlagents_wrapper.envs.observation_spaces import Leaf, ObservationMap, leaves_of
from mlagents_wrapper.formats.limits import require_memory
from mlagents_wrapper.formats.trajectory import MOST_CHOICES, checked_actions, checked_numbers, trajectory
from mlagents_wrapper.support.errors import UserError
from mlagents_wrapper.support.files import cache_root


class RawEpisode(NamedTuple):
    """Observations and actions have an array for each leaf's path. A space with no keys has the path ''."""

    observations: Mapping[str, np.ndarray]
    """T + 1 rows."""
    actions: Mapping[str, np.ndarray]
    """T rows. Each was chosen on seeing the observation of the same row."""
    rewards: np.ndarray


def mapped(raw: RawEpisode, env_spaces: EnvSpaces, observations: ObservationMap) -> BrainInfo:
    steps = len(raw.rewards)
    _require_rows("observations", raw.observations, observations.leaves, steps + 1)
    actions = action_rows(raw.actions, env_spaces.acted, steps)
    cameras, vectors = observations.split_rows(raw.observations)
    return trajectory(cameras, vectors, actions, checked_numbers("rewards", raw.rewards), done=True)


def action_rows(actions: Mapping[str, np.ndarray], acted: spaces.Space, steps: int) -> np.ndarray:
    _require_rows("actions", actions, leaves_of(acted), steps)
    for leaf in leaves_of(acted):
        shape = actions[leaf.path].shape[1:]
        if math.prod(shape) != math.prod(leaf.space.shape):
            raise UserError(f"each action should have the shape {leaf.space.shape}, and has {shape}")
    return to_rows(acted, actions)


def _require_rows(name: str, arrays: Mapping[str, np.ndarray], leaves: Iterable[Leaf], rows: int) -> None:
    for leaf in leaves:
        key = f"{name}/{leaf.path}" if leaf.keys else name
        if leaf.path not in arrays:
            raise UserError(f"the env has {key}, and it is missing")
        if len(arrays[leaf.path]) != rows:
            raise UserError(f"{key} should have {rows} rows, and has {len(arrays[leaf.path])}")


def space_of(arrays: Mapping[str, np.ndarray]) -> spaces.Space:
    """For reading with no env at hand. Only bytes can then be told for a picture."""
    boxes: dict[str, spaces.Space] = {}
    for path, rows in arrays.items():
        if rows.dtype == np.uint8:
            boxes[path] = spaces.Box(0, 255, rows.shape[1:], np.uint8)
        else:
            boxes[path] = spaces.Box(-np.inf, np.inf, rows.shape[1:], np.float32)
    return boxes[""] if "" in boxes else spaces.Dict(boxes)


def action_space_of(arrays: Mapping[str, np.ndarray]) -> spaces.Space:
    """For reading with no env at hand. Only floats can then be told for continuous values."""
    boxes: dict[str, spaces.Space] = {}
    for path, rows in arrays.items():
        dtype = np.float32 if rows.dtype.kind == "f" else np.int64
        boxes[path] = spaces.Box(-np.inf, np.inf, rows.shape[1:], dtype)
    return boxes[""] if "" in boxes else spaces.Dict(boxes)


def with_frames_on_disk(episodes: Iterable[BrainInfo], max_bytes: int) -> list[BrainInfo]:
    """Only one episode's frames are in memory at a time. All go to one nameless file, which is mapped."""
    kept = []
    vector_bytes = 0
    try:
        cache_root().mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryFile(dir=cache_root()) as file:
            for episode in episodes:
                vector_bytes += episode.vector_observations.nbytes
                require_memory("its vectors", vector_bytes, max_bytes)
                places = []
                for frames in episode.visual_observations:
                    places.append((file.tell(), frames.shape))
                    file.write(np.ascontiguousarray(frames).data)
                kept.append((replace(episode, visual_observations=[]), places))
            file.flush()
            pixels = np.memmap(file, np.uint8, "r") if file.tell() else b""
    except OSError as error:
        raise UserError(
            f"its frames cannot be written in {cache_root()}: {error.strerror}. Make room, or set "
            "MINERL_AGENT_CACHE to another folder"
        ) from None
    for episode, places in kept:
        episode.visual_observations = [np.ndarray(shape, np.uint8, pixels, start) for start, shape in places]
    return [episode for episode, _ in kept]


def require_like_the_first(episode: BrainInfo, first: list[tuple[int, ...]]) -> None:
    if shapes_of(episode) != first:
        raise UserError(f"the shapes should be {first}, and are {shapes_of(episode)}")


def shapes_of(episode: BrainInfo) -> list[tuple[int, ...]]:
    columns = *episode.visual_observations, episode.vector_observations, episode.previous_vector_actions
    return [column.shape[1:] for column in columns]


def inferred_brain(name: str, episodes: list[BrainInfo], policy: BrainParameters | None) -> BrainParameters:
    """For files that hold no brain. It comes from the arrays, and from `policy` where they are ambiguous."""
    actions = np.concatenate([episode.previous_vector_actions for episode in episodes])
    return BrainParameters(
        brain_name=name,
        vector_observation_space_size=episodes[0].vector_observations.shape[1],
        num_stacked_vector_observations=1,
        camera_resolutions=[
            CameraResolution(*frames.shape[1:]) for frames in episodes[0].visual_observations
        ],
        **action_fields(*_values_and_branches(actions, policy)),
    )


def _values_and_branches(actions: np.ndarray, policy: BrainParameters | None) -> tuple[int, list[int]]:
    width = actions.shape[1]
    whole = bool((checked_numbers("action", actions) % 1 == 0).all())
    if policy and policy.vector_action_space_type == "hybrid" and action_column(policy).shape == (width,):
        return continuous_size(policy), branch_sizes(policy)
    discrete = actions.dtype.kind != "f"
    if policy is not None and whole:  # choices are often stored as floats
        discrete = is_discrete(policy) or (discrete and policy.env_spaces is None)
    if not discrete:
        return width, []
    sizes = [min(int(most) + 1, MOST_CHOICES) for most in actions.max(axis=0)]
    if policy and is_discrete(policy) and len(policy.vector_action_space_size) == width:
        sizes = list(map(max, sizes, policy.vector_action_space_size))
    return 0, sizes


def type_the_actions(episodes: list[BrainInfo], brain: BrainParameters) -> None:
    for episode in episodes:
        episode.previous_vector_actions = checked_actions("action", episode.previous_vector_actions, brain)
