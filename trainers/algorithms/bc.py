"""Behavioural cloning."""

from typing import Any, NamedTuple

import numpy as np

from mlagents_wrapper.brain import BrainParameters
from trainers.algorithms.cloning import weighted_cloning_loss
from trainers.data.agreement import Predictions, held_out_report, step_scores
from trainers.data.buffer import Buffer
from trainers.data.held_out import hold_out
from trainers.networks.layers import Batch
from trainers.runtime.backend import tf
from trainers.runtime.compiled import compiled, read_ahead
from trainers.settings import UnityTrainerException
from trainers.trainer import Parameters, Trainer

_EVALUATED_STEPS = 8192
_EVALUATION_BATCH = 512
_BUTTON_BRANCHES = ("move", "strafe", "jump", "pace", "attack")  # the report matches no events of these


class HeldOut(NamedTuple):
    loss: float
    accuracy: dict[str, float]
    """For each discrete branch, how often the likeliest choice is the demonstrated one."""


class BCTrainer(Trainer):
    """Clones the Buffer given as `demonstrations`, or else the streams at `demo_path`."""

    KIND = "offline_bc"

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
        self._seed = seed
        if demonstrations is None and training:
            if settings.imitation.demo_path is None:
                raise UnityTrainerException(
                    f"The hyperparameter demo_path is missing for the brain {brain.brain_name}."
                )
            demonstrations = self.read_demonstrations(settings.imitation.demo_path)
        self._fits_normalisation = self._loaded is None and settings.network.normalize
        self._train = self.gradient_step(weighted_cloning_loss(self))
        self._predict_batch = compiled(self._predict_on)
        self._start_sampling(Buffer() if demonstrations is None else demonstrations)

    @property
    def demonstration_buffer(self) -> Buffer:
        return self._buffer

    @demonstration_buffer.setter
    def demonstration_buffer(self, buffer: Buffer) -> None:
        self._start_sampling(buffer)

    def _start_sampling(self, buffer: Buffer) -> None:
        """Holds some episodes out, makes `_batches` of the rest, and fits the inputs' scales to them."""
        self._buffer = buffer
        self._held_out = np.arange(0)
        if not buffer.update_buffer.length():
            return
        settings = self.settings
        rng = np.random.default_rng(self._seed)  # its own, so that a resumed run has the same split
        demos = self.demo_batches(buffer)
        self._demos = demos
        if self.training:
            demos.require_fit_with(settings.imitation)
        self._steps = demos.steps()
        self._split = hold_out(self._steps, settings.imitation.held_out_share, rng)
        is_held = self._split.held.any(axis=1)
        trained = np.flatnonzero(~is_held)
        self._held_out = rng.permutation(np.flatnonzero(is_held))
        self._batches = self.sample(demos, settings.optimization.batch_size, trained, skip=self.step)
        if self._fits_normalisation:
            self.policy.network.normaliser.update(demos.sample_vectors(trained, rng))
        self.policy.network.fit_backgrounds(lambda: demos.sample_steps(trained, rng))

    @property
    def _generators(self) -> list[np.random.Generator]:
        """None: a resumed run draws its batches again from the seed, and skips those already learned."""
        return []

    def is_ready_update(self) -> bool:
        return self.training and self._buffer.update_buffer.length() > 0

    def learn(self) -> None:
        """Take `batches_per_epoch` gradient steps."""
        if not self.is_ready_update():
            raise UnityTrainerException(
                "Nothing to clone: the trainer is not training, or has no demonstrations."
            )
        for batch in read_ahead(self._batches, self.settings.imitation.batches_per_epoch):
            self._train(batch)
            self.step += 1

    def evaluate(self, max_steps: int | None = None) -> HeldOut | None:
        """How well the policy predicts the held-out streams; None if there are none."""
        if not len(self._held_out):
            return None
        scores = self._step_scores(max_steps)
        return HeldOut(scores["loss"], scores["accuracy"])

    def report(self) -> dict[str, Any]:
        """What `evaluate` gives and more: baselines, the streams' names, and each action's recall."""
        if not self._buffer.update_buffer.length():
            return {"never_chosen": {}}
        report = held_out_report(self.policy.brain, self._steps, self._split, self._predict)
        if "turns" in report:
            seen = self.settings.network.use_previous_action or ()
            matched = [name for name in report["accuracy"] if name not in _BUTTON_BRANCHES]
            report["sees_previous"] = [name for name in matched if seen is True or name in seen]
        return report

    def _step_scores(self, max_steps: int | None) -> dict[str, Any]:
        entries = self._held_out
        if max_steps is not None:
            entries = entries[: self._demos.entries_for(max_steps)]
        steps = self._steps.at(entries)
        held = self._split.held[entries]
        return step_scores(self.policy.brain, steps, held, self._predict(entries))

    def _predict(self, entries: np.ndarray) -> Predictions:
        size = self._demos.entries_for(_EVALUATION_BATCH)
        batches = (self._demos.take(entries[i : i + size]) for i in range(0, len(entries), size))
        parts = [self._predict_batch(batch) for batch in batches]
        joined = {}
        for key in Predictions._fields:
            rows = np.concatenate([part[key] for part in parts])
            joined[key] = rows.reshape(len(entries), -1, *rows.shape[1:])
        return Predictions(**joined)

    def _predict_on(self, batch: Batch) -> dict[str, tf.Tensor]:
        distribution = self.policy.network(batch).distribution
        free_running = distribution
        if self.settings.network.chain_branches:
            free_running = self.policy.network({**batch, "noise": tf.zeros(())}).distribution
        return {
            "log_prob": tf.reduce_sum(distribution.log_probs(batch["actions"]), axis=-1),
            "likeliest": distribution.sample(0.0),
            "chosen": free_running.sample(0.0),
        }

    def write_summary(self) -> None:
        if len(self._held_out):
            scores = self._step_scores(_EVALUATED_STEPS)
            self.record({"Losses/Held-out Cloning Loss": scores["loss"]})
            for name, share in scores["accuracy"].items():
                tag = f"Held-out Accuracy/{name}"
                self.record({tag: share, f"{tag} baseline": scores["baseline"][name]})
        super().write_summary()
