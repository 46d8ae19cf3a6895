"""Demonstrations as a Buffer. Nothing here imports TensorFlow."""

import os
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from mlagents_wrapper.brain import BrainInfo, BrainParameters
from mlagents_wrapper.dataset.discovery import ENV_ID, default_data_root, find_streams
from mlagents_wrapper.dataset.loading import Demonstrations, load_demonstrations
from mlagents_wrapper.errors import UserError
from mlagents_wrapper.rows import RowOptions, each_cut, encode_episode
from mlagents_wrapper.settings import DemoSettings, WrapperSettings
from mlagents_wrapper.tasks import DEFAULT_ENV, TASKS, get_task, require_same_task
from mlagents_wrapper.ticks import Episode, TickActions
from mlagents_wrapper.wrapper import GivenSettings, MineRLToMLAgentWrapper
from trainers.buffer import Buffer
from trainers.fields import Field, JoinedField, ViewField, sequence_indices

GivenDemoSettings = DemoSettings | Mapping[str, Any] | None
_ROW_FIELDS = ("vector_obs", "prev_action", "actions", "rewards", "done")


def demo_to_buffer(
    file_path: str | Path,
    sequence_length: int,
    brain: BrainParameters | None = None,
    *,
    settings: GivenSettings = None,
    demonstrations: GivenDemoSettings = None,
) -> tuple[BrainParameters, Buffer]:
    """The kept streams of an env id (looked up under MINERL_DATA_ROOT) or of a path.

    They are encoded for `brain` if it is given, else with the wrapper's `settings`. `demonstrations`
    says which are kept. In the evaluator's testing stage there is no data, and the Buffer is empty.
    """
    testing = os.environ.get("EVALUATION_STAGE") == "testing"
    path, brain = _locate(file_path, brain, settings, look_inside=not testing)
    if testing:
        return brain, Buffer()
    return brain, cached_buffer(_load(path, brain, demonstrations), sequence_length)


def load_demonstration(
    file_path: str | Path, *, settings: GivenSettings = None, demonstrations: GivenDemoSettings = None
) -> tuple[BrainParameters, list[BrainInfo], int]:
    """The kept streams as one BrainInfo for each step, and their number. `demo_to_buffer` is far lighter."""
    path, brain = _locate(file_path, None, settings, look_inside=True)
    loaded, infos = _load(path, brain, demonstrations), []
    kept = zip((verdict for verdict in loaded.verdicts if verdict.kept), loaded.streams, strict=True)
    for verdict, frames, rows in ((v, s.frames, cut) for v, s in kept for cut in each_cut(s.rows)):
        timed_out = not verdict.success and verdict.steps >= get_task(brain.brain_name).max_steps
        for step in range(len(rows) + 1):
            seen = slice(at := min(step, len(rows) - 1), at + 1)  # the ending repeats the last observation
            tick = rows["tick"][at]
            info = BrainInfo(
                visual_observations=[frames[tick : tick + 1]],
                vector_observations=rows["vector_obs"][seen],
                rewards=rows["rewards"][step - 1 : step] if step else np.zeros(1, np.float32),
                local_done=np.array([step == len(rows)]),
                max_reached=np.array([step == len(rows) and timed_out]),
                agents=[verdict.stream.name],
                previous_vector_actions=rows["actions"][step - 1 : step]
                if step
                else rows["prev_action"][seen],
            )
            infos.append(info)
    return brain, infos, len(infos)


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
    episodes = [
        _rows_of_ticks(steps, brain_params, drop_idle) if steps[0]._tick else _rows_of_pairs(steps)
        for steps in _episodes(brain_infos)
        if len(steps) > 1
    ]
    fields = {key: JoinedField([rows[key] for rows in episodes]) for key in (episodes[0] if episodes else ())}
    return _as_buffer(fields, [[len(rows["done"])] for rows in episodes], sequence_length)


def cached_buffer(loaded: Demonstrations, sequence_length: int) -> Buffer:
    frames, rows, _ = zip(*loaded.streams, strict=True)
    fields = {key: JoinedField([part[key] for part in rows]) for key in _ROW_FIELDS}
    fields["visual_obs0"] = JoinedField(frames, [part["tick"] for part in rows])
    return _as_buffer(fields, [list(map(len, each_cut(part))) for part in rows], sequence_length)


