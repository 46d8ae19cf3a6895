"""The losses, as pure functions. `mask` is 1 on a real step and 0 on padding."""

from trainers.backend import tf


def masked_mean(values: tf.Tensor, mask: tf.Tensor) -> tf.Tensor:
    return tf.reduce_sum(tf.where(mask > 0, values * mask, 0.0)) / tf.maximum(tf.reduce_sum(mask), 1e-8)


def cloning_loss(log_probs: tf.Tensor, mask: tf.Tensor) -> tf.Tensor:
    """The mean negative log-likelihood of the demonstrated actions, given (rows, branches) log-probs."""
    return -masked_mean(tf.reduce_sum(log_probs, axis=-1), mask)


def clipped_policy_loss(
    log_prob: tf.Tensor, old_log_prob: tf.Tensor, advantages: tf.Tensor, epsilon: float, mask: tf.Tensor
) -> tf.Tensor:
    """PPO's surrogate, -mean(min(r A, clip(r, 1 - ε, 1 + ε) A)) where r is new over old probability."""
    ratio = tf.exp(log_prob - old_log_prob)
    clipped = tf.clip_by_value(ratio, 1 - epsilon, 1 + epsilon)
    return -masked_mean(tf.minimum(ratio * advantages, clipped * advantages), mask)


def value_loss(values: tf.Tensor, returns: tf.Tensor, mask: tf.Tensor) -> tf.Tensor:
    """Mean squared error over (rows, reward signals). It is not clipped: ε is no scale for a return."""
    return masked_mean(tf.reduce_mean(tf.square(values - returns), axis=-1), mask)
