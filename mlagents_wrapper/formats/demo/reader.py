"""Reads ML-Agents' .demo files, in the layout up to release 0.11 and in the later one."""

import json
import math
from collections.abc import Iterator
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from google.protobuf.message import DecodeError

from mlagents_wrapper.brain import (
    MOST_CHANNELS,
    BrainInfo,
    BrainParameters,
    CameraResolution,
    action_column,
    is_discrete,
    vector_length,
)
from mlagents_wrapper.formats.demo import png
from mlagents_wrapper.formats.demo.messages import (
    BRAIN_POSITION,
    FORMAT_VERSION,
    Brain,
    Header,
    OldRecord,
    Record,
)
from mlagents_wrapper.formats.limits import memory_limit, require_memory
from mlagents_wrapper.formats.trajectory import MOST_CHOICES, Recording, checked_choices, checked_numbers
from mlagents_wrapper.settings import WrapperSettings
from mlagents_wrapper.support.errors import UserError
from mlagents_wrapper.support.text import printable

_LONGEST_VARINT = 5
_MOST_RECORD_BYTES = 128 << 20
_MOST_OBSERVATIONS = 256
_MOST_AXES = 8
_BYTES_BESIDE_ARRAYS = 1000  # the overhead of each record's Python objects


class Step(NamedTuple):
    images: list[np.ndarray]
    vector: np.ndarray
    action: np.ndarray
    outcome: Any
    """The message that holds the reward, the flags, the id and the mask."""


class Contents(NamedTuple):
    brain: BrainParameters
    steps: list[Step]
    old_layout: bool
    """In the old layout a step holds the action that led to it; in the new, the action taken there."""
    simulated: bool
    trailing_bytes: int


def read_demo(path: Path, max_bytes: int | None = None) -> Recording:
    brain, steps, old_layout, simulated, _ = read_contents(path.read_bytes(), max_bytes)
    breaks = [
        number
        for number, (before, step) in enumerate(pairwise(steps), start=1)
        if before.outcome.done or before.outcome.id != step.outcome.id
    ]
    masked = is_discrete(brain) and any(any(step.outcome.forbidden) for step in steps)
    spans = pairwise([0, *breaks, len(steps)])
    return Recording(brain, [_episode(steps[a:b], brain, old_layout, masked) for a, b in spans], simulated)


def read_contents(data: bytes, max_bytes: int | None = None) -> Contents:
    max_bytes = memory_limit() if max_bytes is None else max_bytes
    header = _parse(Header, _next_message(data, 0, "the header")[0], "the header")
    if header.api_version not in (0, 1):
        raise UserError(f"its api_version is {header.api_version}, and only 0 and 1 are known")
    if header.steps < 1:
        raise UserError(f"its header promises {header.steps} records")
    message, position = _next_message(data, BRAIN_POSITION, "the brain")
    stored, steps, old_layout = _parse(Brain, message, "the brain"), [], False
    mask_size = min(abs(sum(stored.spec.sizes or stored.sizes)), MOST_CHOICES)
    # Most files have stale bytes after the last record, so the header's count is what ends them.
    for number in range(1, header.steps + 1):
        place = f"record {number:,} of {header.steps:,}"
        message, position = _next_message(data, position, place)
        if number == 1:
            old_layout = _is_old(message, stored)
        record = _parse(OldRecord if old_layout else Record, message, place)
        try:
            # Every record must be like the first, so that one tells the size of them all.
            size = _decoded_size(record if old_layout else record.agent, stored, old_layout)
            require_memory("the records", header.steps * (size + mask_size), max_bytes)
            steps.append(_old_step(record, stored) if old_layout else _new_step(record))
            if number == 1:
                brain = _brain(stored, steps[0], old_layout)
            _require_shapes(
                steps[-1], brain, not old_layout and (number == header.steps or steps[-1].outcome.done)
            )
        except UserError as error:
            raise UserError(f"in {place}, {error}") from None
    return Contents(brain, steps, old_layout, stored.simulated, len(data) - position)


