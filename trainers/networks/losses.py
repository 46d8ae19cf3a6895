"""The losses, as pure functions. `mask` is 1 on a real step and 0 on padding.

Shapes are asserted as a function is traced, since (rows,) and (rows, 1) would broadcast in silence.
"""

from trainers.runtime.backend import tf


def assert_same_shape(rank: int, *tensors: tf.Tensor) -> None:
    shape = tf.TensorShape([None] * rank)
    for tensor in tensors:
        shape = shape.merge_with(tensor.shape)  # raises if they differ


def masked_mean(values: tf.Tensor, mask: tf.Tensor) -> tf.Tensor:
    assert_same_shape(1, values, mask)
    return tf.reduce_sum(tf.where(mask > 0, values * mask, 0.0)) / tf.maximum(tf.reduce_sum(mask), 1e-8)


def cloning_loss(log_probs: tf.Tensor, mask: tf.Tensor) -> tf.Tensor:
    """The mean negative log-likelihood of the demonstrated actions, given (rows, branches) log-probs."""
    assert_same_shape(2, log_probs)
    return -masked_mean(tf.reduce_sum(log_probs, axis=-1), mask)


def clipped_policy_loss(
    log_prob: tf.Tensor, old_log_prob: tf.Tensor, advantages: tf.Tensor, epsilon: float, mask: tf.Tensor
) -> tf.Tensor:
    """PPO's surrogate, -mean(min(r A, clip(r, 1 - ε, 1 + ε) A)) where r is new over old probability."""
    assert_same_shape(1, log_prob, old_log_prob, advantages)
    ratio = tf.exp(log_prob - old_log_prob)
    clipped = tf.clip_by_value(ratio, 1 - epsilon, 1 + epsilon)
    return -masked_mean(tf.minimum(ratio * advantages, clipped * advantages), mask)


def per_branch_policy_loss(
    log_probs: tf.Tensor, old_log_probs: tf.Tensor, advantages: tf.Tensor, epsilon: float, mask: tf.Tensor
) -> tf.Tensor:
    """ML-Agents' surrogate: the mean of that of each column of the (rows, branches) log-probs."""
    assert_same_shape(2, log_probs, old_log_probs)
    columns = zip(tf.unstack(log_probs, axis=1), tf.unstack(old_log_probs, axis=1), strict=True)
    return tf.reduce_mean([clipped_policy_loss(new, old, advantages, epsilon, mask) for new, old in columns])


def clip_fraction(log_prob: tf.Tensor, old_log_prob: tf.Tensor, epsilon: float, mask: tf.Tensor) -> tf.Tensor:
    """The fraction of steps with |r - 1| > ε."""
    assert_same_shape(1, log_prob, old_log_prob)
    return masked_mean(tf.cast(tf.abs(tf.exp(log_prob - old_log_prob) - 1) > epsilon, tf.float32), mask)


def approximate_kl(log_prob: tf.Tensor, old_log_prob: tf.Tensor, mask: tf.Tensor) -> tf.Tensor:
    """KL(old ‖ new), estimated as mean(r - 1 - log r), which is unbiased and never negative."""
    assert_same_shape(1, log_prob, old_log_prob)
    log_ratio = log_prob - old_log_prob
    return masked_mean(tf.math.expm1(log_ratio) - log_ratio, mask)


def value_loss(values: tf.Tensor, returns: tf.Tensor, mask: tf.Tensor) -> tf.Tensor:
    """Mean squared error over (rows, reward signals). It is not clipped, as returns can far exceed ε."""
    assert_same_shape(2, values, returns)
    return masked_mean(tf.reduce_mean(tf.square(values - returns), axis=-1), mask)


def discriminator_loss(logits: tf.Tensor, expert: tf.Tensor, agent: tf.Tensor) -> tf.Tensor:
    """-mean(log D) over the `expert` mask's rows, plus -mean(log(1 - D)) over the `agent` mask's."""
    return masked_mean(tf.nn.softplus(-logits), expert) + masked_mean(tf.nn.softplus(logits), agent)


def bottleneck_kl(mean: tf.Tensor, log_std: tf.Tensor) -> tf.Tensor:
    """Each row's KL from a standard normal, given (rows, size) means and (size,) log deviations."""
    assert_same_shape(2, mean)
    assert_same_shape(1, log_std)
    return 0.5 * tf.reduce_sum(tf.square(mean) + tf.exp(2 * log_std) - 1 - 2 * log_std, axis=-1)
