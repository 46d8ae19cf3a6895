"""The base of trainers that gather `buffer_size` decisions, learn from them, and discard them."""

from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from mlagents_wrapper.brain import BrainInfo, is_discrete
from trainers.algorithms.background import BackgroundUpdates
from trainers.data.buffer import Buffer
from trainers.data.observations import observe
from trainers.data.outcomes import RETURNS, discounted_returns, spelt_out
from trainers.data.rollout import Rollout, split, transitions
from trainers.policy import Policy
from trainers.settings import UnityTrainerException
from trainers.trainer import Trainer


class OnPolicyTrainer(Trainer):
    """A subclass writes `learn`, which reads `rollout`."""

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.rollout = Rollout()
        """The one to learn from. Steps gather in it too, except during an update in the background."""
        self._gathering = self.rollout
        self._spare = Rollout()
        self._background: BackgroundUpdates | None = None
        self._layout = dict(self.policy.network.layout)
        self._keeps_frames = True

    @property
    def training_buffer(self) -> Buffer:
        return self._gathering.buffer

    def add_experiences(self, curr_info: BrainInfo, next_info: BrainInfo, take_action_outputs: Any) -> None:
        super().add_experiences(curr_info, next_info, take_action_outputs)
        if not self.training:
            return
        outputs = dict(take_action_outputs)
        memory = outputs.pop("next_memory", None)
        step = observe(curr_info, self._layout) | outputs
        if not self._keeps_frames:
            step = {key: values for key, values in step.items() if not key.startswith("visual_obs")}
        following = observe(next_info, self._layout)
        step["rewards"] = np.zeros(len(curr_info.agents), np.float32)
        # An env clips continuous actions, and the reward signals should judge what it really did.
        reported = None if is_discrete(self.policy.brain) else next_info.previous_vector_actions
        if reported is not None:
            step["taken"] = step["actions"].copy()
        if memory is not None:
            following["memory"] = np.zeros((len(next_info.agents), memory.shape[1]), np.float32)
        for agent, row, next_row in transitions(curr_info, next_info):
            step["rewards"][row] = next_info.rewards[next_row]
            if reported is not None:
                step["taken"][row] = reported[next_row]
            if memory is not None:
                following["memory"][next_row] = memory[row]
            self._gathering.add(agent, step, row, following, next_row)
            self.training_buffer[agent].last_brain_info = next_info
            self.step += 1

    def process_experiences(self, current_info: BrainInfo, next_info: BrainInfo) -> None:
        super().process_experiences(current_info, next_info)
        for row, agent in enumerate(next_info.agents):
            if next_info.local_done[row]:
                self._gathering.close(agent, terminal=not next_info.max_reached[row], ends_episode=True)
            elif self._gathering.open_length(agent) >= self.settings.ppo.time_horizon:
                self._gathering.close(agent)

    def _abandon(self, agent: Hashable) -> None:
        super()._abandon(agent)
        self._gathering.close(agent)

    def is_ready_update(self) -> bool:
        return self._gathering.steps >= self.settings.optimization.buffer_size

    def update_policy(self) -> None:
        """While `acting` with `async_updates`, it only begins the update, once the one before has ended."""
        if not self._gathering.steps:
            raise UnityTrainerException("There is no experience to learn from; call add_experiences first.")
        self.finish_update()
        self.rollout.close_all()
        self.rollout.first_step = self.step - self.rollout.steps
        if self._background and self._background.is_acting:
            self._gathering, self._spare = self._spare, self._gathering
            self._background.start(self._learn_and_clear)
        else:
            self._learn_and_clear()
            self._report_update()

    def learn_from_remainder(self) -> None:
        if 2 * self._gathering.steps >= self.settings.optimization.buffer_size:  # fewer are too noisy
            self.update_policy()

    def _learn_and_clear(self) -> None:
        self.rollout["done"] = self.rollout.is_terminal
        self.rollout[RETURNS] = discounted_returns(self.rollout["rewards"], self.rollout.is_last, self.gamma)
        self.learn()
        self._refit()
        self.rollout.clear()

    def _refit(self) -> None:
        """Fits running statistics to the rollout. A clone's inputs keep the scale that it learned with."""
        if self.settings.init_policy is None:
            self.policy.network.fit_backgrounds(lambda: self.rollout)
            self.policy.network.normaliser.update(self.rollout["vector_obs"])

    @contextmanager
    def acting(self) -> Iterator[Policy]:
        if not self.settings.ppo.async_updates:
            yield self.policy
            return
        if self._background is None:
            self._background = BackgroundUpdates(self.policy)
        try:
            with self._background.acting() as actor:
                yield actor
        finally:
            self.finish_update()

    def finish_update(self, wait: bool = True) -> None:
        if self._background and self._background.finish(wait):
            self.rollout = self._gathering
            self._report_update()

    def save_model(self) -> None:
        # Do not give the acting copy the new weights yet: when a checkpoint falls depends on the clock,
        # and a seeded run must repeat.
        if self._background:
            self._background.wait()
        super().save_model()

    def learning_rate(self, progress: float | None = None, initial: float | None = None) -> np.float32:
        """By default where the rollout began, so that the first update has the whole rate."""
        if progress is None:
            progress = self.progress(self.rollout.first_step)
        return super().learning_rate(progress, initial)

    def minibatches(self, *keys: str) -> Iterator[dict[str, np.ndarray]]:
        """`num_epoch` shuffled passes over the rollout's observations, its actions and these fields."""
        for _ in range(self.settings.ppo.num_epoch):
            yield from self._shuffled_pass(*spelt_out(keys, self.policy.network.layout))

    def _shuffled_pass(self, *keys: str) -> Iterator[dict[str, np.ndarray]]:
        sequences = self.rollout.sequences(self.settings.trained_sequence_length)
        for part in split(self.rng.permutation(sequences), self.settings.optimization.batch_size):
            yield self._batch(part, *keys)

    def _batch(self, sequences: np.ndarray, *keys: str) -> dict[str, np.ndarray]:
        return self.rollout.batch(sequences, [*self._observed, "actions", *self._auxiliary.layout, *keys])

    @property
    def _observed(self) -> list[str]:
        return [key for key in (*self._layout, "action_mask") if key in self.rollout.buffer.update_buffer]
