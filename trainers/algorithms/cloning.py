"""The cloning loss that BC, DAgger and PPO share, and PPO's `pretraining`."""

import numpy as np

from trainers.networks.distributions import Distribution
from trainers.networks.layers import Batch
from trainers.networks.losses import cloning_loss
from trainers.runtime.backend import tf
from trainers.runtime.optimizer import Adam
from trainers.settings import PretrainingSettings
from trainers.trainer import Loss, Trainer


def weighted_cloning_loss(trainer: Trainer) -> Loss:
    names = trainer.policy.brain.vector_action_descriptions
    given = trainer.settings.imitation.branch_weights
    weights = [float(given.get(name, 1)) for name in names] if given else 1.0

    def loss(distribution: Distribution, batch: Batch) -> tuple[tf.Tensor, dict[str, tf.Tensor]]:
        log_probs = distribution.log_probs(batch["actions"])
        mask = batch["masks"]
        objective = cloning_loss(log_probs * weights, mask) + trainer.policy.network.head.sparsity_penalty()
        return objective, {"Losses/Cloning Loss": cloning_loss(log_probs, mask)}

    return loss


class Pretraining:
    """Cloning after each PPO update. As in ML-Agents, `strength` scales its learning rate."""

    def __init__(self, settings: PretrainingSettings, trainer: Trainer, optimizer: Adam) -> None:
        self._settings = settings
        self._trainer = trainer
        shared = trainer.settings.optimization
        self._rate = shared.learning_rate * settings.strength
        batch_size = settings.batch_size or shared.batch_size
        demos = trainer.demo_batches(trainer.read_demonstrations(settings.demo_path))
        demos.require_fit_with(trainer.settings.imitation)
        self._batches = trainer.sample(demos, batch_size)
        self._train = trainer.gradient_step(weighted_cloning_loss(trainer), optimizer)
        available = demos.entries * trainer.settings.trained_sequence_length
        asked = shared.buffer_size if settings.samples_per_update is None else settings.samples_per_update
        samples = available if asked == 0 else min(asked, available)
        per_epoch = max(samples // batch_size, 1)
        self._batches_per_update = per_epoch * (settings.num_epoch or trainer.settings.ppo.num_epoch)

    def update(self, step: int) -> None:
        left = max(1 - step / self._settings.steps, 0) if self._settings.steps else 1
        rate = np.float32(self._rate * left)
        self._trainer.record({"Policy/Pretraining Rate": rate})
        if rate == 0:
            return
        for _ in range(self._batches_per_update):
            self._train(next(self._batches), rate)
