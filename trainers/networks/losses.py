"""The losses, as pure functions. `mask` is 1 on a real step and 0 on padding."""

from trainers.runtime.backend import tf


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


def discriminator_loss(logits: tf.Tensor, expert: tf.Tensor, agent: tf.Tensor) -> tf.Tensor:
    """-mean(log D) over the `expert` mask's rows, plus -mean(log(1 - D)) over the `agent` mask's."""
    return masked_mean(tf.nn.softplus(-logits), expert) + masked_mean(tf.nn.softplus(logits), agent)


def bottleneck_kl(mean: tf.Tensor, log_std: tf.Tensor) -> tf.Tensor:
    """Each row's KL from a standard normal."""
    return 0.5 * tf.reduce_sum(tf.square(mean) + tf.exp(2 * log_std) - 1 - 2 * log_std, axis=-1)
