"""Teaches a clone to look at the things that its demonstrators went for.

A player sees ore for a step or two before turning to it, which is too rare for cloning to learn from. But
the player then stares at it for many steps. So the middle of such a frame is pasted somewhere into an
earlier frame of the run, whose turn is relabelled to aim at the patch. As many decoys are cut from frames
that led to nothing rare, and change no label, so that a seam alone means nothing.
"""

import logging
from typing import NamedTuple

import numba
import numpy as np

from mlagents_wrapper.brain import BrainParameters, settings_of
from mlagents_wrapper.crafting import RECIPES
from mlagents_wrapper.encoding.action_table import ActionTable, table_of
from mlagents_wrapper.encoding.observations import pitch_of
from mlagents_wrapper.formats.loading import demo_files
from mlagents_wrapper.support.base_settings import expanded
from mlagents_wrapper.support.errors import UserError
from mlagents_wrapper.tasks import BUTTONS, CAMERA_AXES, FIELD_OF_VIEW, ITEMS, TASKS, Task, get_task
from trainers.data.step_weights import steps_until
from trainers.settings import TrainerSettings

log = logging.getLogger("minerl_agent")
_RARE = 3  # times rarer than the commonest pick-up; people mine 6 to 10 cobblestone for each iron ore
# These three count the ticks before a pick-up.
_AIMING = (12, 36)  # its block is being broken
_HOSTING = (48, 850)  # a frame may get the patch
_UNRELATED = 160  # a frame that is earlier than this may give a decoy
_STEADY_DEGREES = 2
_RADIUS = 6
_GREATEST_STRETCH = 2.5  # stretching a patch mimics a near or a slanting face
_HALF_VIEW = np.tan(np.radians(FIELD_OF_VIEW / 2))


class Plan(NamedTuple):
    """A row for each patch. The first half are targets, and the rest decoys."""

    hosts: np.ndarray
    donors: np.ndarray
    places: np.ndarray
    """Down and right, from -1 to 1."""
    shapes: np.ndarray
    """Matrices from a host's pixels to its donor's."""


class Donors(NamedTuple):
    entries: np.ndarray
    """Those trained on. The other arrays are by position in this one."""
    run_starts: np.ndarray
    target_shares: np.ndarray
    """Cumulative."""
    decoys: np.ndarray
    frame_skip: int


def require_transplantable(settings: TrainerSettings, brain: BrainParameters) -> None:
    """Refuses a `transplant_share` that could not apply. `settings` are those of a stage that clones."""
    if not settings.imitation.transplant_share:
        return
    if brain.brain_name not in TASKS or TASKS[brain.brain_name].items != ITEMS:
        raise cannot_transplant(f"one of MineRL's Obtain tasks, and this is {brain.brain_name}")
    _table_with_turns(brain)
    if settings.trained_sequence_length > 1:
        raise cannot_transplant("single steps, and use_recurrent trains on sequences")
    pretraining = settings.ppo.pretraining
    for path in (settings.imitation.demo_path, pretraining.demo_path if pretraining else None):
        if path and demo_files(expanded(path)):
            raise cannot_transplant(f"MineRL's streams, and {path} is in another format")


def _table_with_turns(brain: BrainParameters) -> ActionTable:
    table = table_of(brain)
    if table is None or not {each.name for each in table.branches if each.is_default} >= set(CAMERA_AXES):
        raise cannot_transplant("the default pitch and yaw branches, which the action_set lacks")
    return table


def cannot_transplant(needs: str) -> UserError:
    return UserError(f"transplant_share needs {needs}. Set transplant_share to 0.")


def find_donors(
    brain: BrainParameters,
    entries: np.ndarray,
    actions: np.ndarray,
    gained: np.ndarray,
    rewards: np.ndarray,
    begins: np.ndarray,
) -> Donors | None:
    """The arrays have a row for each of `entries`. None if nothing rare was mined in them."""
    table = _table_with_turns(brain)
    task = get_task(brain.brain_name)
    skip = settings_of(brain).frame_skip
    rows = actions + table.offsets
    attacks = table.buttons[:, BUTTONS.index("attack")][rows].any(axis=1)
    walks = table.buttons[:, BUTTONS.index("forward")][rows].any(axis=1)
    degrees = np.abs(table.camera).max(axis=1)[rows].max(axis=1)
    stares = attacks & ~walks & (degrees <= _STEADY_DEGREES)
    crafts = table.items.max(axis=1)[rows].max(axis=1) > 0
    # The diamond ends the episode, and never shows in the inventory.
    gained = np.column_stack([gained, rewards >= task.goal_reward])
    picked_up = gained & ~(crafts | np.roll(crafts, 1))[:, None]
    counts = picked_up.sum(axis=0)
    weights = np.zeros(len(entries))
    unrelated = stares.copy()
    chosen = []
    for column, item in enumerate([*task.items, task.goal]):
        if not (_is_of_use(item, task) and 0 < counts[column] * _RARE <= counts.max()):
            continue
        ticks = steps_until(picked_up[:, column], begins) * skip
        aims = stares & (ticks >= _AIMING[0]) & (ticks <= _AIMING[1])
        weights = np.maximum(weights, np.where(aims, 1 / np.sqrt(counts[column]), 0))
        unrelated &= ticks > _UNRELATED
        if aims.any():
            chosen.append(f"{item} ({aims.sum():,} frames)")
    if not chosen or not unrelated.any():
        log.warning("There are no transplants: the demonstrations show too little mining to cut them from.")
        return None
    log.info("Transplanting %s.", ", ".join(chosen))
    run_starts = np.maximum.accumulate(np.where(begins, np.arange(len(entries)), 0))
    return Donors(entries, run_starts, np.cumsum(weights / weights.sum()), np.flatnonzero(unrelated), skip)


