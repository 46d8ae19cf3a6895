"""Behavioural cloning."""

from typing import NamedTuple

import numpy as np

from mlagents_wrapper.brain import BrainParameters, is_discrete
from trainers.backend import tf
from trainers.buffer import Buffer
from trainers.cloning import cloning_step
from trainers.compiled import compiled, read_ahead
from trainers.demo_batches import DemoBatches
from trainers.losses import cloning_loss, masked_mean
from trainers.networks import Batch
from trainers.settings import UnityTrainerException
from trainers.trainer import Parameters, Trainer

_EVALUATED_STEPS = 8192
_EVALUATION_BATCH = 512


class HeldOut(NamedTuple):
    loss: float
    accuracy: dict[str, float]
    """For each discrete branch, how often the likeliest choice is the demonstrated one."""


class BCTrainer(Trainer):
    """Clones the Buffer given as `demonstrations`, or else the streams at `demo_path`."""

    _KIND = "offline_bc"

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
        settings, self._seed = self._settings, seed
        if demonstrations is None and training:
            if settings.demo_path is None:
                raise UnityTrainerException(
                    f"The hyperparameter demo_path is missing for the brain {brain.brain_name}."
                )
            demonstrations = self._read_demonstrations(settings.demo_path)
        self._fits_normalisation = self._start(load) and settings.normalize
        self._train = cloning_step(self._network, self._optimizer, settings.branch_weights)
        self._score = compiled(self._score_on)
        self.demonstration_buffer = Buffer() if demonstrations is None else demonstrations

    @property
    def demonstration_buffer(self) -> Buffer:
        return self._buffer

    @demonstration_buffer.setter
    def demonstration_buffer(self, buffer: Buffer) -> None:
        self._buffer, self._held_out = buffer, np.arange(0)
        if not buffer.update_buffer.length():
            return
        settings, rng = self._settings, np.random.default_rng(self._seed)  # the same split after a resume
        self._demos = demos = DemoBatches(buffer, self.policy.brain, self._network.layout)
        trained, held_out = demos.split(settings.held_out_share, rng)
        self._held_out = rng.permutation(held_out)
        self._batches = self._shuffled(demos, trained, settings.batch_size)
        if self._fits_normalisation:
            self._network.normalised.update(demos.sample_vectors(trained, rng))

    def is_ready_update(self) -> bool:
        return self._training and self._buffer.update_buffer.length() > 0

    def update_policy(self) -> None:
        """Take `batches_per_epoch` gradient steps."""
        if not self.is_ready_update():
            raise UnityTrainerException(
                "Nothing to clone: the trainer is not training, or has no demonstrations."
            )
        for batch in read_ahead(self._batches, self._settings.batches_per_epoch):
            rate = self._scheduled(self._settings.learning_rate)
            self._record({"Policy/Learning Rate": rate, **self._train(batch | {"rate": rate})})
            self.step += 1
        if self._summary_due:
            self.write_summary()

    def evaluate(self, max_steps: int | None = None) -> HeldOut | None:
        """How well the policy predicts the held-out streams; None if there are none."""
        if not len(self._held_out):
            return None
        entries = self._held_out[: max_steps and self._demos.entries_for(max_steps)]
        size = self._demos.entries_for(_EVALUATION_BATCH)
        scores = [self._score(self._demos.take(entries[i : i + size])) for i in range(0, len(entries), size)]
        loss, accuracy = (
            np.average([score[key] for score in scores], axis=0, weights=[score["steps"] for score in scores])
            for key in ("loss", "accuracy")
        )
        brain = self.policy.brain
        names = brain.vector_action_descriptions if is_discrete(brain) else []
        return HeldOut(float(loss), dict(zip(names, accuracy.tolist(), strict=False)))

    def _score_on(self, batch: Batch) -> dict[str, tf.Tensor]:
        distribution, actions, mask = self._network(batch).distribution, batch["actions"], batch["masks"]
        agrees = tf.cast(distribution.sample(0.0) == actions, tf.float32)
        return {
            "loss": cloning_loss(distribution.log_probs(actions), mask),
            "accuracy": tf.stack([masked_mean(branch, mask) for branch in tf.unstack(agrees, axis=1)]),
            "steps": tf.reduce_sum(mask),
        }

    def write_summary(self) -> None:
        if held_out := self.evaluate(_EVALUATED_STEPS):
            self._record({"Losses/Held-out Cloning Loss": held_out.loss})
            self._record({f"Held-out Accuracy/{name}": share for name, share in held_out.accuracy.items()})
        super().write_summary()
