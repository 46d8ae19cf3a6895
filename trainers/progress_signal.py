"""A reward for holding more of an item than before. The items and amounts come from demonstrations."""

import logging

import numpy as np

from mlagents_wrapper.brain import BrainParameters
from mlagents_wrapper.encoder import roots_of_most_held
from mlagents_wrapper.tasks import Task, get_task
from trainers.demo_batches import DemoBatches
from trainers.reward_signals import RewardSignal
from trainers.rollout import Rollout
from trainers.settings import SignalSettings

log = logging.getLogger("minerl_agent")
_AMPLE = 90  # the percentile of the demonstrations whose stock is enough


class Progress(RewardSignal):
    """Pays the rise in the square root of the most held, so the nth unit gets about 1/(2√n)."""

    title = "Progress"

    def __init__(self, settings: SignalSettings, brain: BrainParameters, demos: DemoBatches) -> None:
        super().__init__(settings)
        self._task = get_task(brain.brain_name)
        self._limits = _worth_paying(demos, self._task)
        if amounts := [
            f"{n**2:.0f} {item}" for item, n in zip(self._task.items, self._limits, strict=True) if n
        ]:
            log.info("The progress reward pays for up to %s.", ", ".join(amounts))
        else:
            log.warning("The progress reward pays nothing: no demonstrated item comes with a reward.")

    def rewards(self, rollout: Rollout) -> np.ndarray:
        rows, keys = np.arange(rollout.steps), ["vector_obs"]
        before, after = (
            np.minimum(roots_of_most_held(steps["vector_obs"], self._task), self._limits).sum(axis=1)
            for steps in (rollout.buffer.update_buffer.take(rows, keys), rollout.following(rows, keys))
        )
        return self.settings.strength * (after - before).astype(np.float32)


def _worth_paying(demos: DemoBatches, task: Task) -> np.ndarray:
    """The root of each item's limit. It is 0 unless the first of that item usually comes with a reward.

    Paying for dirt and the like would teach the agent to dig itself in.
    """
    gains: list[list[tuple[bool, float]]] = [[] for _ in task.items]
    for steps in demos.streams(["vector_obs", "rewards"]):
        roots = roots_of_most_held(steps["vector_obs"], task)
        for item, first in enumerate((roots > 0).argmax(axis=0)):
            if first:  # a human recording may pay a step before or after the item shows
                rewarded = bool((steps["rewards"][max(first - 2, 0) : first + 1] > 0).any())
                gains[item].append((rewarded, roots[-1, item]))
    limits = np.zeros(len(gains))
    for item, seen in enumerate(gains):
        if 2 * sum(rewarded for rewarded, _ in seen) > len(seen):
            limits[item] = np.percentile([most for _, most in seen], _AMPLE)
    return limits
