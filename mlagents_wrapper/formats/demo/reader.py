"""Reads ML-Agents' .demo files, in the layout up to release 0.11 and in the later one."""

import json
from collections.abc import Sequence
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from google.protobuf.message import DecodeError

from mlagents_wrapper.brain import (
    BrainInfo,
    BrainParameters,
    CameraResolution,
    action_column,
    action_fields,
    branch_sizes,
    vector_length,
)
from mlagents_wrapper.formats.demo.action_order import guess_late, marked_late
from mlagents_wrapper.formats.demo.messages import (
    BRAIN_POSITION,
    FORMAT_VERSION,
    Brain,
    Header,
    OldRecord,
    Record,
)
from mlagents_wrapper.formats.demo.steps import Step, decoded_size, has_idle_branches, new_step, old_step
from mlagents_wrapper.formats.limits import memory_limit, require_memory
from mlagents_wrapper.formats.trajectory import (
    MOST_CHOICES,
    EmptyRecording,
    Recording,
    checked_actions,
    checked_numbers,
)
from mlagents_wrapper.settings import WrapperSettings
from mlagents_wrapper.support.errors import UserError
from mlagents_wrapper.support.text import printable

_LONGEST_VARINT = 5
_MOST_RECORD_BYTES = 128 << 20


class Contents(NamedTuple):
    brain: BrainParameters
    steps: list[Step]
    late: bool | None
    """Whether a step holds the action that led to it, and not the one taken there. None if unknown."""
    simulated: bool
    trailing_bytes: int


def read_demo(path: Path, max_bytes: int | None = None, policy: BrainParameters | None = None) -> Recording:
    cameras = policy.camera_resolutions if policy else ()
    brain, steps, late, simulated, _ = read_contents(path.read_bytes(), max_bytes, cameras)
    breaks = [
        number
        for number, (before, step) in enumerate(pairwise(steps), start=1)
        if before.outcome.done or before.outcome.id != step.outcome.id
    ]
    masked = bool(branch_sizes(brain)) and any(any(step.outcome.forbidden) for step in steps)
    episodes = [steps[start:stop] for start, stop in pairwise([0, *breaks, len(steps)])]
    if late is None:
        late = guess_late(path, episodes)
    return Recording(brain, [_episode(episode, brain, late, masked) for episode in episodes], simulated)


def read_contents(
    data: bytes, max_bytes: int | None = None, cameras: Sequence[CameraResolution] = ()
) -> Contents:
    """`cameras` are those of the policy, if there is one."""
    if not data:
        raise EmptyRecording("it holds no step")
    max_bytes = memory_limit() if max_bytes is None else max_bytes
    header_bytes, _ = _next_message(data, 0, "the header")
    header = _parse(Header, header_bytes, "the header")
    if header.api_version not in (0, 1):
        raise UserError(f"its api_version is {header.api_version}, and only 0 and 1 are known")
    if header.steps == 0 and _holds_no_record(data, header_bytes):
        raise EmptyRecording("it holds no step")
    if header.steps == 0:
        raise UserError("its header counts no records, as when Unity stops without closing the file")
    if header.steps < 0:
        raise UserError(f"its header promises {header.steps} records")
    message, position = _next_message(data, BRAIN_POSITION, "the brain")
    stored = _parse(Brain, message, "the brain")
    steps = []
    mask_size = min(abs(sum(stored.spec.sizes or stored.sizes)), MOST_CHOICES)
    # Other bytes may follow the last record, so the header's count is what ends them.
    for number in range(1, header.steps + 1):
        place = f"record {number:,} of {header.steps:,}"
        message, position = _next_message(data, position, place)
        if number == 1:
            old_layout = _is_old(message, stored)
        record = _parse(OldRecord if old_layout else Record, message, place)
        try:
            # Every record must be like the first, so that one tells the size of them all.
            size = decoded_size(record if old_layout else record.agent, stored, old_layout)
            require_memory("the records", header.steps * (size + mask_size), max_bytes)
            steps.append(
                old_step(record, stored, cameras) if old_layout else new_step(record, stored, cameras)
            )
            if number == 1:
                brain = _brain(stored, steps[0], old_layout)
            is_last = number == header.steps or steps[-1].outcome.done
            may_lack_action = is_last and not old_layout
            _require_shapes(steps[-1], brain, may_lack_action)
        except UserError as error:
            raise UserError(f"in {place}, {error}") from None
    late = marked_late(stored, steps, old_layout, repeats_header=data.startswith(header_bytes, position))
    return Contents(brain, steps, late, stored.simulated, len(data) - position)


def _holds_no_record(data: bytes, header_bytes: bytes) -> bool:
    if len(data) <= BRAIN_POSITION:
        return True
    _, position = _next_message(data, BRAIN_POSITION, "the brain")
    return data[position:] in (b"", header_bytes)