def _next_message(data: bytes, position: int, place: str) -> tuple[bytes, int]:
    """The message after the varint at `position`, and where it ends."""
    size = 0
    for count, byte in enumerate(data[position : position + _LONGEST_VARINT]):
        size |= (byte & 0x7F) << 7 * count
        if byte < 0x80:
            if (end := position + count + 1 + size) <= len(data):
                if size > _MOST_RECORD_BYTES:
                    raise UserError(f"{place} has {size:,} bytes; the limit is {_MOST_RECORD_BYTES:,}")
                return data[end - size : end], end
            break
    raise UserError(f"it is truncated in {place}")


def _parse(kind: Any, message: bytes, place: str) -> Any:
    try:
        return kind.FromString(message)
    except DecodeError:
        raise UserError(f"{place} is damaged") from None


def _is_old(first_record: bytes, stored: Any) -> bool:
    """Judged by the first record: `api_version` is no guide, and converted files keep old brain fields."""
    with suppress(DecodeError):
        if (old := OldRecord.FromString(first_record)).action or old.observations:
            return True
    if not stored.vector_size and not stored.cameras:
        return False
    try:
        return not Record.FromString(first_record).agent.observations
    except DecodeError:
        return True


def _decoded_size(agent: Any, stored: Any, old_layout: bool) -> int:
    """In bytes, from the shapes that are claimed. A small PNG can hold a huge image."""
    cameras = stored.cameras if old_layout else ()
    if len(cameras) + len(agent.observations) > _MOST_OBSERVATIONS:
        raise UserError(f"there are over {_MOST_OBSERVATIONS} observations")
    size = _BYTES_BESIDE_ARRAYS + sum(abs(c.height * c.width) * (1 if c.grey else 3) for c in cameras)
    for observation in agent.observations:
        if len(observation.shape) > _MOST_AXES:
            raise UserError(f"an observation has over {_MOST_AXES} axes")
        size += abs(math.prod(observation.shape)) * (1 if observation.compression else 4)
    return size


def _old_step(record: Any, stored: Any) -> Step:
    if len(record.images) != len(stored.cameras):
        raise UserError(f"there should be {len(stored.cameras)} images, and there are {len(record.images)}")
    images = [
        png.decode(data, (camera.height, camera.width, 1 if camera.grey else 3))
        for data, camera in zip(record.images, stored.cameras, strict=True)
    ]
    # Release 0.11 keeps its pictures among the observations, as the later layout does.
    return _step(
        [*images, np.array(record.vector, np.float32), *_observations(record)], record.action, record
    )


def _new_step(record: Any) -> Step:
    values = [*record.action.continuous, *record.action.discrete] or record.action.all
    return _step(list(_observations(record.agent)), values, record.agent)


def _step(seen: list[np.ndarray], action: Any, outcome: Any) -> Step:
    vector = np.concatenate([np.zeros(0, np.float32), *(part for part in seen if part.ndim == 1)])
    return Step([part for part in seen if part.ndim > 1], vector, np.array(action, np.float32), outcome)


def _observations(agent: Any) -> Iterator[np.ndarray]:
    """uint8 images, and flat vectors."""
    for observation in agent.observations:
        shape, values = tuple(observation.shape), np.array(observation.floats.data, np.float32)
        channels_first = len(shape) == 3 and shape[0] <= MOST_CHANNELS < shape[2]  # as from release 1.0 on
        if observation.compression:
            yield png.decode(observation.png, (*shape[1:], shape[0]) if channels_first else shape)
        elif min(shape, default=-1) < 0 or math.prod(shape) != len(values):
            raise UserError(f"an observation of shape {shape} has {len(values)} values")
        elif len(shape) == 3 and not len(values):
            raise UserError(f"an image of shape {shape} is empty")
        elif len(shape) == 3:
            pixels = np.rint(checked_numbers("an image", values).clip(0, 1) * 255).astype(np.uint8)
            yield np.moveaxis(pixels.reshape(shape), 0, 2 * channels_first)
        else:
            yield values


