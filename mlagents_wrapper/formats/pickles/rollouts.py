"""Rollout pickles: a list of episodes, each a dict of arrays with one row a step.

The earlier layout, which is only read, is one dict of `observations` and `actions`.
"""

import pickle
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from mlagents_wrapper.brain import BrainInfo, BrainParameters
from mlagents_wrapper.envs.observation_spaces import ObservationMap, children_of, is_picture, leaves_of
from mlagents_wrapper.formats import raw_episodes
from mlagents_wrapper.formats.pickles import unpickler as plain_pickle
from mlagents_wrapper.formats.trajectory import (
    EmptyRecording,
    Recording,
    actions_taken,
    checked_numbers,
    only_camera,
    trajectory,
)
from mlagents_wrapper.support.errors import UserError
from mlagents_wrapper.support.files import atomic_write
from mlagents_wrapper.support.text import printable

_KEYS = ("observation", "reward", "next_observation", "terminal")


def write_rollouts(
    path: Path, brain: BrainParameters, episodes: Iterable[BrainInfo], simulated: bool = False
) -> None:
    with atomic_write(path) as file:  # first, so that a bad path shows before the episodes are played
        pickle.dump([_rollout(episode, brain, simulated) for episode in episodes], file, protocol=4)


def _rollout(episode: BrainInfo, brain: BrainParameters, simulated: bool) -> dict[str, np.ndarray]:
    frames = only_camera(episode, "A rollout pickle")
    seen = episode.vector_observations
    if frames is not None and not seen.size:
        seen = frames
    rollout = {
        "observation": seen[:-1],
        "action": actions_taken(episode, brain),
        "reward": episode.rewards[1:],
        "next_observation": seen[1:],
        "terminal": episode.local_done[1:].astype(np.float32),
    }
    if frames is not None and seen is not frames:
        rollout["image_obs"] = frames[:-1]
    if simulated:
        rollout["simulated"] = np.ones(len(seen) - 1, bool)
    return rollout


def read_rollouts(path: Path, policy: BrainParameters | None, max_bytes: int) -> Recording:
    stored = plain_pickle.loads(path.read_bytes(), max_bytes)
    if isinstance(stored, list) and not stored:
        raise EmptyRecording("it should hold a list of episodes, and the list is empty")
    if isinstance(stored, dict) and stored.keys() >= {"observations", "actions"}:
        stored = [_from_earlier_layout(stored)]
    if not isinstance(stored, list | tuple) or not stored or not all(isinstance(e, dict) for e in stored):
        raise UserError(
            "it should hold a list of episodes, each a dict of arrays, or a dict of observations and actions"
        )
    episodes: list[BrainInfo] = []
    for number, rollout in enumerate(stored):
        try:
            episodes.append(_episode(rollout, policy))
            raw_episodes.require_like_the_first(episodes[-1], raw_episodes.shapes_of(episodes[0]))
        except UserError as error:
            raise UserError(f"in episode {number}, {error}") from None
    brain = raw_episodes.inferred_brain(printable(path.stem), episodes, policy)
    raw_episodes.type_the_actions(episodes, brain)
    return Recording(brain, episodes, any("simulated" in rollout for rollout in stored))


def _from_earlier_layout(stored: dict[Any, Any]) -> dict[str, np.ndarray]:
    """The earlier layout as one episode, since it has neither episode boundaries nor rewards."""
    seen = _array(stored, "observations")
    if not seen.size:
        raise UserError("there are no steps")
    return {
        "observation": seen,
        "action": _array(stored, "actions"),
        "reward": np.zeros(len(seen)),
        "next_observation": np.concatenate([seen[1:], seen[-1:]]),
        "terminal": np.zeros(len(seen)),
    }


def _array(rollout: dict[Any, Any], key: str) -> np.ndarray:
    if key not in rollout:
        raise UserError(f"{key} is missing")
    if _contains_text(rollout[key]):
        raise UserError(f"{key} should be an array of numbers")
    try:
        values = np.asarray(rollout[key])
    except (ValueError, TypeError):
        raise UserError(f"{key} has rows of unequal shapes") from None
    if values.dtype.kind not in "biuf" or not values.ndim:
        raise UserError(f"{key} should be an array of numbers")
    return values


