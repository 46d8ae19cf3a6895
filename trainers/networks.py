"""The policy network and its critic."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from mlagents_wrapper.brain import BrainParameters, is_discrete
from trainers.backend import tf
from trainers.distributions import Branches, Distribution, Gaussian
from trainers.layers import Parts
from trainers.observations import observation_layout
from trainers.settings import NetworkSettings

Batch = Mapping[str, tf.Tensor]
"""Fields with one row a step. With memory, the rows are equal sequences laid end to end, `memory` has one
row for each sequence, and `masks` is 0 on padding."""


class PolicyOutput(NamedTuple):
    distribution: Distribution
    features: tf.Tensor
    """What the critic is given."""
    memory: tf.Tensor | None


def action_features(actions: tf.Tensor, brain: BrainParameters) -> tf.Tensor:
    if not is_discrete(brain):
        return actions
    sizes = brain.vector_action_space_size
    branch_of = np.repeat(np.arange(len(sizes)), sizes)
    choice_of = np.concatenate([np.arange(size, dtype=np.int32) for size in sizes])
    return tf.cast(tf.gather(actions, branch_of, axis=1) == choice_of, tf.float32)


class PolicyNetwork:
    def __init__(
        self, brain: BrainParameters, settings: NetworkSettings, rng: np.random.Generator, precision: str
    ) -> None:
        self.brain, self.settings = brain, settings
        self.layout = observation_layout(brain, settings)
        parts, units, actions = (
            Parts(rng, precision),
            settings.hidden_units,
            sum(brain.vector_action_space_size),
        )
        self._encoders = [
            parts.visual_encoder(f"camera{i}", settings, camera, units)
            for i, camera in enumerate(brain.camera_resolutions)
        ]
        self._trunk = parts.mlp("trunk", units, settings.num_layers, settings.activation)
        self._lstm = parts.lstm("lstm", units, settings.memory_size // 2) if settings.use_recurrent else None
        self._head = parts.linear("head", actions, gain=0.01)
        if not is_discrete(brain):
            self._log_std = parts.variable("log_std", np.zeros(actions, np.float32))
        if settings.normalize:
            size = self.layout["vector_obs"].shape[0]
            self._moments = parts.variable("moments", np.zeros((3, size)), trainable=False)
        blank = {key: tf.zeros((1, *spec.shape), spec.dtype) for key, spec in self.layout.items()}
        self.feature_size = self(blank).features.shape[1]
        self.weights = parts.weights()

    def __call__(self, batch: Batch) -> PolicyOutput:
        features = [encode(batch[f"visual_obs{i}"]) for i, encode in enumerate(self._encoders)]
        features.append(self.normalised(batch["vector_obs"]))
        if shown := self.settings.use_previous_action:
            previous = action_features(batch["prev_action"], self.brain)
            if shown is not True:
                branch_of = np.repeat(
                    self.brain.vector_action_descriptions, self.brain.vector_action_space_size
                )
                previous = tf.gather(previous, np.flatnonzero(np.isin(branch_of, shown)), axis=1)
            features.append(previous)
        hidden, memory = self._trunk(tf.concat(features, axis=1)), None
        if self._lstm is not None:
            recalled, memory = self._recall(hidden, batch)
            hidden = tf.concat([hidden, recalled], axis=1)
            features.append(recalled)
        return PolicyOutput(
            self._distribution(self._head(hidden), batch), tf.concat(features, axis=1), memory
        )

    def _recall(self, hidden: tf.Tensor, batch: Batch) -> tuple[tf.Tensor, tf.Tensor]:
        assert self._lstm is not None
        count, rows = tf.shape(batch["memory"])[0], tf.range(tf.shape(hidden)[0])
        # Padding comes first in a sequence. Move it last, where it cannot reach a real step's memory.
        is_padding = tf.cast(batch["masks"] <= 0, tf.int32) if "masks" in batch else 0 * rows
        by_sequence = tf.argsort(tf.reshape(is_padding, (count, -1)), stable=True)
        by_step = tf.transpose(by_sequence + tf.reshape(rows, (count, -1))[:, :1])
        outputs, memory = self._lstm(tf.gather(hidden, by_step), batch["memory"])
        outputs = tf.reshape(outputs, (-1, self.settings.memory_size // 2))
        return tf.gather(outputs, tf.math.invert_permutation(tf.reshape(by_step, [-1]))), memory

    def _distribution(self, outputs: tf.Tensor, batch: Batch) -> Distribution:
        if is_discrete(self.brain):
            return Branches.from_logits(
                outputs, self.brain.vector_action_space_size, batch.get("action_mask")
            )
        return Gaussian(tf.stack([outputs, tf.zeros_like(outputs) + self._log_std], axis=1))

    def normalised(self, vectors: tf.Tensor) -> tf.Tensor:
        if not self.settings.normalize:
            return vectors
        count, mean, squares = tf.unstack(tf.cast(self._moments, tf.float32))
        variance = (squares + 1) / (count + 1)  # one made-up unit deviation keeps a constant input finite
        return tf.clip_by_value((vectors - mean) * tf.math.rsqrt(variance), -5, 5)

    def update_normalisation(self, vectors: np.ndarray) -> None:
        """Merge rows into the running count, mean and sum of squared deviations."""
        if self.settings.normalize:
            count, mean, squares = self._moments.numpy()
            added, shift = len(vectors), vectors.mean(axis=0, dtype=np.float64) - mean
            total = count + added
            squares = (
                squares + added * vectors.var(axis=0, dtype=np.float64) + shift**2 * count * added / total
            )
            self._moments.assign(np.stack([total, mean + shift * added / total, squares]))


class Critic:
    """Its own hidden layers on the policy's features, and a value head for each reward signal."""

    def __init__(
        self, inputs: int, signals: Sequence[str], settings: NetworkSettings, rng: np.random.Generator
    ) -> None:
        parts = Parts(rng)
        self._trunk = parts.mlp("trunk", settings.hidden_units, settings.num_layers, settings.activation)
        self._heads = [parts.linear(signal, 1, gain=0.1) for signal in signals]
        self(tf.zeros((1, inputs)))
        self.weights = parts.weights()

    def __call__(self, features: tf.Tensor) -> tf.Tensor:
        """(rows, signals)."""
        hidden = self._trunk(features)
        return tf.concat([head(hidden) for head in self._heads], axis=1)