def _as_buffer(fields: Mapping[str, Field], episodes: list[list[int]], sequence_length: int) -> Buffer:
    """Adds `episode`, each row's episode number, and `masks`, which is 0 on padding.

    `episodes` has the lengths of each one's cuts, which no sequence joins.
    """
    if not isinstance(sequence_length, int | np.integer) or sequence_length < 1:
        raise UserError(f"sequence_length must be a whole number of at least 1, got {sequence_length!r}.")
    buffer = Buffer()
    if not episodes:
        return buffer
    lengths = [length for cuts in episodes for length in cuts]
    fields = {
        **fields,
        "episode": JoinedField([np.broadcast_to(np.int32(i), sum(cuts)) for i, cuts in enumerate(episodes)]),
        "masks": JoinedField([np.broadcast_to(np.float32(1), sum(lengths))]),
    }
    if sequence_length > 1:
        ends = np.cumsum(lengths)
        index = np.concatenate(
            [sequence_indices(end - n, end, sequence_length) for n, end in zip(lengths, ends, strict=True)]
        )
        fields = {key: ViewField(field, index) for key, field in fields.items()}
    buffer.update_buffer.update(fields)
    return buffer


def _locate(
    file_path: str | Path, brain: BrainParameters | None, settings: GivenSettings, look_inside: bool
) -> tuple[Path, BrainParameters]:
    named = ENV_ID.fullmatch(file_path) if isinstance(file_path, str) else None
    path = default_data_root() if named else Path(file_path)
    if brain is not None:
        if named:
            require_same_task(named[0], brain.brain_name)
        return path, brain
    in_path = ENV_ID.findall("/".join(path.parts[-3:]))
    if named or in_path:
        env_id = named[0] if named else in_path[-1]
    else:
        found = Counter(str(stream.env_id) for stream in find_streams(path)) if look_inside else Counter()
        env_id = DEFAULT_ENV if DEFAULT_ENV in found or not found else found.most_common(1)[0][0]
        if env_id != DEFAULT_ENV and len(found.keys() & TASKS) > 1:
            raise UserError(f"{path} holds several tasks ({', '.join(found)}). Name one task's folder.")
    return path, MineRLToMLAgentWrapper.get_brain_params(env_id, settings)


def _load(path: Path, brain: BrainParameters, demonstrations: GivenDemoSettings) -> Demonstrations:
    wrapper = brain.wrapper_settings or WrapperSettings()
    return load_demonstrations(path, get_task(brain.brain_name), wrapper, DemoSettings.parse(demonstrations))


def _episodes(infos: Sequence[BrainInfo]) -> Iterator[list[BrainInfo]]:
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


def _rows_of_pairs(steps: Sequence[BrainInfo]) -> dict[str, np.ndarray]:
    def column(name: str) -> np.ndarray:
        return np.concatenate([getattr(step, name) for step in steps])

    actions = column("previous_vector_actions")
    cameras = zip(*(step.visual_observations for step in steps[:-1]), strict=True)
    rows = {f"visual_obs{camera}": np.concatenate(frames) for camera, frames in enumerate(cameras)}
    if steps[0].action_masks is not None:
        rows["action_mask"] = column("action_masks")[:-1]
    return rows | {
        "vector_obs": column("vector_observations")[:-1],
        "prev_action": actions[:-1],
        "actions": actions[1:],
        "rewards": column("rewards")[1:],
        "done": column("local_done")[1:],
    }


def _rows_of_ticks(
    steps: Sequence[BrainInfo], brain: BrainParameters, drop_idle: bool
) -> dict[str, np.ndarray]:
    episode = Episode(
        TickActions(*map(np.concatenate, zip(*(step._tick.action for step in steps[1:]), strict=True))),
        np.concatenate([step.rewards for step in steps[1:]]),
        np.concatenate([step._tick.situation.inventory for step in steps]),
        np.concatenate([step._tick.situation.compass for step in steps]),
    )
    settings = brain.wrapper_settings or WrapperSettings()
    rows, _ = encode_episode(episode, get_task(brain.brain_name), settings, RowOptions(drop_idle))
    rows["done"] &= bool(steps[-1].local_done[0])
    frames = np.concatenate([steps[tick].visual_observations[0] for tick in rows["tick"]])
    return {"visual_obs0": frames, **{key: rows[key] for key in _ROW_FIELDS}}