def _contains_text(value: Any) -> bool:
    """Checked before np.asarray, which would pad every number to the longest string and exhaust memory."""
    if isinstance(value, list | tuple):
        return any(map(_contains_text, value))
    return isinstance(value, str | bytes)


def _episode(rollout: dict[Any, Any], policy: BrainParameters | None) -> BrainInfo:
    seen, rewards, following, terminal = (_array(rollout, key) for key in _KEYS)
    actions = _actions(rollout, policy)
    if not seen.size or not actions.size:
        raise UserError("there are no steps")
    steps = len(seen)
    _require_shape("action", actions, (steps, *actions.shape[1:]))
    _require_shape("reward", rewards, (steps,))
    _require_shape("next_observation", following, seen.shape)
    _require_shape("terminal", terminal, (steps,))
    seen = np.concatenate([seen, following.reshape(seen.shape)[-1:]])
    cameras, vectors = _observed(seen, policy)
    # `image_obs` is often a rendering that the expert never saw.
    if not cameras and (policy is None or policy.camera_resolutions):
        cameras = _cameras_beside(rollout, steps)
    rewards = checked_numbers("reward", rewards)
    return trajectory(cameras, vectors, actions.reshape(steps, -1), rewards, bool(terminal.flat[-1]))


def _actions(rollout: dict[Any, Any], policy: BrainParameters | None) -> np.ndarray:
    """A user's pickle may hold the tuples or dicts that the env took. One of ours holds rows."""
    taken = rollout.get("action")
    has_parts = isinstance(taken, list) and taken and isinstance(taken[0], tuple | dict)
    if not (has_parts and policy and policy.env_spaces and children_of(policy.env_spaces.acted)):
        return _array(rollout, "action")
    acted = policy.env_spaces.acted
    parts = {}
    for leaf in leaves_of(acted):
        try:
            column = [leaf.value_in(action) for action in rollout["action"]]
        except (LookupError, TypeError):
            raise UserError(f"the env has action/{leaf.path}, and it is missing") from None
        parts[leaf.path] = _array({"action": column}, "action")
    return raw_episodes.action_rows(parts, acted, len(rollout["action"]))


def _observed(seen: np.ndarray, policy: BrainParameters | None) -> tuple[list[np.ndarray], np.ndarray]:
    """A user's pickle holds what the env returned, and one of ours what the policy saw."""
    space = policy.env_spaces.observed if policy and policy.env_spaces else None
    if space is not None and _is_in(space, seen):
        return ObservationMap(space).split_rows({"": seen})
    if seen.ndim != 4 or seen.dtype != np.uint8:
        return [], checked_numbers("observation", seen.reshape(len(seen), -1))
    inferred = raw_episodes.space_of({"": seen})
    if is_picture(inferred):
        return ObservationMap(inferred).split_rows({"": seen})
    return [seen], np.zeros((len(seen), 0))


def _is_in(space: Any, seen: np.ndarray) -> bool:
    if space.shape is None or seen.shape[1:] not in (space.shape, (*space.shape, 1)):
        return False
    is_scaled_already = is_picture(space) and seen.dtype == np.uint8 and seen.max() > space.high.flat[0]
    return not is_scaled_already


def _require_shape(key: str, values: np.ndarray, expected: tuple[int, ...]) -> None:
    if values.shape not in (expected, (*expected, 1)):
        raise UserError(f"{key} should have the shape {expected}, and has {values.shape}")


def _cameras_beside(rollout: dict[Any, Any], steps: int) -> list[np.ndarray]:
    """The images of `image_obs`, if it has any. The last is repeated, since it holds none for the end."""
    if rollout.get("image_obs") is None:
        return []
    images = _array(rollout, "image_obs")
    if not images.size:
        return []
    if len(images) != steps or images.ndim != 4 or images.dtype != np.uint8:
        raise UserError(f"image_obs should be {steps} uint8 images, and is {images.dtype} {images.shape}")
    return [np.concatenate([images, images[-1:]])]
