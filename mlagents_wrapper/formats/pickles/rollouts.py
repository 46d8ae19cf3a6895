"""Rollout pickles: a list of episodes, each a dict of arrays with one row a step.

The earlier layout, which is only read, is one dict of `observations` and `actions`.
"""

import pickle
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from mlagents_wrapper.brain import BrainInfo, BrainParameters, CameraResolution, is_discrete
from mlagents_wrapper.formats.pickles import unpickler as plain_pickle
from mlagents_wrapper.formats.trajectory import (
    MOST_CHOICES,
    Recording,
    actions_taken,
    checked_choices,
    checked_numbers,
    only_camera,
    trajectory,
)
from mlagents_wrapper.support.errors import UserError
from mlagents_wrapper.support.files import atomic_write
from mlagents_wrapper.support.text import printable

_KEYS = ("observation", "action", "reward", "next_observation", "terminal")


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
    """The file has no brain. It is inferred from the arrays, and from `policy` where they are ambiguous."""
    stored = plain_pickle.loads(path.read_bytes(), max_bytes)
    if isinstance(stored, dict) and stored.keys() >= {"observations", "actions"}:
        stored = [_from_earlier_layout(stored)]
    if not isinstance(stored, list | tuple) or not stored or not all(isinstance(e, dict) for e in stored):
        raise UserError(
            "it should hold a list of episodes, each a dict of arrays, or a dict of observations and actions"
        )
    # `image_obs` is often a rendering that the expert never saw.
    wants_images = policy is None or bool(policy.camera_resolutions)
    episodes: list[BrainInfo] = []
    for number, rollout in enumerate(stored):
        try:
            episodes.append(_episode(rollout, wants_images))
            if _shapes(episodes[-1]) != _shapes(episodes[0]):
                raise UserError(
                    f"the shapes should be {_shapes(episodes[0])}, and are {_shapes(episodes[-1])}"
                )
        except UserError as error:
            raise UserError(f"in episode {number}, {error}") from None
    brain = _brain(printable(path.stem), episodes, policy)
    for episode in episodes:
        actions = checked_numbers("action", episode.previous_vector_actions)
        sizes = brain.vector_action_space_size
        episode.previous_vector_actions = checked_choices(actions, sizes) if is_discrete(brain) else actions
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


def _episode(rollout: dict[Any, Any], wants_images: bool) -> BrainInfo:
    seen, actions, rewards, following, terminal = (_array(rollout, key) for key in _KEYS)
    if not seen.size or not actions.size:
        raise UserError("there are no steps")
    steps = len(seen)
    _require_shape("action", actions, (steps, *actions.shape[1:]))
    _require_shape("reward", rewards, (steps,))
    _require_shape("next_observation", following, seen.shape)
    _require_shape("terminal", terminal, (steps,))
    seen = np.concatenate([seen, following.reshape(seen.shape)[-1:]])
    if seen.ndim == 4 and seen.dtype == np.uint8:
        vectors = np.zeros((steps + 1, 0))
        cameras = [seen]
    else:
        vectors = checked_numbers("observation", seen.reshape(steps + 1, -1))
        cameras = _cameras_beside(rollout, steps) if wants_images else []
    rewards = checked_numbers("reward", rewards)
    return trajectory(cameras, vectors, actions.reshape(steps, -1), rewards, bool(terminal.flat[-1]))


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


def _shapes(episode: BrainInfo) -> list[tuple[int, ...]]:
    columns = *episode.visual_observations, episode.vector_observations, episode.previous_vector_actions
    return [column.shape[1:] for column in columns]


def _brain(name: str, episodes: list[BrainInfo], policy: BrainParameters | None) -> BrainParameters:
    actions = np.concatenate([episode.previous_vector_actions for episode in episodes])
    whole = bool((checked_numbers("action", actions) % 1 == 0).all())
    # Choices are often stored as floats.
    discrete = actions.dtype.kind != "f" or (whole and policy is not None and is_discrete(policy))
    sizes = [actions.shape[1]]
    if discrete:
        sizes = [min(int(most) + 1, MOST_CHOICES) for most in actions.max(axis=0)]
        if policy and is_discrete(policy) and len(policy.vector_action_space_size) == len(sizes):
            sizes = list(map(max, sizes, policy.vector_action_space_size))
    return BrainParameters(
        brain_name=name,
        vector_observation_space_size=episodes[0].vector_observations.shape[1],
        num_stacked_vector_observations=1,
        camera_resolutions=[
            CameraResolution(*frames.shape[1:]) for frames in episodes[0].visual_observations
        ],
        vector_action_space_size=sizes,
        vector_action_descriptions=[f"action{i}" for i in range(actions.shape[1])],
        vector_action_space_type="discrete" if discrete else "continuous",
    )
