"""Whether a record of a .demo file holds the action that led to it, or the one that was taken there.

Unity's recorder writes a record before the agent decides, so its actions are one record late. Rewards,
masks and the flags of an ending are in the same place in either order.
"""

import logging
from pathlib import Path
from typing import Any

from mlagents_wrapper.formats.demo.steps import Step

log = logging.getLogger("minerl_agent")


def marked_late(stored: Any, steps: list[Step], old_layout: bool, repeats_header: bool) -> bool | None:
    """What the marks of the file's maker say. None if it has none."""
    if old_layout:
        return True
    if stored.format_version:  # every release of ours has written it
        return False
    # Unity's converter moved each action one record back, which left the last record without one.
    if any(len(step.action) == 0 for step in steps):
        return False
    # The recorder copies its header after the last record as it closes the file.
    if repeats_header:
        return True
    return None


def guess_late(path: Path, episodes: list[list[Step]]) -> bool:
    """For a file that a script wrote or cut. No action led to an episode's start, so a late one is zero."""
    late = not any(episode[0].action.any() for episode in episodes)
    if late:
        assumed = "Every episode starts with a zero action, so we assume the one that led to the record"
    else:
        assumed = "Not every episode starts with a zero action, so we assume the one taken at the record"
    log.warning(
        "%s lacks the marks of Unity's recorder, so it does not say which action a record holds. %s.",
        path,
        assumed,
    )
    return late
