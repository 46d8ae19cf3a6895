"""Online imitation, as DAgger does it (Ross et al., arXiv:1011.0686)."""

from collections.abc import Hashable
from typing import Any

import numpy as np

from mlagents_wrapper.brain import BrainInfo, BrainParameters, is_discrete, require_same_spaces
from trainers.algorithms.cloning import cloning_step
from trainers.data.buffer import Buffer
from trainers.data.minibatches import DemoBatches
from trainers.data.observations import observe
from trainers.data.replay import EpisodeReplay
from trainers.policy import Policy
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
        self._fits_normalisation = self._start(load) and settings.normalize
        self._train = cloning_step(self._network, self._optimizer, settings.branch_weights)
        self._updated_at, self._decayed_to = self.step, self._progress
        self._unlearned: DemoBatches | None = None
        self._has_played = False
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
            demonstrations = self._read_demonstrations(settings.demo_path)
        if demonstrations is not None:
            demos = DemoBatches(demonstrations, brain, self._network.layout)
            self._unlearned = None if self.step else demos  # all of them, though the replay may hold fewer
            for episode in demos.streams():
                self.replay_buffer.add(_STORED, episode)
                self.replay_buffer.end(_STORED)

    def add_experiences(self, curr_info: BrainInfo, next_info: BrainInfo, take_action_outputs: Any) -> None:
        super().add_experiences(curr_info, next_info, take_action_outputs)
        if not self._training:
            return
        # A drawn choice teaches the teacher's odds. A Gaussian's noise would teach nothing.
        labels = self._teacher.get_action(curr_info, deterministic=not is_discrete(self.policy.brain)).action
        seen = observe(curr_info, self._network.layout) | {"actions": labels}
        for agent, row, next_row in transitions(curr_info, next_info):
            outcome = {"rewards": next_info.rewards[[next_row]], "done": next_info.local_done[[next_row]]}
            self.replay_buffer.add(agent, {key: values[[row]] for key, values in seen.items()} | outcome)
            if next_info.local_done[next_row]:
                self.replay_buffer.end(agent)
            self.step += 1
            self._has_played = True

    def _abandon(self, agent: Hashable) -> None:
        super()._abandon(agent)
        self.replay_buffer.end(agent)

    def is_ready_update(self) -> bool:
        is_last = self._updated_at < self._settings.max_steps <= self.step
        return bool(self._unlearned) or self.step - self._updated_at >= self._settings.buffer_size or is_last

    def update_policy(self) -> None:
        """Take `batches_per_epoch` gradient steps on the whole replay buffer."""
        if not len(self.replay_buffer):
            raise UnityTrainerException("There is nothing to imitate yet; call add_experiences first.")
        demos = self._unlearned or DemoBatches(
            self.replay_buffer.as_buffer(self._sequence_length), self.policy.brain, self._network.layout
        )
        settings, entries = self._settings, np.arange(demos.entries)
        if self._fits_normalisation:
            self._network.normalised.update(demos.sample_vectors(entries, self._rng))
        # The rate falls during the update, or the last labels would be learned at none.
        schedule = np.linspace(self._decayed_to, self._progress, settings.batches_per_epoch, endpoint=False)
        for progress, batch in zip(
            schedule, self._shuffled(demos, entries, settings.batch_size), strict=False
        ):
            rate = self._scheduled(settings.learning_rate, progress)
            self._record({"Policy/Learning Rate": rate, **self._train(batch | {"rate": rate})})
        self._record({"Policy/Replay Steps": len(self.replay_buffer)})
        self._updated_at, self._decayed_to, self._unlearned = self.step, self._progress, None
        if self._summary_due:
            self.write_summary()

    def write_summary(self) -> None:
        if self._has_played and self.policy.brain.camera_resolutions:
            ended = self.replay_buffer.newest(min(len(self.reward_buffer), _SAMPLE_ROLLOUTS), finished=True)
            recent = ended or self.replay_buffer.newest(1)
            self._write_videos([steps["visual_obs0"] for steps in recent])
        super().write_summary()
