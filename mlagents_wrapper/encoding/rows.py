"""A whole recorded episode as training rows, through the encoder and the codec."""

from typing import NamedTuple

import numpy as np

from mlagents_wrapper.encoding.action_table import ActionTable, action_table
from mlagents_wrapper.encoding.actions import Decisions, encode_actions, rotation
from mlagents_wrapper.encoding.observations import NO_TOOL, encode_states, initial_state, track_states
from mlagents_wrapper.encoding.ticks import Episode
from mlagents_wrapper.settings import WrapperSettings
from mlagents_wrapper.tasks import Task

_RESTING_DRIFT = 3.5  # degrees; a hand resting on the mouse turns less than this in one decision


class EncodingCounts(NamedTuple):
    decisions: int = 0
    clipped_turns: int = 0
    multi_item_ticks: int = 0
    """Ticks with two or more item actions. The default branches keep them all."""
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

    With `every_offset` the episode is repeated, once for each tick offset of the decisions.
    """
    first = initial_state(episode.inventory[0], episode.compass[0], first_tool, first_pitch)
    states = track_states(first, episode.actions, episode.inventory[1:], episode.compass[1:], task)
    offsets = range(settings.frame_skip if options.every_offset else 1)
    drift = _RESTING_DRIFT * options.skip_pauses
    table = action_table(task.env_id, settings)
    encoded = [encode_actions(episode.actions, task, settings, offset, repaired, drift) for offset in offsets]
    parts = [_columns(decisions, table, episode, states.quiet_ticks, options) for decisions in encoded]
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
    counts = len(encoded[0].starts), int(encoded[0].clipped.sum()), int(multi_item_ticks), int(repaired)
    return rows, EncodingCounts(*counts, *rotation(episode.actions, encoded[0], table))


def _columns(
    decisions: Decisions, table: ActionTable, episode: Episode, quiet_ticks: np.ndarray, options: RowOptions
) -> dict[str, np.ndarray]:
    (starts, actions, _), tick_rewards = decisions, episode.rewards
    rewards = np.add.reduceat(tick_rewards.astype(np.float64), starts)
    done = starts == starts[-1]
    kept = actions.any(axis=1) | (rewards != 0) | done | (not options.drop_idle and not options.skip_pauses)
    quiet_ticks = quiet_ticks[starts]
    if options.skip_pauses:
        # A clone that learns to stand still for an item action stays there when the action fails. So a
        # decision at rest takes the buttons of the next one that moves, in every branch that is free.
        rows = actions + table.offsets
        holds, turns = table.buttons.sum(axis=1) > 0, np.count_nonzero(table.camera, axis=1) > 0
        moves = np.flatnonzero((holds | turns)[rows].any(axis=1) | done)
        following = moves[np.searchsorted(moves, np.arange(len(actions)))]
        only_holds = holds & ~turns & ~table.items.any(axis=1)
        actions = np.where((actions == 0) & only_holds[rows[following]], actions[following], actions)
        # The clone does not pause, so the time since the inventory changed must leave out the pauses too.
        clock = np.append(0, kept.repeat(np.diff(starts, append=len(tick_rewards))).cumsum())
        quiet_ticks = clock[starts] - clock[starts - quiet_ticks]
    actions = actions[kept]
    return {
        "tick": starts[kept].astype(np.int32),
        "prev_action": np.concatenate([np.zeros_like(actions[:1]), actions[:-1]]),
        "actions": actions,
        "rewards": rewards[kept].astype(np.float32),
        "done": done[kept],
        "gained": np.diff(episode.inventory[np.append(starts[kept], -1)].astype(int), axis=0) > 0,
        "quiet_ticks": quiet_ticks[kept],
    }


def split_by_offset(rows: np.ndarray) -> list[np.ndarray]:
    """A stream's rows as one pass through the episode for each offset."""
    return np.split(rows, np.flatnonzero(rows["done"])[:-1] + 1)
