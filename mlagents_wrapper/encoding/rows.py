"""A whole recorded episode as training rows, through the encoder and the codec."""

from typing import NamedTuple

import numpy as np

from mlagents_wrapper.encoding.action_table import ActionTable, action_table
from mlagents_wrapper.encoding.actions import Decisions, encode_actions, rotation
from mlagents_wrapper.encoding.observations import (
    NO_TOOL,
    AgentState,
    encode_states,
    initial_state,
    track_states,
)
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
    whole_turns: bool = False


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
    states = track_states(first, episode, task)
    table = action_table(task.env_id, settings)
    offsets = range(settings.frame_skip if options.every_offset else 1)
    drift = _RESTING_DRIFT if options.skip_pauses else 0.0
    encoded = [
        encode_actions(episode.actions, task, settings, offset, repaired, drift, options.whole_turns)
        for offset in offsets
    ]
    parts = []
    for decisions in encoded:
        columns, seen = _decision_columns(decisions, table, episode, states, options)
        columns["vector_obs"] = encode_states(seen, task, settings)
        parts.append(columns)
    replayable = encoded[0]
    if options.whole_turns:  # those overlap, which would hide the turning that the bins lose
        replayable = encode_actions(episode.actions, task, settings, 0, repaired, drift)
    degrees, lost_degrees = rotation(episode.actions, replayable, table)
    counts = EncodingCounts(
        decisions=len(encoded[0].starts),
        clipped_turns=int(encoded[0].clipped.sum()),
        multi_item_ticks=int((np.count_nonzero(episode.actions.items, axis=1) > 1).sum()),
        repaired_streams=int(repaired),
        degrees=degrees,
        lost_degrees=lost_degrees,
    )
    return _as_records(parts), counts


def _decision_columns(
    decisions: Decisions, table: ActionTable, episode: Episode, states: list[AgentState], options: RowOptions
) -> tuple[dict[str, np.ndarray], list[AgentState]]:
    """The columns of the decisions that are kept, and the state before each of them."""
    starts, actions, _ = decisions
    rewards = np.add.reduceat(episode.rewards.astype(np.float64), starts)
    done = starts == starts[-1]
    kept = np.ones(len(starts), bool)
    if options.drop_idle or options.skip_pauses:
        kept = actions.any(axis=1) | (rewards != 0) | done
    ticks = starts[kept]
    seen = [states[tick] for tick in ticks.tolist()]
    if options.skip_pauses:
        actions = _hold_buttons_through_rests(actions, done, table)
        is_tick_kept = kept.repeat(np.diff(starts, append=len(episode.rewards)))
        seen = _without_paused_time(seen, ticks, is_tick_kept)
    actions = actions[kept]
    columns = {
        "tick": ticks.astype(np.int32),
        "prev_action": np.concatenate([np.zeros_like(actions[:1]), actions[:-1]]),
        "actions": actions,
        "rewards": rewards[kept].astype(np.float32),
        "done": done[kept],
        "gained": np.diff(episode.inventory[np.append(ticks, -1)].astype(int), axis=0) > 0,
    }
    return columns, seen


def _hold_buttons_through_rests(actions: np.ndarray, done: np.ndarray, table: ActionTable) -> np.ndarray:
    """A decision at rest takes the buttons of the next one that moves, in every branch that is free.

    Otherwise a clone learns to stand still for an item action, and stays there when the action fails.
    """
    rows = actions + table.offsets
    holds = np.any(table.buttons, axis=1)
    turns = np.any(table.camera, axis=1)
    moves = np.flatnonzero((holds | turns)[rows].any(axis=1) | done)
    following = moves[np.searchsorted(moves, np.arange(len(actions)))]
    only_holds = holds & ~turns & ~np.any(table.items, axis=1)
    return np.where((actions == 0) & only_holds[rows[following]], actions[following], actions)


def _without_paused_time(
    states: list[AgentState], ticks: np.ndarray, is_tick_kept: np.ndarray
) -> list[AgentState]:
    """The clone does not pause, so the times that it is shown must leave out the pauses too."""
    clock = np.append(0, is_tick_kept.cumsum()).tolist()
    return [
        state._replace(
            quiet_ticks=clock[tick] - clock[tick - state.quiet_ticks],
            reckoning=state.reckoning._replace(ticks=clock[tick]),
        )
        for state, tick in zip(states, ticks.tolist(), strict=True)
    ]


def _as_records(parts: list[dict[str, np.ndarray]]) -> np.ndarray:
    """One structured array with the rows of every part."""
    layout = [(name, column.dtype, column.shape[1:]) for name, column in parts[0].items()]
    rows = np.zeros(sum(len(part["tick"]) for part in parts), np.dtype(layout, align=True))
    for name in parts[0]:
        np.concatenate([part[name] for part in parts], out=rows[name])
    return rows


def split_by_offset(rows: np.ndarray) -> list[np.ndarray]:
    """A stream's rows as one pass through the episode for each offset."""
    return np.split(rows, np.flatnonzero(rows["done"])[:-1] + 1)
