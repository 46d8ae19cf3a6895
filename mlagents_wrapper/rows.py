"""A whole recorded episode as training rows, through the encoder and the codec."""

from typing import NamedTuple

import numpy as np

from mlagents_wrapper.codec import encode_actions
from mlagents_wrapper.encoder import NO_TOOL, encode_situations, first_situation, follow
from mlagents_wrapper.settings import WrapperSettings
from mlagents_wrapper.tasks import Task
from mlagents_wrapper.ticks import Episode


class EncodingCounts(NamedTuple):
    decisions: int = 0
    clipped_turns: int = 0
    multi_item_ticks: int = 0
    """Ticks with two or more item actions. Each has its own branch, so all are kept."""


def encode_episode(
    episode: Episode, task: Task, settings: WrapperSettings, drop_idle: bool, first_tool: int = NO_TOOL
) -> tuple[np.ndarray, EncodingCounts]:
    """One record for each decision. Its `tick` is the index of the frame seen before it."""
    starts, actions, clipped = encode_actions(episode.actions, task, settings)
    rewards = np.add.reduceat(episode.rewards.astype(np.float64), starts)
    done = starts == starts[-1]
    kept = (actions.any(axis=1) | (rewards != 0) | done) if drop_idle else np.ones(len(starts), bool)

    first = first_situation(episode.inventory[0], episode.compass[0], first_tool)
    situations = follow(first, episode.actions, episode.inventory[1:], episode.compass[1:], task)
    actions = actions[kept]
    columns = {
        "tick": starts[kept].astype(np.int32),
        "vector_obs": encode_situations(situations.at(starts[kept]), task, settings),
        "prev_action": np.concatenate([np.zeros_like(actions[:1]), actions[:-1]]),
        "actions": actions,
        "rewards": rewards[kept].astype(np.float32),
        "done": done[kept],
    }
    layout = np.dtype(
        [(name, column.dtype, column.shape[1:]) for name, column in columns.items()], align=True
    )
    rows = np.zeros(len(actions), layout)
    for name, column in columns.items():
        rows[name] = column
    multi_item_ticks = (np.count_nonzero(episode.actions.items, axis=1) > 1).sum()
    return rows, EncodingCounts(len(starts), int(clipped.sum()), int(multi_item_ticks))
