"""Online imitation, as DAgger does it (Ross et al., arXiv:1011.0686)."""

from collections.abc import Hashable
from itertools import islice
from typing import Any

import numpy as np

from mlagents_wrapper.brain import BrainInfo, BrainParameters, is_discrete
from mlagents_wrapper.formats.files import require_same_spaces
from trainers.buffer import Buffer
from trainers.cloning import cloning_step
from trainers.demo_batches import DemoBatches
from trainers.demo_loader import demo_to_buffer
from trainers.observations import observe
from trainers.policy import Policy
from trainers.replay import EpisodeReplay
from trainers.settings import UnityTrainerException
from trainers.trainer import Parameters, Trainer, transitions

_STORED = object()
_SAMPLE_ROLLOUTS = 2


class OnlineBCTrainer(Trainer):
    """Clones the stored demonstrations, then its own steps as the model `brain_to_imitate` labels them."""

    _KIND = "online_bc"

    def __init__(
        self,
        brain: BrainParameters,
        trainer_parameters: Parameters,
        training: bool = True,
        load: bool = False,
        seed: int = 0,
        run_id: str = "run",
        *,
        demonstrations: Buffer | None = None,
    ) -> None:
        super().__init__(brain, trainer_parameters, training, seed, run_id)
        settings = self._settings
        self.replay_buffer = EpisodeReplay(settings.replay_capacity)
        stored = self._starting_point(load)
        if stored and self._resumes(stored, load):
            self._resume(stored)
        self._fits_normalisation = stored is None
        self._train = cloning_step(self._network, self._optimizer, settings.branch_weights)
        self._new_labels, self._has_played = 0, False
        if not training:
            return
        if settings.brain_to_imitate is None:
            raise UnityTrainerException(
                f"The hyperparameter brain_to_imitate is missing for the brain {brain.brain_name}."
            )
        self._teacher = Policy.load(settings.brain_to_imitate, seed, settings.precision)
        require_same_spaces(
            self._teacher.brain, brain, f"{settings.brain_to_imitate} does not fit the policy"
        )
        if demonstrations is None and settings.demo_path is not None:
            demonstrations = demo_to_buffer(
                settings.demo_path, 1, brain, demonstrations=settings.demonstrations
            )[1]
        if demonstrations is not None:
            self._store(DemoBatches(demonstrations, brain, self._network.layout))

    def _store(self, demos: DemoBatches) -> None:
        for episode in demos.streams():
            self._add(_STORED, episode)
            self.replay_buffer.end(_STORED)
        self._new_labels = 0 if self.step else self._settings.buffer_size  # so the first update is at once

    def _add(self, agent: Hashable, steps: dict[str, np.ndarray]) -> None:
        self.replay_buffer.add(agent, steps)
        self._new_labels += len(steps["actions"])

    def add_experiences(self, curr_info: BrainInfo, next_info: BrainInfo, take_action_outputs: Any) -> None:
        super().add_experiences(curr_info, next_info, take_action_outputs)
        if not self._training:
            return
        # A drawn choice teaches the teacher's odds. A Gaussian's noise would teach nothing.
        labels = self._teacher.get_action(curr_info, deterministic=not is_discrete(self.policy.brain)).action
        seen = observe(curr_info, self._network.layout) | {"actions": labels}
        for agent, row, next_row in transitions(curr_info, next_info):
            outcome = {"rewards": next_info.rewards[[next_row]], "done": next_info.local_done[[next_row]]}
            self._add(agent, {key: values[[row]] for key, values in seen.items()} | outcome)
            if next_info.local_done[next_row]:
                self.replay_buffer.end(agent)
            self.step += 1
            self._has_played = True

    def _abandon(self, agent: Hashable) -> None:
        super()._abandon(agent)
        self.replay_buffer.end(agent)

    def is_ready_update(self) -> bool:
        is_last = (
            self._new_labels > 0 and self.step - self._new_labels < self._settings.max_steps <= self.step
        )
        return self._new_labels >= self._settings.buffer_size or is_last

    def update_policy(self) -> None:
        """Take `batches_per_epoch` gradient steps on the whole replay buffer."""
        if not len(self.replay_buffer):
            raise UnityTrainerException("There is nothing to imitate yet; call add_experiences first.")
        settings, buffer = self._settings, self.replay_buffer.as_buffer(self._sequence_length)
        demos = DemoBatches(buffer, self.policy.brain, self._network.layout)
        if self._fits_normalisation and settings.normalize:
            self._network.normalised.update(demos.sample_vectors(np.arange(demos.entries), self._rng))
        batches = demos.shuffled(
            np.arange(demos.entries), settings.batch_size, self._rng, settings.stage_balance, settings.mirror
        )
        rate = self._scheduled(settings.learning_rate)
        for batch in islice(batches, settings.batches_per_epoch):
            self._record(self._train(batch | {"rate": rate}))
        self._record({"Policy/Learning Rate": rate, "Policy/Replay Steps": len(self.replay_buffer)})
        self._new_labels = 0
        if self._summary_due:
            self.write_summary()

    def write_summary(self) -> None:
        if self._has_played and self.policy.brain.camera_resolutions:
            self._write_videos(
                [steps["visual_obs0"] for steps in self.replay_buffer.newest(_SAMPLE_ROLLOUTS)]
            )
        super().write_summary()
