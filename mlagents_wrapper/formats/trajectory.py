"""What the formats share. A trajectory is one episode as a BrainInfo whose leading axis is time."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mlagents_wrapper.brain import (
    BrainInfo,
    BrainParameters,
    action_column,
    branch_sizes,
    continuous_size,
    is_discrete,
)
from mlagents_wrapper.support.errors import UserError

MOST_CHOICES = 1 << 16


class EmptyRecording(UserError):
    """A file that holds no step, as Unity leaves one when a take is stopped before its first decision."""


class Recording(NamedTuple):
    brain: BrainParameters
    episodes: list[BrainInfo]
    simulated: bool
    """Marked as played in the embedded world."""


def trajectory(
    cameras: Sequence[np.ndarray], vectors: np.ndarray, actions: np.ndarray, rewards: np.ndarray, done: bool
) -> BrainInfo:
    """From T + 1 observations, and the T actions and rewards between them."""
    steps = np.arange(len(vectors))
    return BrainInfo(
        visual_observations=list(cameras),
        vector_observations=vectors.astype(np.float32),
        rewards=np.append(0, rewards).astype(np.float32),
        local_done=done & (steps == len(actions)),
        max_reached=np.zeros(len(steps), bool),
        agents=[0] * len(steps),
        previous_vector_actions=np.concatenate([np.zeros_like(actions[:1]), actions]),
        episode_start=steps == 0,
    )


def only_camera(episode: BrainInfo, format_name: str) -> np.ndarray | None:
    cameras = episode.visual_observations
    if len(cameras) > 1:
        raise UserError(f"{format_name} holds one camera, and this env has {len(cameras)}. Use .demo.")
    return cameras[0] if cameras else None


def observed_bytes(episode: BrainInfo) -> int:
    return sum(seen.nbytes for seen in (*episode.visual_observations, episode.vector_observations))


def actions_taken(episode: BrainInfo, brain: BrainParameters) -> np.ndarray:
    """One for each step. A single discrete branch has no axis of its own, as in Gymnasium."""
    actions = episode.previous_vector_actions[1:]
    if is_discrete(brain) and actions.shape[1] == 1:
        return actions[:, 0]
    return actions


def checked_numbers(name: str, values: np.ndarray) -> np.ndarray:
    """The values as float32, which must be finite."""
    with np.errstate(all="ignore"):
        values = values.astype(np.float32)
    if not np.isfinite(values).all():
        raise UserError(f"{name} holds NaN or infinite values")
    return values


def checked_actions(name: str, actions: np.ndarray, brain: BrainParameters) -> np.ndarray:
    """The rows in the brain's own type. Each branch's column must hold indices of its choices."""
    actions = checked_numbers(name, actions)
    columns = actions[:, continuous_size(brain) :].T
    for branch, (choices, size) in enumerate(zip(columns, branch_sizes(brain), strict=True)):
        bad = choices[(choices < 0) | (choices >= size) | (choices % 1 != 0)]
        if bad.size:
            raise UserError(
                f"action branch {branch} should hold whole numbers below {size}, and holds {bad[0]:g}"
            )
    return actions.astype(action_column(brain).dtype)
