"""Adam with gradient clipping and with its state named for checkpoints, and Muon on top of it."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from trainers.runtime.backend import keras, tf

_BETA_1 = 0.9
_BETA_2 = 0.999
_EPSILON = 1e-7

_MUON_RATE = 10  # in multiples of Adam's
_MUON_MOMENTUM = 0.95
_MUON_DECAY = 0.02
# Each polynomial pushes a matrix's singular values toward 1 (Amsel et al., arXiv:2505.16932).
_POLAR_STEPS = (8.287, -23.596, 17.3), (4.107, -2.948, 0.545), (3.949, -2.909, 0.552), (3.318, -2.488, 0.51)
_HIDDEN_KERNEL = re.compile(r"(camera\d+/.*|trunk\d+|chain_context)/kernel")


class Adam:
    """It runs TensorFlow's Adam kernel. Keras' class does not say which of its state belongs to a weight."""

    def __init__(self, weights: Mapping[str, keras.Variable], max_gradient_norm: float) -> None:
        self.weights = {name: weight for name, weight in weights.items() if weight.trainable}
        self.steps = keras.Variable("zeros", (), "int64")
        self._means = {name: _zeros_like(weight) for name, weight in self.weights.items()}
        self._squares = {name: _zeros_like(weight) for name, weight in self.weights.items()}
        self._max_norm = max_gradient_norm

    @property
    def trained(self) -> list[keras.Variable]:
        return list(self.weights.values())

    def state(self) -> dict[str, keras.Variable]:
        state = {"steps": self.steps}
        for name in self.weights:
            state[f"{name}/mean"] = self._means[name]
            state[f"{name}/square"] = self._squares[name]
        return state

    def step(self, gradients: Sequence[Any], learning_rate: Any, loss: Any = 0.0) -> tf.Tensor:
        """Returns the gradients' norm before clipping. No step is taken unless it and the loss are finite.

        `gradients` are those of `trained`, with None for a weight that the loss does not use.
        """
        named = zip(self.weights, gradients, strict=True)
        used = {name: gradient for name, gradient in named if gradient is not None}
        norm = tf.linalg.global_norm(list(used.values()))
        scale = self._max_norm / tf.maximum(norm, self._max_norm)

        def apply() -> None:
            self.steps.assign_add(1)
            steps = tf.cast(self.steps, tf.float32)
            powers = _BETA_1**steps, _BETA_2**steps
            for name, gradient in used.items():
                self._update(name, tf.multiply(gradient, scale), learning_rate, powers)
                weight = self.weights[name]
                if weight.constraint is not None:
                    weight.assign(weight.constraint(weight))

        tf.cond(tf.math.is_finite(norm + loss), apply, lambda: None)
        return norm

    def _update(self, name: str, gradient: tf.Tensor, learning_rate: Any, powers: tuple[Any, Any]) -> None:
        tf.raw_ops.ResourceApplyAdam(
            var=self.weights[name].value.handle,
            m=self._means[name].value.handle,
            v=self._squares[name].value.handle,
            beta1_power=powers[0],
            beta2_power=powers[1],
            lr=learning_rate,
            beta1=_BETA_1,
            beta2=_BETA_2,
            epsilon=_EPSILON,
            grad=gradient,
        )


class Muon(Adam):
    """Hidden layers follow their orthogonalised momentum and decay (Jordan et al., 2024). The rest use Adam.

    Keras' own Muon would leave the convolutions to Adam.
    """

    def _update(self, name: str, gradient: tf.Tensor, learning_rate: Any, powers: tuple[Any, Any]) -> None:
        if not _HIDDEN_KERNEL.fullmatch(name):
            super()._update(name, gradient, learning_rate, powers)
            return
        weight = self.weights[name]
        momentum = _MUON_MOMENTUM * self._means[name] + gradient
        self._means[name].assign(momentum)
        matrix = tf.reshape(gradient + _MUON_MOMENTUM * momentum, (-1, weight.shape[-1]))
        step = tf.reshape(_orthogonalised(matrix), weight.shape) + _MUON_DECAY * weight
        weight.assign_sub(_MUON_RATE * learning_rate * step)


def _zeros_like(weight: keras.Variable) -> keras.Variable:
    return keras.Variable("zeros", weight.shape, weight.dtype)


def _orthogonalised(matrix: tf.Tensor) -> tf.Tensor:
    is_tall = matrix.shape[0] > matrix.shape[1]
    matrix = matrix / (tf.norm(matrix) + 1e-7)
    for first, third, fifth in _POLAR_STEPS:
        # Of the matrix's two products with its transpose, this is the smaller.
        gram = tf.matmul(matrix, matrix, transpose_a=is_tall, transpose_b=not is_tall)
        factor = first * tf.eye(gram.shape[0]) + third * gram + fifth * gram @ gram
        matrix = matrix @ factor if is_tall else factor @ matrix
    return matrix
