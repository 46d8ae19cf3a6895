"""Online imitation, as DAgger does it (Ross et al., arXiv:1011.0686)."""

from collections.abc import Hashable, Mapping
from typing import Any, Self

import numpy as np

from mlagents_wrapper.brain import BrainInfo, BrainParameters, is_discrete, require_same_spaces
from trainers.algorithms.cloning import weighted_cloning_loss
from trainers.data.buffer import Buffer
from trainers.data.minibatches import DemoBatches
from trainers.data.observations import observe
from trainers.data.replay import EpisodeReplay
from trainers.data.replay_files import load_episodes, save_episodes
from trainers.data.rollout import transitions
from trainers.policy import Policy
from trainers.settings import TrainerSettings, UnityTrainerException
from trainers.trainer import Parameters, Trainer

_STORED = object()  # the agent id of the stored demonstrations, in the replay buffer
_SAMPLE_ROLLOUTS = 2
_LABELS = "labels"


class OnlineBCTrainer(Trainer):
    """Clones the stored demonstrations, then its own steps as the model `brain_to_imitate` labels them."""

    KIND = "online_bc"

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
        super().__init__(brain, trainer_parameters, training, load, seed, run_id)
        settings = self.settings
        self.replay_buffer = EpisodeReplay(settings.dagger.replay_capacity)
        self._fits_normalisation = self._loaded is None and settings.network.normalize
        self._train = self.gradient_step(weighted_cloning_loss(self))
        self._updated_at = self.step
        self._progress_at_update = self.progress()
        self._pending_demos: DemoBatches | None = None
        self._has_played = False
        if not training:
            return
        if settings.dagger.brain_to_imitate is None:
            raise UnityTrainerException(
                f"The hyperparameter brain_to_imitate is missing for the brain {brain.brain_name}."
            )
        self._teacher = Policy.load(settings.dagger.brain_to_imitate, seed, settings.optimization.precision)
        require_same_spaces(
            self._teacher.brain, brain, f"{settings.dagger.brain_to_imitate} does not fit the policy"
        )
        if demonstrations is None and settings.imitation.demo_path is not None:
            demonstrations = self.read_demonstrations(settings.imitation.demo_path)
        if demonstrations is not None:
            demos = self.demo_batches(demonstrations)
            demos.require_fit_with(settings.imitation)
            if self.step == 0:  # the first update learns all of them, though the replay may hold fewer
                self._pending_demos = demos
            for episode in demos.streams():
                self.replay_buffer.add(_STORED, episode)
                self.replay_buffer.end(_STORED)
        if self._resumed:
            load_episodes(self.replay_buffer, self._model_path / _LABELS)

    @classmethod
    def for_run(
        cls,
        brain: BrainParameters,
        settings: TrainerSettings,
        load: bool,
        seed: int,
        demonstrations: Mapping[str, Buffer],
    ) -> Self:
        stored = next(iter(demonstrations.values()), None)
        return cls(brain, settings, load=load, seed=seed, demonstrations=stored)

    def add_experiences(self, curr_info: BrainInfo, next_info: BrainInfo, take_action_outputs: Any) -> None:
        super().add_experiences(curr_info, next_info, take_action_outputs)
        if not self.training:
            return
        # Sampled labels teach the teacher's probabilities. With a Gaussian, the likeliest is a better label.
        labels = self._teacher.get_action(curr_info, deterministic=not is_discrete(self.policy.brain)).action
        seen = observe(curr_info, self.policy.network.layout) | {"actions": labels}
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
        settings = self.settings.optimization
        if self._pending_demos is not None:
            return True
        if self._updated_at < settings.max_steps <= self.step:  # the run's last steps
            return True
        return self.step - self._updated_at >= settings.buffer_size

    def learn(self) -> None:
        """Take `batches_per_epoch` gradient steps on the whole replay buffer."""
        if not len(self.replay_buffer):
            raise UnityTrainerException("There is nothing to imitate yet; call add_experiences first.")
        settings = self.settings
        demos = self._pending_demos
        if demos is None:
            demos = self.demo_batches(self.replay_buffer.as_buffer(settings.trained_sequence_length))
        entries = np.arange(demos.entries)
        if self._fits_normalisation:
            self.policy.network.normaliser.update(demos.sample_vectors(entries, self.rng))
        self.policy.network.fit_backgrounds(lambda: demos.sample_steps(entries, self.rng))
        # The rate decays within the update. Otherwise the last update would run at a rate near 0.
        schedule = np.linspace(
            self._progress_at_update, self.progress(), settings.imitation.batches_per_epoch, endpoint=False
        )
        batches = self.sample(demos, settings.optimization.batch_size)
        for progress in schedule:
            self._train(next(batches), self.learning_rate(progress))
        self.record({"Policy/Replay Steps": len(self.replay_buffer)})
        self._updated_at = self.step
        self._progress_at_update = self.progress()
        self._pending_demos = None

    def save_model(self) -> None:
        if self.training:
            played = (episode for episode in self.replay_buffer.episodes if episode.agent is not _STORED)
            save_episodes(played, self._model_path / _LABELS)
        super().save_model()

    def write_summary(self) -> None:
        if self._has_played and self.policy.brain.camera_resolutions:
            ended = self.replay_buffer.newest(min(len(self.reward_buffer), _SAMPLE_ROLLOUTS), finished=True)
            recent = ended or self.replay_buffer.newest(1)
            self.write_videos([steps["visual_obs0"] for steps in recent])
        super().write_summary()
