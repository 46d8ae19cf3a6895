"""The one cloning step, which BC, DAgger and PPO's `pretraining` all take."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np

from trainers.networks.losses import cloning_loss
from trainers.networks.policy_network import Batch, PolicyNetwork
from trainers.runtime.backend import tf
from trainers.runtime.compiled import compiled
from trainers.runtime.optimizer import Adam
from trainers.settings import PretrainingSettings, TrainerSettings


def cloning_step(
    network: PolicyNetwork, optimizer: Adam, branch_weights: Mapping[str, float]
) -> Callable[[Mapping[str, Any]], dict[str, np.ndarray]]:
    """A function of a batch of demonstrations and a learning `rate`."""
    names = network.brain.vector_action_descriptions
    weights = [float(branch_weights.get(name, 1)) for name in names] if branch_weights else 1.0

    def step(batch: Batch) -> dict[str, tf.Tensor]:
        with tf.GradientTape() as tape:
            log_probs = network(batch).distribution.log_probs(batch["actions"])
            objective = cloning_loss(log_probs * weights, batch["masks"]) + network.head.penalty()
        optimizer.apply(tape.gradient(objective, optimizer.variables), batch["rate"], objective)
        return {"Losses/Cloning Loss": cloning_loss(log_probs, batch["masks"])}

    return compiled(step)


class Pretraining:
    """Cloning after each PPO update. As in ML-Agents, `strength` scales its learning rate."""

    def __init__(
        self, own: PretrainingSettings, ppo: TrainerSettings, network: PolicyNetwork,
        demonstrations: Iterator[dict[str, np.ndarray]], steps_shown: int,
    ) -> None:  # fmt: skip
        self._settings, self._rate, self._demonstrations = (
            own,
            ppo.learning_rate * own.strength,
            demonstrations,
        )
        self.optimizer = Adam(network.weights, ppo.max_gradient_norm)
        self._step = cloning_step(network, self.optimizer, ppo.branch_weights)
        asked = ppo.buffer_size if own.samples_per_update is None else own.samples_per_update
        per_epoch = max(min(asked or steps_shown, steps_shown) // (own.batch_size or ppo.batch_size), 1)
        self._batches = per_epoch * (own.num_epoch or ppo.num_epoch)

    def update(self, step: int) -> Iterator[Mapping[str, Any]]:
        """Yields statistics."""
        left = max(1 - step / self._settings.steps, 0) if self._settings.steps else 1
        rate = np.float32(self._rate * left)
        yield {"Policy/Pretraining Rate": rate}
        for _ in range(self._batches if rate else 0):
            yield self._step(next(self._demonstrations) | {"rate": rate})
