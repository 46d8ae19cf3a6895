"""Episodes, in each form that they come in, as a Buffer."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from mlagents_wrapper.brain import BrainInfo, BrainParameters, join_agents, settings_of
from mlagents_wrapper.dataset.loading import Demonstrations
from mlagents_wrapper.encoding.actions import warn_of_missing_actions
from mlagents_wrapper.encoding.rows import RowOptions, encode_episode, split_by_offset
from mlagents_wrapper.encoding.ticks import Episode, TickActions
from mlagents_wrapper.support.errors import UserError
from mlagents_wrapper.tasks import get_task
from trainers.data.buffer import Buffer, Source
from trainers.data.cached_fields import FramesField, RowsField
from trainers.data.fields import ArrayField, Field, JoinedField, StackedField, ViewField, sequence_indices

_ROW_FIELDS = ("vector_obs", "prev_action", "actions", "rewards", "done")


def make_demo_buffer(
    brain_infos: Sequence[BrainInfo],
    brain_params: BrainParameters,
    sequence_length: int,
    *,
    drop_idle: bool = False,
) -> Buffer:
    """One row from each consecutive pair of an episode's steps.

    Steps from `create_brain_info` are single ticks. Their episodes are encoded whole, with the brain's
    settings, which gives the rows that `demo_to_buffer` would.
    """
    episodes = []
    for steps in episodes_of(brain_infos):
        if len(steps) < 2:
            continue
        if steps[0].recorded_tick:
            episodes.append(_rows_of_ticks(steps, brain_params, drop_idle))
        else:
            episodes.append(_rows_of_pairs(join_agents(steps)))
    return episode_buffer(episodes, sequence_length)


def trajectory_buffer(episodes: Sequence[BrainInfo], brain: BrainParameters, sequence_length: int) -> Buffer:
    """Where the brain stacks frames, only each step's newest is kept, and a stack is made as it is drawn."""
    stack = settings_of(brain).frame_stack
    episodes_rows = [_rows_of_pairs(each) for each in episodes if len(each.agents) > 1]
    for rows in episodes_rows:
        for number, camera in enumerate(brain.camera_resolutions):
            key = f"visual_obs{number}"
            channels = camera.num_channels // stack
            rows[key] = rows[key][..., -channels:]
    return episode_buffer(episodes_rows, sequence_length, stack)


def episode_buffer(
    episodes: Sequence[Mapping[str, Any]], sequence_length: int, frame_stack: int = 1
) -> Buffer:
    """From each episode's fields, which are not copied."""
    fields: dict[str, Field] = {}
    for key in episodes[0] if episodes else ():
        if frame_stack > 1 and key.startswith("visual_obs"):
            fields[key] = StackedField([rows[key] for rows in episodes], frame_stack)
        elif all(key in rows for rows in episodes):
            fields[key] = JoinedField([rows[key] for rows in episodes])
    masks = [rows["action_mask"] for rows in episodes if "action_mask" in rows]
    if masks:  # an episode that has none allows everything
        filled = []
        for rows in episodes:
            everything = np.broadcast_to(True, (len(rows["done"]), masks[0].shape[1]))
            filled.append(rows.get("action_mask", everything))
        fields["action_mask"] = JoinedField(filled)
    return _as_buffer(fields, [[np.arange(len(rows["done"]))] for rows in episodes], sequence_length)


def cached_buffer(loaded: Demonstrations, sequence_length: int) -> Buffer:
    streams = loaded.streams
    fields: dict[str, Field] = {key: RowsField(streams, key) for key in (*_ROW_FIELDS, "gained")}
    fields["visual_obs0"] = FramesField(streams)
    passes = [[rows["tick"] for rows in split_by_offset(stream.rows)] for stream in streams]
    buffer = _as_buffer(fields, passes, sequence_length)
    buffer.update_buffer.gained = buffer.update_buffer.pop("gained")
    buffer.update_buffer.sources = [
        Source(each.stream.name, str(each.stream.env_id), each.steps, each in loaded.extra)
        for each in loaded.sources
    ]
    return buffer


