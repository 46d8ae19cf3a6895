"""Keras' Adam, with gradient clipping and with its state named for checkpoints, and Muon on top of it."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from trainers.runtime.backend import keras, tf

_MUON_RATE, _MUON_MOMENTUM, _MUON_DECAY = 10, 0.95, 0.02  # the rate is in multiples of Adam's
# Each polynomial pushes a matrix's singular values toward 1 (Amsel et al., arXiv:2505.16932).
_POLAR_STEPS = (8.287, -23.596, 17.3), (4.107, -2.948, 0.545), (3.949, -2.909, 0.552), (3.318, -2.488, 0.51)
_HIDDEN_KERNEL = re.compile(r"(camera\d+/.*|trunk\d+|chain_context)/kernel")


class Adam(keras.optimizers.Adam):
    def __init__(self, weights: Mapping[str, keras.Variable], max_gradient_norm: float) -> None:
        super().__init__()
        self._names = [name for name, weight in weights.items() if weight.trainable]
        self._max_norm = max_gradient_norm
        self.build([weights[name] for name in self._names])

    @property
    def trained(self) -> list[keras.Variable]:
        return list(self._trainable_variables)

    def state(self) -> dict[str, keras.Variable]:
        state = {"steps": self.iterations}
        for name, mean, square in zip(self._names, self._momentums, self._velocities, strict=True):
            state |= {f"{name}/mean": mean, f"{name}/square": square}
        return state

    def step(self, gradients: Sequence[Any], learning_rate: Any, loss: Any = 0.0) -> tf.Tensor:
        """Returns the gradients' norm before clipping. No step is taken unless it and the loss are finite.

        `gradients` are those of `trained`, with None for a weight that the loss does not use.
        """
        used = [pair for pair in zip(gradients, self.trained, strict=True) if pair[0] is not None]
        norm = tf.linalg.global_norm([gradient for gradient, _ in used])
        scale = self._max_norm / tf.maximum(norm, self._max_norm)

        def apply() -> None:
            self.learning_rate, steps = learning_rate, tf.cast(self.iterations + 1, tf.float32)
            self._powers = self.beta_1**steps, self.beta_2**steps
            self.apply_gradients([(tf.multiply(gradient, scale), weight) for gradient, weight in used])

        tf.cond(tf.math.is_finite(norm + loss), apply, lambda: None)
        return norm

    def update_step(self, gradient: tf.Tensor, variable: tf.Variable, learning_rate: tf.Tensor) -> None:
        """TensorFlow's fused kernel: 1.8 times as fast as Keras' own on our CNN (benchmarks/adam.py)."""
        index = self._get_variable_index(variable)
        tf.raw_ops.ResourceApplyAdam(
            var=variable.handle, m=self._momentums[index].handle, v=self._velocities[index].handle,
            beta1_power=self._powers[0], beta2_power=self._powers[1], lr=learning_rate, beta1=self.beta_1,
            beta2=self.beta_2, epsilon=self.epsilon, grad=gradient,
        )  # fmt: skip


class Muon(Adam):
    """Hidden layers follow their orthogonalised momentum and decay (Jordan et al., 2024). The rest use Adam.

    Keras' own leaves convolutions to Adam.
    """

    def update_step(self, gradient: tf.Tensor, variable: tf.Variable, learning_rate: tf.Tensor) -> None:
        index = self._get_variable_index(variable)
        if not _HIDDEN_KERNEL.fullmatch(self._names[index]):
            super().update_step(gradient, variable, learning_rate)
            return
        self._momentums[index].assign(momentum := _MUON_MOMENTUM * self._momentums[index] + gradient)
        direction = _orthogonalised(
            tf.reshape(gradient + _MUON_MOMENTUM * momentum, (-1, variable.shape[-1]))
        )
        step = tf.reshape(direction, variable.shape) + _MUON_DECAY * variable
        variable.assign_sub(_MUON_RATE * learning_rate * step)


def _orthogonalised(matrix: tf.Tensor) -> tf.Tensor:
    is_tall, matrix = matrix.shape[0] > matrix.shape[1], matrix / (tf.norm(matrix) + 1e-7)
    for first, third, fifth in _POLAR_STEPS:
        gram = tf.matmul(matrix, matrix, transpose_a=is_tall, transpose_b=not is_tall)  # the smaller one
        factor = first * tf.eye(gram.shape[0]) + third * gram + fifth * gram @ gram
        matrix = matrix @ factor if is_tall else factor @ matrix
    return matrix
