"""Action distributions. Each is a tensor of parameters with one row for each agent or sample."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mlagents_wrapper.brain import BrainParameters, branch_sizes, continuous_size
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

    def entropy(self, mean_of_values: bool = False) -> tf.Tensor:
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

    def entropy(self, mean_of_values: bool = False) -> tf.Tensor:
        each = self.parameters[:, 1] + 0.5 * math.log(2 * math.pi * math.e)
        return tf.reduce_mean(each, axis=-1) if mean_of_values else tf.reduce_sum(each, axis=-1)

    def kl_from(self, other: tf.Tensor) -> tf.Tensor:
        mean, log_std = tf.unstack(self.parameters, axis=1)
        other_mean, other_log_std = tf.unstack(other, axis=1)
        spread = (tf.exp(2 * other_log_std) + tf.square(other_mean - mean)) / (2 * tf.exp(2 * log_std))
        return tf.reduce_sum(log_std - other_log_std + spread - 0.5, axis=-1)

    def sample(self, noise: tf.Tensor) -> tf.Tensor:
        """Given standard normal noise; zeros give the mean."""
        return self.parameters[:, 0] + tf.exp(self.parameters[:, 1]) * noise


class Hybrid(NamedTuple):
    """Independent values and choices. Its actions, parameters and noise are theirs, flat and end to end."""

    gaussian: Gaussian
    branches: Branches

    @property
    def parameters(self) -> tf.Tensor:
        flat = [tf.reshape(part.parameters, (-1, math.prod(part.parameters.shape[1:]))) for part in self]
        return tf.concat(flat, axis=1)

    def log_probs(self, actions: tf.Tensor) -> tf.Tensor:
        """(rows, values + branches)."""
        values, choices = actions[:, : self._values], tf.cast(actions[:, self._values :], tf.int32)
        return tf.concat([self.gaussian.log_probs(values), self.branches.log_probs(choices)], axis=1)

    def entropy(self, mean_of_values: bool = False) -> tf.Tensor:
        return self.gaussian.entropy(mean_of_values) + self.branches.entropy()

    def kl_from(self, other: tf.Tensor) -> tf.Tensor:
        border = 2 * self._values
        of_values = self.gaussian.kl_from(_shaped_for(self.gaussian, other[:, :border]))
        return of_values + self.branches.kl_from(_shaped_for(self.branches, other[:, border:]))

    def sample(self, noise: tf.Tensor) -> tf.Tensor:
        noise = tf.convert_to_tensor(noise)
        normal = gumbel = noise
        if noise.shape.rank:
            normal = noise[:, : self._values]
            gumbel = _shaped_for(self.branches, noise[:, self._values :])
        choices = tf.cast(self.branches.sample(gumbel), tf.float32)
        return tf.concat([self.gaussian.sample(normal), choices], axis=1)

    @property
    def _values(self) -> int:
        return self.gaussian.parameters.shape[-1]


def _shaped_for(part: Branches | Gaussian, flat: tf.Tensor) -> tf.Tensor:
    return tf.reshape(flat, (-1, *part.parameters.shape[1:]))


Distribution = Branches | Gaussian | Hybrid


def parts_of(distribution: Distribution) -> Sequence[Branches | Gaussian]:
    return distribution if isinstance(distribution, Hybrid) else [distribution]


def draw_noise(brain: BrainParameters, rows: int, rng: np.random.Generator) -> np.ndarray:
    sizes = branch_sizes(brain)
    normal = rng.standard_normal((rows, continuous_size(brain)), np.float32)
    if not sizes:
        return normal
    gumbel = rng.gumbel(size=(rows, len(sizes), max(sizes))).astype(np.float32)
    if not continuous_size(brain):
        return gumbel
    return np.hstack([normal, gumbel.reshape(rows, -1)])
