"""Decides, from the rewards and before any video is opened, which streams are worth cloning."""

import logging
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from enum import Enum
from typing import Any

import numpy as np

from mlagents_wrapper.dataset.arrays import read_recording, read_rewards
from mlagents_wrapper.dataset.stream import Stream, bare_name
from mlagents_wrapper.encoding.episode_log import TREECHOP_LOGS
from mlagents_wrapper.settings import Curation
from mlagents_wrapper.support.errors import StreamError, UserError
from mlagents_wrapper.support.text import printable
from mlagents_wrapper.tasks import TASKS, Task

log = logging.getLogger("minerl_agent")
BLACKLISTED_PLAYER = "tempting_capers_shapeshifter-14"


class Cause(Enum):
    """Why a stream is dropped, and the remedy."""

    BROKEN = "broken", "fetch or unpack them again"
    UNSUPPORTED = "of an unsupported task", "use a plain MineRL task's data"
    DUPLICATE = "duplicate", ""
    SIMULATED = "simulated", "give them a folder of their own"
    UNLISTED = "not on the list", "change demonstrations.streams"
    BLACKLISTED = "by the blacklisted player", "name them in demonstrations.streams"
    FAILED = "unsuccessful", "set demonstrations.require_success=false"
    LOW_REWARD = "too little reward", "lower demonstrations.min_reward"
    TOO_LONG = "too long", "raise demonstrations.max_steps"
    OVER_TOTAL = "over the total", "raise demonstrations.max_total_steps"
    NO_TIME = "left out for lack of time", "raise budget.timeout_minutes"
    NO_ROOM = "left out for lack of disk", "make room, or set MINERL_AGENT_CACHE to a folder on another disk"


@dataclass(frozen=True)
class Verdict:
    stream: Stream
    steps: int = 0
    total_reward: float = 0.0
    success: bool = False
    cause: Cause | None = None
    reason: str = "kept"
    fit: bool = False
    """Whether it would be kept if it were the only stream."""

    @property
    def kept(self) -> bool:
        return self.cause is None

    def to_json(self) -> dict[str, Any]:
        return {
            "name": self.stream.name,
            "env": self.stream.env_id,
            "steps": self.steps,
            "total_reward": self.total_reward,
            "kept": self.kept,
            "reason": printable(self.reason),
            "milestones": milestone_ticks(self.stream, self.success) if self.fit else {},
        }

    def dropped(self, cause: Cause, reason: str) -> "Verdict":
        return replace(self, cause=cause, reason=reason)


def curate(streams: Iterable[Stream], settings: Curation) -> list[Verdict]:
    streams = list(streams)
    verdicts = []
    has_human = not all(stream.simulated for stream in streams)
    originals: dict[tuple[str | None, str], Stream] = {}
    for stream in streams:
        verdict = _judge(stream, settings)
        if has_human and stream.simulated:
            whose = "played in the embedded world" if stream.played_by_person else "the teacher's"
            verdict = verdict.dropped(Cause.SIMULATED, f"{whose}, and never mixed with human recordings")
        if verdict.cause is not Cause.BROKEN:
            original = originals.setdefault((stream.env_id, bare_name(stream.name)), stream)
            if original is not stream:
                verdict = verdict.dropped(Cause.DUPLICATE, f"a duplicate of {original.location}")
        verdicts.append(verdict)
    listed = {bare_name(name) for name in settings.streams or ()}
    absent = listed - {bare_name(stream.name) for stream in streams}
    if absent:
        log.warning("%d listed streams were not found, such as %s.", len(absent), min(absent))
    return within_total(verdicts, settings)


def within_total(verdicts: Iterable[Verdict], settings: Curation) -> list[Verdict]:
    """Applies `max_total_steps` afresh, so that the next stream replaces one that has proved broken."""
    judged = []
    total = 0
    for verdict in verdicts:
        if verdict.cause in (None, Cause.OVER_TOTAL):
            total += verdict.steps
            if total > (settings.max_total_steps or np.inf):
                reason = f"past the first {settings.max_total_steps:,} kept steps"
                verdict = verdict.dropped(Cause.OVER_TOTAL, reason)
            else:
                verdict = replace(verdict, cause=None, reason="kept")
        judged.append(verdict)
    return judged