def _is_of_use(item: str, task: Task) -> bool:
    """The task pays for it, or a recipe takes it. Players dig through the rest without going for it."""
    return item in task.milestones or any(item in recipe.needs for recipe in RECIPES.values())


def draw_plan(donors: Donors, targets: int, rng: np.random.Generator) -> Plan:
    patches = 2 * targets
    aims = np.searchsorted(donors.target_shares[:-1], rng.random(patches), side="right")
    hosts = np.maximum(aims - rng.integers(*_HOSTING, patches) // donors.frame_skip, donors.run_starts[aims])
    sources = np.append(aims[:targets], rng.choice(donors.decoys, targets))
    angles = rng.uniform(0, np.pi, patches)
    axes = np.stack([np.cos(angles), np.sin(angles), -np.sin(angles), np.cos(angles)], 1).reshape(-1, 2, 2)
    shapes = axes.transpose(0, 2, 1) @ (axes / _GREATEST_STRETCH ** rng.random((patches, 2, 1)))
    return Plan(
        donors.entries[hosts], donors.entries[sources], rng.uniform(-0.95, 0.95, (patches, 2)), shapes
    )


def transplant(batch: dict[str, np.ndarray], frames: np.ndarray, plan: Plan, brain: BrainParameters) -> None:
    """In place. The batch begins with the plan's hosts, and `frames` are its donors'."""
    _paste(batch["visual_obs0"], frames, plan.places, plan.shapes)
    table = _table_with_turns(brain)
    targets = slice(len(frames) // 2)
    pitch = pitch_of(batch["vector_obs"][targets], get_task(brain.brain_name))
    for axis, degrees in enumerate(turn_toward(plan.places[targets], pitch)):
        branch = brain.vector_action_descriptions.index(CAMERA_AXES[axis])
        choices = table.camera[table.branches[branch].rows, axis]
        batch["actions"][targets, branch] = np.abs(degrees[:, None] - choices).argmin(axis=1)


def turn_toward(places: np.ndarray, pitch: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The degrees down and right that bring each place in the frame under the crosshair."""
    down, right = places.T * _HALF_VIEW
    tilt = np.radians(pitch)
    below = down * np.cos(tilt) + np.sin(tilt)
    ahead = np.cos(tilt) - down * np.sin(tilt)
    new_pitch = np.degrees(np.arctan2(below, np.hypot(ahead, right)))
    return new_pitch - pitch, np.degrees(np.arctan2(right, ahead))


@numba.njit(nogil=True, fastmath=True)
def _paste(hosts: np.ndarray, donors: np.ndarray, places: np.ndarray, shapes: np.ndarray) -> None:
    """With a soft edge, in the host frame's tint, and as bright as what it covers."""
    side = donors.shape[1]
    middle = (side - 1) / 2
    patch = np.empty((side, side, 3))
    cover = np.empty((side, side))
    for i in range(len(donors)):
        host, donor, shape = hosts[i], donors[i], shapes[i]
        tint = np.array([(host[:, :, c].sum() + 1) / (donor[:, :, c].sum() + 1) for c in range(3)])
        covered = 1.0
        pasted = 1.0
        for y in range(side):
            for x in range(side):
                down = y - middle - places[i, 0] * side / 2
                right = x - middle - places[i, 1] * side / 2
                v = shape[0, 0] * down + shape[0, 1] * right
                u = shape[1, 0] * down + shape[1, 1] * right
                cover[y, x] = min(2.5 - 2 * np.sqrt(u * u + v * v) / _RADIUS, 1.0)
                if cover[y, x] <= 0:
                    continue
                for c in range(3):
                    patch[y, x, c] = donor[round(middle + v), round(middle + u), c] * tint[c]
                    covered += cover[y, x] * host[y, x, c]
                    pasted += cover[y, x] * patch[y, x, c]
        for y in range(side):
            for x in range(side):
                if cover[y, x] <= 0:
                    continue
                for c in range(3):
                    change = cover[y, x] * (patch[y, x, c] * covered / pasted - host[y, x, c])
                    host[y, x, c] = min(round(host[y, x, c] + change), 255)