def _next_message(data: bytes, position: int, place: str) -> tuple[bytes, int]:
    """The message after the varint at `position`, and where it ends."""
    size = 0
    for count, byte in enumerate(data[position : position + _LONGEST_VARINT]):
        size |= (byte & 0x7F) << (7 * count)
        if byte < 0x80:  # the last byte of the varint
            start = position + count + 1
            if start + size > len(data):
                break
            if size > _MOST_RECORD_BYTES:
                raise UserError(f"{place} has {size:,} bytes; the limit is {_MOST_RECORD_BYTES:,}")
            return data[start : start + size], start + size
    raise UserError(f"it is truncated in {place}")


def _parse(kind: Any, message: bytes, place: str) -> Any:
    try:
        return kind.FromString(message)
    except DecodeError:
        raise UserError(f"{place} is damaged") from None


def _is_old(first_record: bytes, stored: Any) -> bool:
    """Judged by the first record: `api_version` is no guide, and converted files keep old brain fields."""
    with suppress(DecodeError):
        old = OldRecord.FromString(first_record)
        if old.action or old.observations:
            return True
    if not stored.vector_size and not stored.cameras:
        return False
    try:
        return not Record.FromString(first_record).agent.observations
    except DecodeError:
        return True


def _brain(stored: Any, first: Step, old_layout: bool) -> BrainParameters:
    if len(first.images) < len(stored.cameras):
        raise UserError(f"there are {len(first.images)} images, and the brain declares {len(stored.cameras)}")
    if not first.images and not len(first.vector):
        raise UserError("there is no observation")
    values, branches = _values_and_branches(stored)
    actions = action_fields(values, branches)
    names = list(stored.descriptions)
    if len(names) == len(set(names) - {""}) == values + len(branches):
        actions["vector_action_descriptions"] = names
    vector_size = len(first.vector)
    stacks = 1
    if old_layout and stored.vector_size:
        vector_size = stored.vector_size
        stacks = max(stored.stacks, 1)
    return BrainParameters(
        brain_name=printable(stored.name),
        vector_observation_space_size=vector_size,
        num_stacked_vector_observations=stacks,
        camera_resolutions=[CameraResolution(*image.shape) for image in first.images],
        **actions,
        wrapper_settings=_wrapper_settings(stored),
    )


def _values_and_branches(stored: Any) -> tuple[int, list[int]]:
    """The number of continuous values, and the branches' sizes. Later releases state them in `spec`."""
    spec = stored.spec
    if has_idle_branches(stored):
        values, branches = [spec.continuous], []
    elif spec.continuous:
        values, branches = [spec.continuous], list(spec.sizes)
    elif spec.sizes:
        values, branches = [], list(spec.sizes)
    elif stored.continuous:
        values, branches = list(stored.sizes), []
    else:
        values, branches = [], list(stored.sizes)
    sizes = values + branches
    if not sizes or min(sizes) < 1 or sum(sizes) > MOST_CHOICES or len(values) > 1:
        raise UserError(f"the brain's action sizes are {sizes}")
    return sum(values), branches


def _wrapper_settings(stored: Any) -> WrapperSettings | None:
    if stored.format_version > FORMAT_VERSION:
        raise UserError("the brain was written by a later release; upgrade this one")
    try:
        return WrapperSettings.parse(json.loads(stored.wrapper_settings)) if stored.wrapper_settings else None
    except (ValueError, RecursionError):
        raise UserError("the brain's wrapper settings are damaged") from None


def _require_shapes(step: Step, brain: BrainParameters, may_lack_action: bool) -> None:
    action_size = action_column(brain).shape[0]
    if may_lack_action and len(step.action) == 0:
        action_size = 0
    for name, expected, found in (
        ("the cameras", list(map(tuple, brain.camera_resolutions)), [image.shape for image in step.images]),
        ("the vector's size", vector_length(brain), len(step.vector)),
        ("the action's size", action_size, len(step.action)),
    ):
        if found != expected:
            raise UserError(f"{name} should be {expected}, and is {found}")


def _episode(steps: list[Step], brain: BrainParameters, late: bool, masked: bool) -> BrainInfo:
    images, vectors, taken, outcomes = zip(*steps, strict=True)
    previous = taken if late else (np.zeros(*action_column(brain)), *taken[:-1])
    sizes = branch_sizes(brain)
    rewards = np.array([outcome.reward for outcome in outcomes])
    if len(rewards) > 1:  # a row's reward is that of its second step, so the first's would be lost
        rewards[1] = float(rewards[0]) + float(rewards[1])
        rewards[0] = 0
    return BrainInfo(
        visual_observations=[np.array(camera) for camera in zip(*images, strict=True)],
        vector_observations=checked_numbers("an observation", np.array(vectors)),
        rewards=checked_numbers("a reward", rewards),
        local_done=np.array([outcome.done for outcome in outcomes]),
        max_reached=np.array([outcome.max_reached for outcome in outcomes]),
        agents=[outcome.id for outcome in outcomes],
        previous_vector_actions=checked_actions("an action", np.array(previous), brain),
        action_masks=np.array([_allowed(outcome, sum(sizes)) for outcome in outcomes]) if masked else None,
        episode_start=np.arange(len(steps)) == 0,
    )


def _allowed(outcome: Any, choices: int) -> np.ndarray:
    return ~np.array(outcome.forbidden) if len(outcome.forbidden) == choices else np.ones(choices, bool)
