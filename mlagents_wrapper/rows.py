"""A whole recorded episode as training rows, through the encoder and the codec."""

from typing import NamedTuple

import numpy as np

from mlagents_wrapper.codec import FIRST_ITEM_BRANCH, Decisions, encode_actions, is_pause
from mlagents_wrapper.encoder import NO_TOOL, encode_situations, first_situation, follow
from mlagents_wrapper.settings import WrapperSettings
from mlagents_wrapper.tasks import Task
from mlagents_wrapper.ticks import Episode


class EncodingCounts(NamedTuple):
    decisions: int = 0
    clipped_turns: int = 0
    multi_item_ticks: int = 0
    """Ticks with two or more item actions. Each has its own branch, so all are kept."""


class RowOptions(NamedTuple):
    """As in DemoSettings."""

    drop_idle: bool = False
    skip_pauses: bool = False
    every_offset: bool = False


def encode_episode(
    episode: Episode, task: Task, settings: WrapperSettings, options: RowOptions, first_tool: int = NO_TOOL
) -> tuple[np.ndarray, EncodingCounts]:
    """One record for each decision. Its `tick` is the index of the frame seen before it.

    With `every_offset` the episode is there once for each way to cut it into decisions, end to end.
    """
    first = first_situation(episode.inventory[0], episode.compass[0], first_tool)
    situations = follow(first, episode.actions, episode.inventory[1:], episode.compass[1:], task)
    offsets = range(settings.frame_skip if options.every_offset else 1)
    cuts = [encode_actions(episode.actions, task, settings, offset) for offset in offsets]
    parts = [_columns(decisions, episode.rewards, options) for decisions in cuts]
    columns = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    columns["vector_obs"] = encode_situations(situations.at(columns["tick"]), task, settings)
    layout = np.dtype(
        [(name, column.dtype, column.shape[1:]) for name, column in columns.items()], align=True
    )
    rows = np.zeros(len(columns["tick"]), layout)
    for name, column in columns.items():
        rows[name] = column
    multi_item_ticks = (np.count_nonzero(episode.actions.items, axis=1) > 1).sum()
    return rows, EncodingCounts(len(cuts[0].starts), int(cuts[0].clipped.sum()), int(multi_item_ticks))


def _columns(decisions: Decisions, tick_rewards: np.ndarray, options: RowOptions) -> dict[str, np.ndarray]:
    starts, actions, _ = decisions
    rewards = np.add.reduceat(tick_rewards.astype(np.float64), starts)
    done = starts == starts[-1]
    kept = actions.any(axis=1) if options.drop_idle else np.ones(len(starts), bool)
    if options.skip_pauses:
        # A clone that learns to stand still for an item action stands there for good when the action fails.
        kept = ~is_pause(actions) | actions[:, FIRST_ITEM_BRANCH:].any(axis=1)
        moves = np.flatnonzero(~is_pause(actions) | done)
        following = moves[np.searchsorted(moves, np.arange(len(actions)))]
        actions = np.hstack([actions[following, :FIRST_ITEM_BRANCH], actions[:, FIRST_ITEM_BRANCH:]])
    kept |= (rewards != 0) | done
    actions = actions[kept]
    return {
        "tick": starts[kept].astype(np.int32),
        "prev_action": np.concatenate([np.zeros_like(actions[:1]), actions[:-1]]),
        "actions": actions,
        "rewards": rewards[kept].astype(np.float32),
        "done": done[kept],
    }


def each_cut(rows: np.ndarray) -> list[np.ndarray]:
    """A stream's rows, split where each offset's run through the episode ends."""
    return np.split(rows, np.flatnonzero(rows["done"])[:-1] + 1)