def _brain(stored: Any, first: Step, old_layout: bool) -> BrainParameters:
    if len(first.images) < len(stored.cameras):
        raise UserError(f"there are {len(first.images)} images, and the brain declares {len(stored.cameras)}")
    if not first.images and not len(first.vector):
        raise UserError("there is no observation")
    spec, continuous, sizes = stored.spec, stored.continuous, list(stored.sizes)
    if spec.continuous and spec.sizes:
        raise UserError("the actions are partly continuous and partly discrete, which no policy here can be")
    if spec.continuous or spec.sizes:
        continuous, sizes = bool(spec.continuous), list(spec.sizes) or [spec.continuous]
    if not sizes or not 0 < min(sizes) <= sum(sizes) <= MOST_CHOICES or (continuous and len(sizes) > 1):
        raise UserError(f"the brain's action sizes are {sizes}")
    declared = old_layout and stored.vector_size
    count, stacks = sizes[0] if continuous else len(sizes), max(stored.stacks, 1) if declared else 1
    named = len(set(stored.descriptions) - {""}) == len(stored.descriptions) == count
    return BrainParameters(
        brain_name=printable(stored.name),
        vector_observation_space_size=stored.vector_size if declared else len(first.vector),
        num_stacked_vector_observations=stacks,
        camera_resolutions=[CameraResolution(*image.shape) for image in first.images],
        vector_action_space_size=sizes,
        vector_action_descriptions=list(stored.descriptions)
        if named
        else [f"action{i}" for i in range(count)],
        vector_action_space_type="continuous" if continuous else "discrete",
        wrapper_settings=_wrapper_settings(stored),
    )


def _wrapper_settings(stored: Any) -> WrapperSettings | None:
    if stored.format_version > FORMAT_VERSION:
        raise UserError("the brain was written by a later release; upgrade this one")
    try:
        return WrapperSettings.parse(json.loads(stored.wrapper_settings)) if stored.wrapper_settings else None
    except (ValueError, RecursionError):
        raise UserError("the brain's wrapper settings are damaged") from None


def _require_shapes(step: Step, brain: BrainParameters, needs_no_action: bool) -> None:
    action_size = action_column(brain).shape[0]
    for name, expected, found in (
        ("the cameras", list(map(tuple, brain.camera_resolutions)), [image.shape for image in step.images]),
        ("the vector's size", vector_length(brain), len(step.vector)),
        ("the action's size", action_size, action_size if needs_no_action else len(step.action)),
    ):
        if found != expected:
            raise UserError(f"{name} should be {expected}, and is {found}")


def _episode(steps: list[Step], brain: BrainParameters, old_layout: bool, masked: bool) -> BrainInfo:
    images, vectors, taken, outcomes = zip(*steps, strict=True)
    actions = checked_numbers(
        "an action", np.array(taken if old_layout else [np.zeros(*action_column(brain)), *taken[:-1]])
    )
    sizes, rewards = brain.vector_action_space_size, np.array([outcome.reward for outcome in outcomes])
    if len(rewards) > 1:  # a row's reward is that of its second step, so the first's would be lost
        rewards[:2] = 0, sum(rewards[:2].tolist())
    return BrainInfo(
        visual_observations=[np.array(camera) for camera in zip(*images, strict=True)],
        vector_observations=checked_numbers("an observation", np.array(vectors)),
        rewards=checked_numbers("a reward", rewards),
        local_done=np.array([outcome.done for outcome in outcomes]),
        max_reached=np.array([outcome.max_reached for outcome in outcomes]),
        agents=[outcome.id for outcome in outcomes],
        previous_vector_actions=checked_choices(actions, sizes) if is_discrete(brain) else actions,
        action_masks=np.array([_allowed(outcome, sum(sizes)) for outcome in outcomes]) if masked else None,
        episode_start=np.arange(len(steps)) == 0,
    )


def _allowed(outcome: Any, choices: int) -> np.ndarray:
    return ~np.array(outcome.forbidden) if len(outcome.forbidden) == choices else np.ones(choices, bool)
