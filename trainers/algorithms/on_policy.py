"""The base of trainers that gather `buffer_size` decisions, learn from them, and discard them."""

from collections.abc import Hashable, Iterator
from typing import Any

import numpy as np

from mlagents_wrapper.brain import BrainInfo, is_discrete
from trainers.data.observations import observe
from trainers.data.rollout import Rollout, split, transitions
from trainers.settings import UnityTrainerException
from trainers.trainer import Trainer


class OnPolicyTrainer(Trainer):
    """A subclass writes `learn`, which reads `rollout`."""

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.rollout = Rollout()
        self.training_buffer = self.rollout.buffer
        self._layout = dict(self.policy.network.layout)

    def add_experiences(self, curr_info: BrainInfo, next_info: BrainInfo, take_action_outputs: Any) -> None:
        super().add_experiences(curr_info, next_info, take_action_outputs)
        if not self.training:
            return
        outputs = dict(take_action_outputs)
        memory = outputs.pop("next_memory", None)
        step = observe(curr_info, self._layout) | outputs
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
            self.rollout.add(agent, step, row, following, next_row)
            self.training_buffer[agent].last_brain_info = next_info
            self.step += 1

    def process_experiences(self, current_info: BrainInfo, next_info: BrainInfo) -> None:
        super().process_experiences(current_info, next_info)
        for row, agent in enumerate(next_info.agents):
            if next_info.local_done[row] or self.rollout.open_length(agent) >= self.settings.ppo.time_horizon:
                self.rollout.close(
                    agent, terminal=bool(next_info.local_done[row] and not next_info.max_reached[row])
                )

    def _abandon(self, agent: Hashable) -> None:
        super()._abandon(agent)
        self.rollout.close(agent)

    def is_ready_update(self) -> bool:
        return self.rollout.steps >= self.settings.optimization.buffer_size

    def update_policy(self) -> None:
        if not self.rollout.steps:
            raise UnityTrainerException("There is no experience to learn from; call add_experiences first.")
        self.rollout.close_all()
        super().update_policy()
        if self._updates_normalisation:
            self.policy.network.normaliser.update(self.rollout["vector_obs"])
        self.rollout.clear()

    @property
    def _updates_normalisation(self) -> bool:
        """A clone's inputs keep the scale that it learned with."""
        return self.settings.init_policy is None

    def learning_rate(self, progress: float | None = None, initial: float | None = None) -> np.float32:
        """By default where the rollout began, so that the first update has the whole rate."""
        began = self.progress(self.step - self.rollout.steps)
        return super().learning_rate(began if progress is None else progress, initial)

    def minibatches(self, *keys: str) -> Iterator[dict[str, np.ndarray]]:
        """`num_epoch` shuffled passes over the rollout's observations, its actions and these fields."""
        return (self._batch(sequences, *keys) for sequences in self._shuffled_sequences())

    def _shuffled_sequences(self) -> Iterator[np.ndarray]:
        sequences = self.rollout.sequences(self.settings.trained_sequence_length)
        for _ in range(self.settings.ppo.num_epoch):
            yield from split(self.rng.permutation(sequences), self.settings.optimization.batch_size)

    def _batch(self, sequences: np.ndarray, *keys: str) -> dict[str, np.ndarray]:
        return self.rollout.batch(sequences, [*self._observed, "actions", *self._auxiliary.layout, *keys])

    @property
    def _observed(self) -> list[str]:
        return [key for key in (*self._layout, "action_mask") if key in self.training_buffer.update_buffer]
