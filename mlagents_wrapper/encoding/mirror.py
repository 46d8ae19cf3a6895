"""Data augmentation: steps as they would be in a mirrored world, where left and right change places."""

from functools import lru_cache

import numpy as np

from mlagents_wrapper.brain import BrainParameters, settings_of
from mlagents_wrapper.encoding.action_table import action_table, table_of
from mlagents_wrapper.encoding.dead_reckoning import RIGHTWARD_FEATURES
from mlagents_wrapper.settings import WrapperSettings
from mlagents_wrapper.support.errors import UserError
from mlagents_wrapper.tasks import BUTTONS, get_task

_SIGNED_COMPASS_FEATURES = [-3, -1]
_MIRRORED_BUTTONS = [BUTTONS.index({"left": "right", "right": "left"}.get(key, key)) for key in BUTTONS]


def mirrored_choices(brain: BrainParameters) -> list[list[int]]:
    """For each branch, the index of each choice's mirror image. Raises UserError if one has none."""
    if table_of(brain) is None:
        raise UserError("mirror works only on MineRL's tasks. Leave it out.")
    return _mirrored_choices(brain.brain_name, settings_of(brain))


@lru_cache(maxsize=64)
def _mirrored_choices(env_id: str, settings: WrapperSettings) -> list[list[int]]:
    table = action_table(env_id, settings)
    plain = np.hstack([table.buttons, table.camera, table.items]).tolist()
    flipped = np.hstack([table.buttons[:, _MIRRORED_BUTTONS], table.camera * (1, -1), table.items]).tolist()
    indices: list[list[int]] = []
    for branch in table.branches:
        offered = plain[branch.rows]
        for choice, image in zip(branch.choices, flipped[branch.rows], strict=True):
            if image not in offered:
                raise UserError(
                    f"mirror needs a symmetric wrapper.action_set, and {branch.name}.{choice} has no mirror "
                    "image in its branch. Add one, with left and right swapped, or set mirror to false."
                )
        indices.append(list(map(offered.index, flipped[branch.rows])))
    return indices


def mirror_steps(steps: dict[str, np.ndarray], rows: np.ndarray, brain: BrainParameters) -> None:
    """Mirror these rows of a MineRL brain's Buffer fields, in place. Any field may be absent."""
    if "visual_obs0" in steps:
        pixels = steps["visual_obs0"].view("V3")  # whole pixels reverse much faster than single bytes
        pixels[rows] = pixels[rows][:, :, ::-1]
    for branch, images in enumerate(mirrored_choices(brain)):
        if images != sorted(images):  # most branches are their own mirror image
            for key in steps.keys() & {"actions", "prev_action"}:
                steps[key][rows, branch] = np.take(images, steps[key][rows, branch])
    if "vector_obs" not in steps:
        return
    if settings_of(brain).dead_reckoning:
        steps["vector_obs"][rows[:, None], RIGHTWARD_FEATURES] *= -1
    if get_task(brain.brain_name).has_compass:
        steps["vector_obs"][rows[:, None], _SIGNED_COMPASS_FEATURES] *= -1
