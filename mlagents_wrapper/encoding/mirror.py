"""Steps as they would be in a mirrored world, where left and right change places."""

import numpy as np

from mlagents_wrapper.brain import BrainParameters
from mlagents_wrapper.tasks import get_task

_SIDEWAYS_BRANCHES = ("strafe", "yaw")
_SIGNED_COMPASS_FEATURES = [-3, -1]


def mirror_steps(steps: dict[str, np.ndarray], rows: np.ndarray, brain: BrainParameters) -> None:
    """Mirror these rows of a MineRL brain's Buffer fields, in place."""
    pixels = steps["visual_obs0"].view("V3")  # far quicker to reverse than single bytes
    pixels[rows] = pixels[rows][:, :, ::-1]
    for key in steps.keys() & {"actions", "prev_action"}:
        for branch in map(brain.vector_action_descriptions.index, _SIDEWAYS_BRANCHES):
            choices = steps[key][rows, branch]  # after `none` they come in pairs, left then right
            steps[key][rows, branch] = np.where(choices, ((choices - 1) ^ 1) + 1, 0)
    if get_task(brain.brain_name).has_compass:
        steps["vector_obs"][rows[:, None], _SIGNED_COMPASS_FEATURES] *= -1
