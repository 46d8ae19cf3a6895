"""A whole recorded episode as training rows, through the encoder and the codec."""

from typing import NamedTuple

import numpy as np

from mlagents_wrapper.encoding.actions import (
    FIRST_ITEM_BRANCH,
    PITCH_BRANCH,
    Decisions,
    encode_actions,
    rotation,
)
from mlagents_wrapper.encoding.observations import NO_TOOL, encode_states, initial_state, track_states
from mlagents_wrapper.encoding.ticks import Episode
from mlagents_wrapper.settings import WrapperSettings
from mlagents_wrapper.tasks import Task

_RESTING_DRIFT = 3.5  # degrees; a hand that rests on the mouse makes less in a decision


class EncodingCounts(NamedTuple):
    decisions: int = 0
    clipped_turns: int = 0
    multi_item_ticks: int = 0
    """Ticks with two or more item actions. Each has its own branch, so all are kept."""
    repaired_streams: int = 0
    degrees: float = 0.0
    lost_degrees: float = 0.0


class RowOptions(NamedTuple):
    """As in DemoSettings."""

    drop_idle: bool = False
    skip_pauses: bool = False
    every_offset: bool = False


def encode_episode(
    episode: Episode,
    task: Task,
    settings: WrapperSettings,
    options: RowOptions,
    first_tool: int = NO_TOOL,
    first_pitch: float = 0.0,
    repaired: bool = False,
) -> tuple[np.ndarray, EncodingCounts]:
    """One record for each decision. Its `tick` is the index of the frame seen before it.

    With `every_offset` the episode is there once for each way to cut it into decisions, end to end.
    """
    first = initial_state(episode.inventory[0], episode.compass[0], first_tool, first_pitch)
    states = track_states(first, episode.actions, episode.inventory[1:], episode.compass[1:], task)
    offsets = range(settings.frame_skip if options.every_offset else 1)
    drift = _RESTING_DRIFT * options.skip_pauses
    cuts = [encode_actions(episode.actions, task, settings, offset, repaired, drift) for offset in offsets]
    parts = [_columns(decisions, episode.rewards, states.quiet_ticks, options) for decisions in cuts]
    columns = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    seen = states.at(columns["tick"])._replace(quiet_ticks=columns.pop("quiet_ticks"))
    columns["vector_obs"] = encode_states(seen, task, settings)
    layout = np.dtype(
        [(name, column.dtype, column.shape[1:]) for name, column in columns.items()], align=True
    )
    rows = np.zeros(len(columns["tick"]), layout)
    for name, column in columns.items():
        rows[name] = column
    multi_item_ticks = (np.count_nonzero(episode.actions.items, axis=1) > 1).sum()
    counts = len(cuts[0].starts), int(cuts[0].clipped.sum()), int(multi_item_ticks), int(repaired)
    return rows, EncodingCounts(*counts, *rotation(episode.actions, cuts[0], settings))


def _columns(
    decisions: Decisions, tick_rewards: np.ndarray, quiet_ticks: np.ndarray, options: RowOptions
) -> dict[str, np.ndarray]:
    starts, actions, _ = decisions
    rewards = np.add.reduceat(tick_rewards.astype(np.float64), starts)
    done = starts == starts[-1]
    kept = actions.any(axis=1) | (rewards != 0) | done | (not options.drop_idle and not options.skip_pauses)
    quiet_ticks = quiet_ticks[starts]
    if options.skip_pauses:
        # A clone that learns to stand still for an item action stands there for good when the action fails.
        moves = np.flatnonzero(actions[:, :FIRST_ITEM_BRANCH].any(axis=1) | done)
        following = moves[np.searchsorted(moves, np.arange(len(actions)))]
        actions = np.hstack([actions[following, :PITCH_BRANCH], actions[:, PITCH_BRANCH:]])
        # Nor does the clone pause, so its clock must not have learned to count a person's time in a menu.
        clock = np.append(0, kept.repeat(np.diff(starts, append=len(tick_rewards))).cumsum())
        quiet_ticks = clock[starts] - clock[starts - quiet_ticks]
    actions = actions[kept]
    return {
        "tick": starts[kept].astype(np.int32),
        "prev_action": np.concatenate([np.zeros_like(actions[:1]), actions[:-1]]),
        "actions": actions,
        "rewards": rewards[kept].astype(np.float32),
        "done": done[kept],
        "quiet_ticks": quiet_ticks[kept],
    }


def split_by_offset(rows: np.ndarray) -> list[np.ndarray]:
    """A stream's rows, split where each offset's run through the episode ends."""
    return np.split(rows, np.flatnonzero(rows["done"])[:-1] + 1)
