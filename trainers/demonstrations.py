"""Loads the demonstrations that an env id or a path names. Nothing here imports TensorFlow."""

import os
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from mlagents_wrapper.brain import BrainInfo, BrainParameters, join_agents, rows_of, settings_of
from mlagents_wrapper.dataset.cache import map_as_rgb
from mlagents_wrapper.dataset.discovery import ENV_ID, default_data_root, find_streams
from mlagents_wrapper.dataset.loading import Demonstrations, load_streams
from mlagents_wrapper.encoding.rows import split_by_offset
from mlagents_wrapper.formats.demo import writer as demo_writer
from mlagents_wrapper.formats.loading import demo_files, read_demo_files
from mlagents_wrapper.settings import DemoSettings
from mlagents_wrapper.support.base_settings import expanded
from mlagents_wrapper.support.errors import UserError
from mlagents_wrapper.tasks import DEFAULT_ENV, TASKS, get_task, require_same_task
from mlagents_wrapper.wrapper import GivenSettings, MineRLToMLAgentWrapper
from trainers.data.buffer import Buffer
from trainers.data.from_episodes import cached_buffer, episodes_of, trajectory_buffer

GivenDemoSettings = DemoSettings | Mapping[str, Any] | None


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

    Demonstrations in another format are taken whole, and checked against `brain`.
    """
    if demo_files(expanded(file_path)):
        brain, episodes, _ = read_demo_files(expanded(file_path), brain)
        return brain, trajectory_buffer(episodes, brain, sequence_length)
    testing = os.environ.get("EVALUATION_STAGE") == "testing"
    path, brain = _locate(file_path, brain, settings, look_inside=not testing)
    if testing:
        return brain, Buffer()
    return brain, cached_buffer(_load(path, brain, demonstrations), sequence_length)


def load_demonstration(
    file_path: str | Path, *, settings: GivenSettings = None, demonstrations: GivenDemoSettings = None
) -> tuple[BrainParameters, list[BrainInfo], int]:
    """The kept streams as one BrainInfo for each step, and their number. `demo_to_buffer` is far lighter."""
    if demo_files(expanded(file_path)):
        brain, episodes, _ = read_demo_files(expanded(file_path))
        steps = [rows_of(each, slice(row, row + 1)) for each in episodes for row in range(len(each.agents))]
        return brain, steps, len(steps)
    path, brain = _locate(file_path, None, settings, look_inside=True)
    loaded = _load(path, brain, demonstrations)
    infos: list[BrainInfo] = []
    for verdict, stream in zip(loaded.sources, loaded.streams, strict=True):
        frames = map_as_rgb(stream.frames)
        timed_out = not verdict.success and verdict.steps >= get_task(brain.brain_name).max_steps
        for rows in split_by_offset(stream.rows):
            infos += _steps_of(rows, frames, verdict.stream.name, timed_out)
    return brain, infos, len(infos)


def _steps_of(rows: np.ndarray, frames: np.ndarray, agent: str, timed_out: bool) -> Iterator[BrainInfo]:
    """One step for each row, and a last one that repeats the last observation."""
    for step in range(len(rows) + 1):
        is_last = step == len(rows)
        row = step - 1 if is_last else step
        tick = rows["tick"][row]
        if step == 0:
            rewards = np.zeros(1, np.float32)
            previous_actions = rows["prev_action"][:1]
        else:
            rewards = rows["rewards"][step - 1 : step]
            previous_actions = rows["actions"][step - 1 : step]
        yield BrainInfo(
            visual_observations=[frames[tick : tick + 1]],
            vector_observations=rows["vector_obs"][row : row + 1],
            rewards=rewards,
            local_done=np.array([is_last]),
            max_reached=np.array([is_last and timed_out]),
            agents=[agent],
            previous_vector_actions=previous_actions,
        )


def get_demo_files(path: str | Path) -> list[str]:
    """The .demo file, rollout pickle or .npz episode at `path`, or those in that folder."""
    files = [str(file) for file in demo_files(expanded(path)) if file.is_file()]
    if not files:
        raise UserError(f"There is no .demo file or rollout pickle (.pkl) at {path}.")
    return files


def write_demo(path: str | Path, brain_params: BrainParameters, brain_infos: Sequence[BrainInfo]) -> None:
    """A .demo file of these steps, each of one agent. It is `load_demonstration` in reverse."""
    if not brain_infos or any(info.recorded_tick for info in brain_infos):
        raise UserError(
            "write_demo needs decisions, as from a wrapper's `step`, and not single ticks or none."
        )
    demo_writer.write_demo(expanded(path), brain_params, map(join_agents, episodes_of(brain_infos)))


def _locate(
    file_path: str | Path, brain: BrainParameters | None, settings: GivenSettings, look_inside: bool
) -> tuple[Path, BrainParameters]:
    named = ENV_ID.fullmatch(file_path) if isinstance(file_path, str) else None
    path = default_data_root() if named else expanded(file_path)
    if brain is not None:
        if named:
            require_same_task(named[0], brain.brain_name)
        return path, brain
    in_path = ENV_ID.findall("/".join(path.parts[-3:]))
    if named:
        env_id = named[0]
    elif in_path:
        env_id = in_path[-1]
    elif look_inside:
        env_id = _env_of_streams(path)
    else:
        env_id = DEFAULT_ENV
    return path, MineRLToMLAgentWrapper.get_brain_params(env_id, settings)


def _env_of_streams(path: Path) -> str:
    found = Counter(str(stream.env_id) for stream in find_streams(path))
    if not found or DEFAULT_ENV in found:
        return DEFAULT_ENV
    if len(found.keys() & TASKS) > 1:
        raise UserError(f"{path} holds several tasks ({', '.join(found)}). Name one task's folder.")
    return found.most_common(1)[0][0]


def _load(path: Path, brain: BrainParameters, demonstrations: GivenDemoSettings) -> Demonstrations:
    wrapper = settings_of(brain)
    return load_streams(path, get_task(brain.brain_name), wrapper, DemoSettings.parse(demonstrations))
