"""Looks in a stream for what is known to be wrong in the human dataset."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from mlagents_wrapper.dataset.arrays import read_recording
from mlagents_wrapper.dataset.curation import BLACKLISTED_PLAYER, Cause, Verdict
from mlagents_wrapper.dataset.labels import labels_of
from mlagents_wrapper.dataset.repair import count_repairs
from mlagents_wrapper.dataset.video import count_frames, require_aligned
from mlagents_wrapper.encoding.ticks import Episode
from mlagents_wrapper.support.errors import StreamError
from mlagents_wrapper.tasks import ITEM_ACTIONS, TASKS, TICKS_PER_SECOND, TOOLS, Task

# The items that cannot be picked up again after being placed, and so come only from their recipe.
_MADE_BY = {
    "planks": "craft",
    "stick": "craft",
    "iron_ingot": "nearbySmelt",
    **dict.fromkeys(TOOLS, "nearbyCraft"),
}
# A player's crafted item waits under the mouse pointer before it reaches the inventory.
_CRAFT_LAG_TICKS = 5 * TICKS_PER_SECOND
_LONG_IDLE_TICKS = 20 * TICKS_PER_SECOND


def audit(verdict: Verdict, repair_labels: bool = False) -> dict[str, Any]:
    """The verdict, with `furthest_item`, `warnings` and `repairs`. No video is decoded."""
    stream = verdict.stream
    task = TASKS.get(stream.env_id or "")
    furthest = frames = repairs = None
    warnings = []
    if BLACKLISTED_PLAYER in stream.name:
        warnings.append("this player is on minerl's blacklist: their moves were recorded as no-ops")
    if stream.played_by_person:
        warnings.append("played by a person in the embedded world, not in Minecraft")
    if task is not None and verdict.cause is not Cause.BROKEN:
        try:
            recording = read_recording(stream, task)
            episode = recording.episode
            repaired = labels_of(stream, recording, repair_labels)
            if not repaired.was_live:
                repairs = count_repairs(episode, repaired)
            furthest = _furthest_item(episode, task, verdict.success)
            warnings += _episode_warnings(repaired.episode, task, recording.unknown_actions)
            if verdict.kept:
                frames = count_frames(stream, verdict.steps)
                require_aligned(frames, verdict.steps)
        except StreamError as error:
            verdict = verdict.dropped(Cause.BROKEN, f"broken: {error}")
        warnings += _metadata_warnings(verdict, frames)
    return verdict.to_json() | {"furthest_item": furthest, "warnings": warnings, "repairs": repairs}


def _furthest_item(episode: Episode, task: Task, success: bool) -> str | None:
    owned = {item for item, had in zip(task.items, episode.inventory.max(axis=0), strict=True) if had}
    paid = [] if task.dense else episode.rewards[episode.rewards > 0].tolist()
    furthest = None
    for item, reward in task.milestones.items():
        if item in owned or reward in paid or (success and item == task.goal):
            furthest = item
        if reward in paid:  # the rewards 4 and 32 each belong to two items, so use each only once
            paid.remove(reward)
    return furthest


def _episode_warnings(episode: Episode, task: Task, unknown_actions: int) -> Iterator[str]:
    uncrafted = [f"{item} {count}x" for item, count in _gains_with_no_craft(episode, task) if count]
    if uncrafted:
        yield f"items gained with no craft action: {', '.join(uncrafted)}"
    active = np.flatnonzero(episode.actions.buttons.any(axis=1) | episode.actions.items.any(axis=1))
    idle_starts = np.append(0, active + 1)
    idle_lengths = np.append(active, len(episode.rewards)) - idle_starts
    longest = idle_lengths.argmax()
    if idle_lengths[longest] >= _LONG_IDLE_TICKS:
        yield f"no keys for {idle_lengths[longest]:,} steps in a row, from step {idle_starts[longest]:,}"
    if unknown_actions:
        yield f"{unknown_actions} item actions name something outside the task's lists, and are read as none"


def _gains_with_no_craft(episode: Episode, task: Task) -> Iterator[tuple[str, int]]:
    for item, verb in _MADE_BY.items():
        if verb in task.item_actions:
            gains = np.flatnonzero(np.diff(episode.inventory[:, task.items.index(item)]) > 0)
            labels = episode.actions.items[:, list(ITEM_ACTIONS).index(verb)]
            crafts = np.flatnonzero(labels == ITEM_ACTIONS[verb].index(item))
            first_near = np.searchsorted(crafts, gains - _CRAFT_LAG_TICKS)
            first_after = np.searchsorted(crafts, gains + _CRAFT_LAG_TICKS)
            yield item, int(np.count_nonzero(first_near == first_after))


def _metadata_warnings(verdict: Verdict, frames: int | None) -> Iterator[str]:
    try:
        metadata = verdict.stream.metadata()
    except StreamError as error:
        yield f"{error}; it is not needed"
        return
    flag = str(metadata.get("success", verdict.success)).strip().lower() in ("true", "1", "1.0")
    if flag != verdict.success:
        yield f"the success flag says {flag}, and the rewards say {verdict.success}"
    measured = {
        "duration_steps": verdict.steps,
        "total_reward": verdict.total_reward,
        "true_video_frame_count": frames,
    }
    for key, value in measured.items():
        if value is not None and key in metadata and not _agrees(metadata[key], value):
            yield f"metadata.json gives {key} as {str(metadata[key])[:40]}, and the files as {value:g}"


def _agrees(stated: Any, measured: float) -> bool:
    try:
        return abs(float(stated) - measured) < 0.01
    except (TypeError, ValueError, OverflowError):
        return False
