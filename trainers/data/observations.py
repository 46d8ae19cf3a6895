"""Which Buffer fields a policy reads, and how a BrainInfo fills them."""

from collections.abc import Mapping

import numpy as np

from mlagents_wrapper.brain import BrainInfo, BrainParameters, FieldSpec, action_column, vector_length
from mlagents_wrapper.support.errors import UserError
from trainers.settings import NetworkSettings

RUN_FLAGS = 2
"""Whether a demonstrated step is of an extra run of the same task, and whether of another task."""


def observation_layout(brain: BrainParameters, settings: NetworkSettings) -> dict[str, FieldSpec]:
    _require_something_to_learn(brain, settings)
    layout = {
        f"visual_obs{i}": FieldSpec(tuple(camera), np.uint8)
        for i, camera in enumerate(brain.camera_resolutions)
    }
    layout["vector_obs"] = FieldSpec((vector_length(brain),), np.float32)
    if settings.use_previous_action:
        layout["prev_action"] = action_column(brain)
    if settings.use_recurrent:
        layout["memory"] = FieldSpec((settings.memory_size,), np.float32)
    return layout


def _require_something_to_learn(brain: BrainParameters, settings: NetworkSettings) -> None:
    """TensorFlow can abort the process on a network with an empty input or output."""
    name = brain.brain_name
    cameras = brain.camera_resolutions
    sizes = brain.vector_action_space_size
    smallest_side = 2 if settings.normalize_images else 1
    for camera in cameras:
        if camera.num_channels < 1 or min(camera.height, camera.width) < smallest_side:
            raise UserError(
                f"{name} has a camera of shape {tuple(camera)}, which is too small to learn from."
            )
    if min(sizes, default=0) < 1:
        raise UserError(f"{name} has the action sizes {list(sizes)}, so there is nothing to choose.")
    if vector_length(brain) < 1 and not cameras:
        raise UserError(f"{name} has neither a camera nor a vector, so a policy would see nothing.")


def observe(info: BrainInfo, layout: Mapping[str, FieldSpec]) -> dict[str, np.ndarray]:
    """Everything in `layout` but the memory, and the action mask if there is one."""
    given: dict[str, np.ndarray | None] = {
        f"visual_obs{i}": frames for i, frames in enumerate(info.visual_observations)
    }
    given |= {
        "vector_obs": info.vector_observations,
        "prev_action": info.previous_vector_actions,
        "state": info.states,
    }
    fields = {} if info.action_masks is None else {"action_mask": np.asarray(info.action_masks, bool)}
    for key, column in layout.items():
        if key != "memory":
            values = np.asarray(given.get(key))
            require_fit(key, values.shape[1:], values.dtype, column, "observation")
            fields[key] = values.astype(column.dtype, copy=False)
    return fields


def require_fit(key: str, shape: tuple[int, ...], dtype: np.dtype, column: FieldSpec, source: str) -> None:
    if shape != column.shape or (column.dtype == np.uint8 and dtype != np.uint8):
        raise UserError(
            f"The {source} does not fit the policy: {key} should be {np.dtype(column.dtype)} {column.shape}, "
            f"and is {dtype} {shape}."
        )
