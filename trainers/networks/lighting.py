"""`normalize_images`: the log of each value over its image's mean, so that a cave looks like day."""

import numpy as np

from trainers.runtime.backend import tf, working_gpu

_BLACK = 6  # of 255; darker than this is mostly a recording's noise


def log_normalise(images: tf.Tensor) -> tf.Tensor:
    """From floats of 0 to 255."""
    _, height, width, channels = images.shape
    values = tf.reshape(images, (-1, height * width * channels))
    sampled = np.zeros((height, width, channels), np.float32)
    sampled[1::4, 1::4] = 1  # stored models learned with the mean of these pixels alone
    log_over = _log_over if working_gpu() else _fused_log_over  # on a GPU, XLA needs CUDA's compiler
    logs = log_over(values, tf.constant(sampled.ravel() / sampled.sum()))
    return tf.reshape(logs, (-1, height, width, channels))


def _log_over(values: tf.Tensor, weights: tf.Tensor) -> tf.Tensor:
    exact = tf.cast(values, tf.float32)
    mean = tf.reduce_sum(exact * weights, axis=1, keepdims=True)
    return tf.cast(tf.math.log(exact + _BLACK) - tf.math.log(mean + _BLACK), values.dtype)


# Twice as fast as separate ops on a CPU. Each new number of rows takes 50 ms to compile.
_fused_log_over = tf.function(_log_over, jit_compile=True, autograph=False)