def _as_buffer(fields: Mapping[str, Field], passes: list[list[np.ndarray]], sequence_length: int) -> Buffer:
    """Adds `episode`, each row's episode number, and `masks`, which is 0 on padding.

    An episode has one pass for each offset of its decisions, which no sequence joins. `passes` has each
    episode's, as the ticks of their rows.
    """
    if not isinstance(sequence_length, int | np.integer) or sequence_length < 1:
        raise UserError(f"sequence_length must be a whole number of at least 1, got {sequence_length!r}.")
    buffer = Buffer()
    if not passes:
        return buffer
    lengths = []
    places = []
    episode_numbers = []
    for number, episode in enumerate(passes):
        for offset, ticks in enumerate(episode):
            lengths.append(len(ticks))
            places.append(np.stack([ticks, np.full(len(ticks), offset)], axis=1, dtype=np.int32))
        episode_numbers.append(np.broadcast_to(np.int32(number), sum(map(len, episode))))
    ticks_and_offsets: Field = ArrayField(np.concatenate(places))
    fields = {
        **fields,
        "episode": JoinedField(episode_numbers),
        "masks": JoinedField([np.broadcast_to(np.float32(1), sum(lengths))]),
    }
    if sequence_length > 1:
        ends = np.cumsum(lengths)
        index = np.concatenate(
            [sequence_indices(end - n, end, sequence_length) for n, end in zip(lengths, ends, strict=True)]
        )
        fields = {key: ViewField(field, index) for key, field in fields.items()}
        ticks_and_offsets = ViewField(ticks_and_offsets, index)
    buffer.update_buffer.update(fields)
    buffer.update_buffer.ticks_and_offsets = ticks_and_offsets
    return buffer


def episodes_of(infos: Sequence[BrainInfo]) -> Iterator[list[BrainInfo]]:
    running: dict[Any, list[BrainInfo]] = {}
    for info in infos:
        if len(info.agents) != 1:
            raise UserError(f"Each step of a demonstration must hold one agent, not {len(info.agents)}.")
        agent = info.agents[0]
        if info.episode_start is not None and info.episode_start[0] and agent in running:
            yield running.pop(agent)
        running.setdefault(agent, []).append(info)
        if info.local_done[0]:
            yield running.pop(agent)
    yield from running.values()


def _rows_of_pairs(episode: BrainInfo) -> dict[str, np.ndarray]:
    rows = {f"visual_obs{camera}": frames[:-1] for camera, frames in enumerate(episode.visual_observations)}
    if episode.action_masks is not None:
        rows["action_mask"] = episode.action_masks[:-1]
    return rows | {
        "vector_obs": episode.vector_observations[:-1],
        "prev_action": episode.previous_vector_actions[:-1],
        "actions": episode.previous_vector_actions[1:],
        "rewards": episode.rewards[1:],
        "done": episode.local_done[1:],
    }


def _rows_of_ticks(
    steps: Sequence[BrainInfo], brain: BrainParameters, drop_idle: bool
) -> dict[str, np.ndarray]:
    actions = [step.recorded_tick.action for step in steps[1:]]
    columns = zip(*actions, strict=True)
    episode = Episode(
        TickActions(*map(np.concatenate, columns)),
        np.concatenate([step.rewards for step in steps[1:]]),
        np.array([step.recorded_tick.state.inventory for step in steps], int),
        np.array([step.recorded_tick.state.compass for step in steps]),
    )
    settings = settings_of(brain)
    warn_of_missing_actions([episode.actions], get_task(brain.brain_name), settings)
    rows, _ = encode_episode(episode, get_task(brain.brain_name), settings, RowOptions(drop_idle))
    rows["done"] &= bool(steps[-1].local_done[0])
    frames = np.concatenate([steps[tick].visual_observations[0] for tick in rows["tick"]])
    return {"visual_obs0": frames, **{key: rows[key] for key in _ROW_FIELDS}}
