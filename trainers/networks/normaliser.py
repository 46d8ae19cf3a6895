"""Scales vectors by their running mean and variance."""

import numpy as np

from trainers.networks.layers import Block
from trainers.runtime.backend import tf


class Normaliser(Block):
    """Unless `enabled`, it leaves them as they are."""

    def __init__(self, size: int, enabled: bool) -> None:
        super().__init__()
        self._moments = None
        if enabled:
            self._moments = self.add_weight((3, size), "zeros", "float64", trainable=False, name="moments")

    def call(self, vectors: tf.Tensor) -> tf.Tensor:
        if self._moments is None:
            return vectors
        count, mean, squares = tf.unstack(tf.cast(self._moments, tf.float32))
        variance = (squares + 1) / (count + 1)  # the prior of 1 keeps a constant input finite
        return tf.clip_by_value((vectors - mean) * tf.math.rsqrt(variance), -5, 5)

    def update(self, vectors: np.ndarray) -> None:
        """Merge rows into the running count, mean and sum of squared deviations."""
        if self._moments is None:
            return
        vectors = vectors[np.isfinite(vectors).all(axis=1)]
        added = len(vectors)
        if added == 0:
            return
        count, mean, squares = self._moments.numpy()
        total = count + added
        shift = vectors.mean(axis=0, dtype=np.float64) - mean
        squares = squares + added * vectors.var(axis=0, dtype=np.float64) + shift**2 * count * added / total
        self._moments.assign(np.stack([total, mean + shift * added / total, squares]))
