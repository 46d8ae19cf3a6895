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
    frames, vectors = only_camera(episode, "A rollout pickle"), episode.vector_observations
    seen, actions = vectors if frames is None or vectors.size else frames, episode.previous_vector_actions[1:]
    rollout = {
        "observation": seen[:-1],
        "action": actions[:, 0] if is_discrete(brain) and actions.shape[1] == 1 else actions,
        "reward": episode.rewards[1:],
        "next_observation": seen[1:],
        "terminal": episode.local_done[1:].astype(np.float32),
    }
    if frames is not None and seen is not frames:
        rollout["image_obs"] = frames[:-1]
    return rollout | {"simulated": np.ones(len(actions), bool)} if simulated else rollout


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
    following, zeros = np.concatenate([seen[1:], seen[-1:]]), np.zeros(len(seen))
    return dict(zip(_KEYS, (seen, _array(stored, "actions"), zeros, following, zeros), strict=True))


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
    return (
        any(map(_contains_text, value)) if isinstance(value, list | tuple) else isinstance(value, str | bytes)
    )


def _episode(rollout: dict[Any, Any], wants_images: bool) -> BrainInfo:
    seen, actions, rewards, following, terminal = arrays = [_array(rollout, key) for key in _KEYS]
    if not (steps := len(seen)) or not actions.size or not seen.size:
        raise UserError("there are no steps")
    for key, values in zip(_KEYS, arrays, strict=True):
        expected = {"action": (steps, *actions.shape[1:]), "next_observation": seen.shape}.get(key, (steps,))
        if key != "observation" and values.shape not in (expected, (*expected, 1)):
            raise UserError(f"{key} should have the shape {expected}, and has {values.shape}")
    seen = np.concatenate([seen, following.reshape(seen.shape)[-1:]])
    if seen.ndim == 4 and seen.dtype == np.uint8:
        cameras, vectors = [seen], np.zeros((steps + 1, 0))
    else:
        cameras, vectors = [], checked_numbers("observation", seen.reshape(steps + 1, -1))
        if (
            wants_images
            and rollout.get("image_obs") is not None
            and (images := _array(rollout, "image_obs")).size
        ):
            if (len(images), images.ndim, images.dtype) != (steps, 4, np.uint8):
                raise UserError(
                    f"image_obs should be {steps} uint8 images, and is {images.dtype} {images.shape}"
                )
            cameras = [np.concatenate([images, images[-1:]])]
    rewards = checked_numbers("reward", rewards)
    return trajectory(cameras, vectors, actions.reshape(steps, -1), rewards, bool(terminal.flat[-1]))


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
