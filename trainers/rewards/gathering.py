"""A reward that is learned from the demonstrations: for gathering as much of each item as the players did.

The task pays once for an item, and thousands of decisions can pass between two payments. A few hundred
episodes cannot show which of those decisions mattered. This pays for every further unit, by the share of
demonstrators who came to hold that many. Each item on the way to the goal is worth 1 in all.
"""

import numpy as np

from mlagents_wrapper.brain import BrainParameters, settings_of
from mlagents_wrapper.encoding.observations import most_held_of, slow_columns
from mlagents_wrapper.support.errors import UserError
from mlagents_wrapper.tasks import get_task
from trainers.data.buffer import Buffer
from trainers.data.rollout import Rollout
from trainers.rewards.forecast import Forecast
from trainers.rewards.signal import RewardSignal
from trainers.signal_settings import GatheringSettings
from trainers.trainer import Trainer


class Gathering(RewardSignal):
    stops_at_terminal = True
    reads_frames = False

    def __init__(self, name: str, settings: GatheringSettings, trainer: Trainer) -> None:
        super().__init__(name, settings, trainer)
        self._brain = trainer.policy.brain
        path = settings.demo_path or trainer.settings.imitation.demo_path or self._brain.brain_name
        last_vectors = _last_vectors(trainer.read_demonstrations(path), self._brain)
        self._worths = worths_of_amounts(self._most_held(last_vectors))
        self._forecast = None
        if settings.foresight:
            self._forecast = Forecast(trainer, name, slow_columns(settings_of(self._brain)))

    def _most_held(self, vectors: np.ndarray) -> np.ndarray:
        task = get_task(self._brain.brain_name)
        is_paid = np.isin(task.items, list(task.milestones))
        return most_held_of(vectors, task, settings_of(self._brain))[:, is_paid]

    def _worth(self, vectors: np.ndarray) -> np.ndarray:
        amounts = self._most_held(vectors).clip(max=len(self._worths) - 1)
        return np.take_along_axis(self._worths, amounts, axis=0).sum(axis=1)

    def rewards(self, rollout: Rollout) -> np.ndarray:
        following = rollout.following(np.arange(rollout.steps), ["vector_obs"])
        gathered = self._worth(following["vector_obs"]) - self._worth(rollout["vector_obs"])
        if self._forecast is None:
            return gathered
        self._forecast.fit(rollout, gathered)
        return gathered + self.settings.foresight * self._forecast.changes(rollout)


def worths_of_amounts(most_held: np.ndarray) -> np.ndarray:
    """(amounts, items), from 0 to 1, given the most of each item that each run held."""
    amounts = np.arange(most_held.max(initial=0) + 1)
    reached = np.minimum(amounts[:, None, None], most_held).sum(axis=1)
    return (reached / reached[-1].clip(1)).astype(np.float32)


def _last_vectors(buffer: Buffer, brain: BrainParameters) -> np.ndarray:
    """One for each run. Another task's runs are left out, since their players needed other amounts."""
    fields = buffer.update_buffer
    if not fields.length():
        raise UserError("reward_signals.gathering has no demonstrations to learn from.")
    episodes = fields["episode"][:].reshape(fields.length(), -1)[:, -1]
    last_entries = np.flatnonzero(np.diff(episodes, append=-1))
    if fields.sources:
        ours = get_task(brain.brain_name).sparse_id
        is_ours = [get_task(source.env_id).sparse_id == ours for source in fields.sources]
        last_entries = last_entries[np.take(is_ours, episodes[last_entries])]
    vectors = fields["vector_obs"].take(last_entries)
    return vectors[:, -1] if vectors.ndim == 3 else vectors