def _judge(stream: Stream, settings: Curation) -> Verdict:
    task = TASKS.get(stream.env_id or "")
    try:
        rewards = read_rewards(stream)
        success = task is not None and reached_goal(
            task, rewards, lambda: read_recording(stream, task).episode.inventory
        )
    except StreamError as error:
        return Verdict(stream, cause=Cause.BROKEN, reason=f"broken: {error}")
    verdict = Verdict(stream, len(rewards), float(rewards.sum(dtype=np.float64)), success)
    if task is None and "VectorObf" in str(stream.env_id):
        return verdict.dropped(Cause.UNSUPPORTED, f"{stream.env_id} is the obfuscated (VectorObf) variant")
    if task is None:
        return verdict.dropped(Cause.UNSUPPORTED, f"{stream.env_id} is not a known task")
    if settings.streams is not None and bare_name(stream.name) not in map(bare_name, settings.streams):
        return verdict.dropped(Cause.UNLISTED, "not on the list of streams")
    if settings.streams is None and BLACKLISTED_PLAYER in stream.name:
        return verdict.dropped(Cause.BLACKLISTED, "blacklisted player, whose moves were recorded as no-ops")
    if settings.require_success and not success:
        return verdict.dropped(Cause.FAILED, f"unsuccessful: no reward for the goal ({task.goal})")
    if settings.min_reward is not None and verdict.total_reward < settings.min_reward:
        return verdict.dropped(Cause.LOW_REWARD, f"total reward under {settings.min_reward:g}")
    if verdict.steps > (settings.max_steps or np.inf):
        return verdict.dropped(Cause.TOO_LONG, f"too long: over {settings.max_steps:,} steps")
    return replace(verdict, fit=True)


def milestone_ticks(stream: Stream, success: bool) -> dict[str, int]:
    """The tick at which it first had each item. This reads every array, so a verdict does not hold it."""
    task = TASKS[str(stream.env_id)]
    try:
        rewards = read_rewards(stream)
        if task.goal not in task.milestones:  # Treechop observes no inventory
            return {item: int(np.argmax(rewards > 0)) + 1 for item in task.milestones if rewards.any()}
        held = read_recording(stream, task).episode.inventory > 0
    except StreamError:  # loading it says what is wrong
        return {}
    ticks = {item: int(had.argmax()) for item, had in zip(task.items, held.T, strict=True) if had.any()}
    if success:  # the inventory does not show the diamond
        ticks.setdefault(task.goal, int(np.flatnonzero(rewards >= task.goal_reward)[-1]) + 1)
    return {item: ticks[item] for item in task.milestones if item in ticks}


def reached_goal(task: Task, rewards: np.ndarray, read_inventory: Callable[[], np.ndarray]) -> bool:
    if task.has_compass:  # the dense variant adds that tick's movement reward, which may be negative
        return bool(rewards.max() > 0.9 * task.goal_reward)
    if task.goal not in task.milestones:
        return bool(rewards.sum() >= TREECHOP_LOGS)
    candidates = np.flatnonzero(rewards >= task.goal_reward)
    paid_once_each = not task.dense and np.count_nonzero(rewards) <= len(task.milestones)
    if paid_once_each or not len(candidates):
        return bool(len(candidates))
    # Dense rewards every unit, so eight ingots at once equal the diamond. Subtract such gains first.
    values = [0 if item == task.goal else task.milestones.get(item, 0) for item in task.items]
    gains = np.diff(read_inventory(), axis=0).clip(0)
    unexplained = rewards - gains @ values
    return any(unexplained[max(tick - 2, 0) : tick + 3].sum() > task.goal_reward / 2 for tick in candidates)


def require_some_kept(verdicts: Sequence[Verdict], env_id: str) -> None:
    if any(verdict.kept for verdict in verdicts):
        return
    counts = Counter(verdict.cause.value for verdict in verdicts if verdict.cause)
    parts = []
    for (label, fix), count in counts.most_common():
        parts.append(f"{count} {label} ({fix})" if fix else f"{count} {label}")
    message = f"None of the {len(verdicts)} {env_id} streams is kept: {'; '.join(parts)}."
    broken = [verdict for verdict in verdicts if verdict.cause is Cause.BROKEN]
    if broken:
        message += f" {broken[0].stream.name} is {broken[0].reason}."
    raise UserError(message)
