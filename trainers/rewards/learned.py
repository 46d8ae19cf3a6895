"""What curiosity and GAIL share: a reward from a network with its own encoder of observations."""

from abc import abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np

from mlagents_wrapper.brain import action_column
from trainers.data.rollout import INFERENCE_BATCH, Rollout, split
from trainers.networks.encoders import image_encoders
from trainers.networks.layers import Batch, Block, mlp, named_weights
from trainers.networks.policy_network import blank_batch
from trainers.rewards.signal import RewardSignal
from trainers.runtime.backend import resolve_precision, tf
from trainers.runtime.compiled import compiled
from trainers.runtime.optimizer import Adam
from trainers.trainer import Trainer

_MAX_GRADIENT_NORM = 10.0


class SignalNetwork(Block):
    """A subclass adds its own layers after `encode`, and `call`."""

    def __init__(self, size: int, trainer: Trainer) -> None:
        super().__init__()
        policy = trainer.policy.network
        precision = resolve_precision(trainer.settings.optimization.precision)
        self.brain = policy.brain
        self.encoders = image_encoders(policy.brain, policy.settings, size, trainer.rng, precision)
        self.trunk = mlp("encoder", size, 2, trainer.rng)
        # A function, since Keras would count the layer's weights among this network's own.
        self._normalise: Callable[[tf.Tensor], tf.Tensor] = policy.normaliser.__call__

    def encode(self, batch: Batch, prefix: str = "") -> tf.Tensor:
        images = [encode(batch[f"{prefix}visual_obs{i}"]) for i, encode in enumerate(self.encoders)]
        return self.trunk(tf.concat([*images, self._normalise(batch[f"{prefix}vector_obs"])], axis=1))


class LearnedSignal(RewardSignal):
    def __init__(self, name: str, settings: Any, trainer: Trainer, network: Any) -> None:
        super().__init__(name, settings, trainer)
        layout = trainer.policy.network.layout
        self._observed = [key for key in layout if key.startswith(("visual_obs", "vector_obs"))]
        blank = blank_batch(layout | {"actions": action_column(trainer.policy.brain)})
        network({**blank, **{f"next_{key}": values for key, values in blank.items()}})
        self._network = network
        weights = named_weights(network, network.encoders)
        self._optimizer = Adam(weights, _MAX_GRADIENT_NORM)
        trainer.keep_in_checkpoints(name, weights | self._optimizer.state())
        self._reward = compiled(lambda batch: {"rewards": self._rewards_of(batch)})
        self._train = compiled(self._train_on)

    @abstractmethod
    def _rewards_of(self, batch: Batch) -> tf.Tensor: ...

    @abstractmethod
    def _train_on(self, batch: Batch) -> dict[str, tf.Tensor]: ...

    def _minimise(self, tape: tf.GradientTape, loss: tf.Tensor) -> None:
        self._optimizer.step(tape.gradient(loss, self._optimizer.trained), self.settings.learning_rate, loss)

    def _batch(self, rollout: Rollout, rows: np.ndarray) -> dict[str, np.ndarray]:
        fields = rollout.buffer.update_buffer
        batch = fields.take(rows, self._observed)
        actions = fields["taken"] if "taken" in fields else fields["actions"]
        batch["actions"] = actions.take(rows)
        return batch

    def rewards(self, rollout: Rollout) -> np.ndarray:
        parts = split(np.arange(rollout.steps), INFERENCE_BATCH)
        return np.concatenate([self._reward(self._batch(rollout, rows))["rewards"] for rows in parts])
