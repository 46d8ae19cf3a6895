"""`normalize_images`: the log of each value over its image's mean, so that a cave looks like day."""

import numpy as np

from trainers.runtime.backend import tf, working_gpu

_BLACK = 6  # of 255; darker than this is mostly a recording's noise


def log_normalise(images: tf.Tensor, dtype: str = "float32") -> tf.Tensor:
    """From uint8."""
    # The mean is of every fourth pixel of every fourth line. Multiplying whole lines by a row of ones and
    # zeros costs far less than picking out those pixels.
    _, height, width, channels = images.shape
    rows = np.arange(1, height, 4)
    lines = tf.gather(tf.reshape(images, (-1, height, width * channels)), rows, axis=1)
    sampled = (np.arange(width) % 4 == 1).repeat(channels).astype(np.float32)
    sums = tf.reduce_sum(tf.cast(lines, tf.float32), axis=1) @ sampled[:, None]
    log_mean = tf.math.log(sums / (len(rows) * sampled.sum()) + _BLACK)
    values = tf.reshape(images, (-1, height * width * channels))
    log_over = _log_over if working_gpu() else _fused_log_over  # on a GPU, XLA needs CUDA's compiler
    return tf.reshape(log_over(values, log_mean, dtype), (-1, height, width, channels))


def _log_over(values: tf.Tensor, log_mean: tf.Tensor, dtype: str) -> tf.Tensor:
    return tf.cast(tf.math.log(tf.cast(values, tf.float32) + _BLACK) - log_mean, dtype)


# One pass, and twice as fast as four ops on a CPU. Each new number of rows takes 50 ms to compile.
_fused_log_over = tf.function(_log_over, jit_compile=True, autograph=False)
