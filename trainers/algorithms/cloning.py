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
    names, given = trainer.policy.brain.vector_action_descriptions, trainer.settings.imitation.branch_weights
    weights = [float(given.get(name, 1)) for name in names] if given else 1.0

    def loss(distribution: Distribution, batch: Batch) -> tuple[tf.Tensor, dict[str, tf.Tensor]]:
        log_probs, mask = distribution.log_probs(batch["actions"]), batch["masks"]
        objective = cloning_loss(log_probs * weights, mask) + trainer.policy.network.head.sparsity_penalty()
        return objective, {"Losses/Cloning Loss": cloning_loss(log_probs, mask)}

    return loss


class Pretraining:
    """Cloning after each PPO update. As in ML-Agents, `strength` scales its learning rate."""

    def __init__(self, settings: PretrainingSettings, trainer: Trainer, optimizer: Adam) -> None:
        self._settings, self._trainer, shared = settings, trainer, trainer.settings.optimization
        self._rate, batch_size = (
            shared.learning_rate * settings.strength,
            settings.batch_size or shared.batch_size,
        )
        demos = trainer.demo_batches(trainer.read_demonstrations(settings.demo_path))
        demos.require_fit_with(trainer.settings.imitation)
        self._batches = trainer.sample(demos, batch_size)
        self._train = trainer.gradient_step(weighted_cloning_loss(trainer), optimizer)
        available = demos.entries * trainer.settings.trained_sequence_length
        asked = shared.buffer_size if settings.samples_per_update is None else settings.samples_per_update
        per_epoch = max(min(asked or available, available) // batch_size, 1)
        self._batches_per_update = per_epoch * (settings.num_epoch or trainer.settings.ppo.num_epoch)

    def update(self, step: int) -> None:
        left = max(1 - step / self._settings.steps, 0) if self._settings.steps else 1
        rate = np.float32(self._rate * left)
        self._trainer.record({"Policy/Pretraining Rate": rate})
        for _ in range(self._batches_per_update if rate else 0):
            self._train(next(self._batches), rate)
