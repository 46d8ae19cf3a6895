"""Action distributions. Each is a tensor of parameters with one row for each agent or sample."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mlagents_wrapper.brain import BrainParameters
from trainers.runtime.backend import tf

_IMPOSSIBLE = -1e9


def masked_logits(logits: tf.Tensor, allowed: tf.Tensor | None) -> tf.Tensor:
    return logits if allowed is None else tf.where(allowed, logits, _IMPOSSIBLE)


class Branches(NamedTuple):
    """Independent choices. `parameters` is (rows, branches, widest branch) log-probabilities."""

    parameters: tf.Tensor

    @classmethod
    def from_logits(
        cls, logits: tf.Tensor, sizes: Sequence[int], allowed: tf.Tensor | None = None
    ) -> "Branches":
        """`logits` and `allowed` have the branches laid end to end."""
        logits = masked_logits(logits, allowed)
        exists = np.arange(max(sizes)) < np.array(sizes)[:, None]
        # Multiplying by a constant matrix pads each branch to the widest. A gather has a slow gradient.
        spread = np.zeros((sum(sizes), exists.size), np.float32)
        spread[np.arange(sum(sizes)), np.flatnonzero(exists)] = 1
        # Lower than a masked choice, so that a wholly masked branch still picks one of its own.
        padding = np.where(exists, 0, 2 * _IMPOSSIBLE).astype(np.float32)
        return cls(tf.nn.log_softmax(tf.reshape(logits @ spread, (-1, *exists.shape)) + padding))

    def log_probs(self, actions: tf.Tensor) -> tf.Tensor:
        """(rows, branches)."""
        return tf.reduce_sum(self.parameters * tf.one_hot(actions, self.parameters.shape[-1]), axis=-1)

    def entropy(self) -> tf.Tensor:
        return -tf.reduce_sum(tf.exp(self.parameters) * self.parameters, axis=(1, 2))

    def kl_from(self, other: tf.Tensor) -> tf.Tensor:
        """KL(other ‖ self), given the other's parameters."""
        return tf.reduce_sum(tf.exp(other) * (other - self.parameters), axis=(1, 2))

    def sample(self, noise: tf.Tensor) -> tf.Tensor:
        """Given Gumbel noise; zeros give the likeliest action."""
        return tf.argmax(self.parameters + noise, axis=-1, output_type=tf.int32)


class Gaussian(NamedTuple):
    """`parameters` is (rows, 2, size): the means, then the logs of the standard deviations."""

    parameters: tf.Tensor

    def log_probs(self, actions: tf.Tensor) -> tf.Tensor:
        """(rows, size)."""
        mean, log_std = tf.unstack(self.parameters, axis=1)
        return -0.5 * tf.square((actions - mean) / tf.exp(log_std)) - log_std - 0.5 * math.log(2 * math.pi)

    def entropy(self) -> tf.Tensor:
        return tf.reduce_sum(self.parameters[:, 1] + 0.5 * math.log(2 * math.pi * math.e), axis=-1)

    def kl_from(self, other: tf.Tensor) -> tf.Tensor:
        mean, log_std = tf.unstack(self.parameters, axis=1)
        other_mean, other_log_std = tf.unstack(other, axis=1)
        spread = (tf.exp(2 * other_log_std) + tf.square(other_mean - mean)) / (2 * tf.exp(2 * log_std))
        return tf.reduce_sum(log_std - other_log_std + spread - 0.5, axis=-1)

    def sample(self, noise: tf.Tensor) -> tf.Tensor:
        """Given standard normal noise; zeros give the mean."""
        return self.parameters[:, 0] + tf.exp(self.parameters[:, 1]) * noise


Distribution = Branches | Gaussian


def draw_noise(brain: BrainParameters, rows: int, rng: np.random.Generator) -> np.ndarray:
    sizes = brain.vector_action_space_size
    if brain.vector_action_space_type == "continuous":
        return rng.standard_normal((rows, sizes[0]), np.float32)
    return rng.gumbel(size=(rows, len(sizes), max(sizes))).astype(np.float32)
