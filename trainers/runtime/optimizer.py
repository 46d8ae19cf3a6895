"""Adam on TensorFlow's fused kernel, with state that is saved by name."""

from collections.abc import Mapping, Sequence

from trainers.runtime.backend import tf

_BETA1, _BETA2, _EPSILON = 0.9, 0.999, 1e-7


class Adam:
    def __init__(self, weights: Mapping[str, tf.Variable], max_gradient_norm: float) -> None:
        self._trained = {name: weight for name, weight in weights.items() if weight.trainable}
        self._max_norm = max_gradient_norm
        self.variables = list(self._trained.values())
        self.state = {"steps": tf.Variable(0.0, dtype=tf.float64)}
        for name, weight in self._trained.items():
            self.state |= {
                f"{name}/{slot}": tf.Variable(tf.zeros_like(weight)) for slot in ("mean", "square")
            }

    def apply(self, gradients: Sequence[tf.Tensor], learning_rate: tf.Tensor, loss: tf.Tensor = 0.0) -> None:
        """Does nothing unless the loss and gradients are finite. Even zeros would move the weights."""
        norm = tf.linalg.global_norm(gradients)
        scale = self._max_norm / tf.maximum(norm, self._max_norm)
        tf.cond(
            tf.math.is_finite(norm + loss), lambda: self._step(gradients, scale, learning_rate), lambda: None
        )

    def _step(self, gradients: Sequence[tf.Tensor], scale: tf.Tensor, learning_rate: tf.Tensor) -> None:
        steps = tf.cast(self.state["steps"].assign_add(1), tf.float32)
        powers = _BETA1**steps, _BETA2**steps
        for (name, weight), gradient in zip(self._trained.items(), gradients, strict=True):
            tf.raw_ops.ResourceApplyAdam(
                var=weight.handle, m=self.state[f"{name}/mean"].handle, v=self.state[f"{name}/square"].handle,
                beta1_power=powers[0], beta2_power=powers[1], lr=learning_rate, beta1=_BETA1, beta2=_BETA2,
                epsilon=_EPSILON, grad=tf.multiply(gradient, scale),
            )  # fmt: skip
