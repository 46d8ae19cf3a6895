"""A network sees and gives continuous values from -1 to 1, whatever their bounds in the env."""

import numpy as np

from mlagents_wrapper.brain import BrainParameters
from trainers.networks.distributions import Gaussian
from trainers.runtime.backend import tf


def _middles_and_reaches(brain: BrainParameters) -> tuple[np.ndarray, np.ndarray]:
    low, high = np.transpose([bounds or (-1, 1) for bounds in brain.action_bounds])
    return ((low + high) / 2).astype(np.float32), ((high - low) / 2).astype(np.float32)


def in_network_units(values: tf.Tensor, brain: BrainParameters) -> tf.Tensor:
    if not brain.action_bounds:
        return values
    middles, reaches = _middles_and_reaches(brain)
    # The zeros that stand for no previous action can lie far outside the bounds.
    limits = np.array([1 if bounds else np.inf for bounds in brain.action_bounds], np.float32)
    return tf.minimum(tf.maximum((values - middles) / reaches, -limits), limits)


def gaussian_in_env_units(means: tf.Tensor, log_stds: tf.Tensor, brain: BrainParameters) -> Gaussian:
    if brain.action_bounds:
        middles, reaches = _middles_and_reaches(brain)
        means = means * reaches + middles
        log_stds = log_stds + np.log(reaches)
    return Gaussian(tf.stack([means, log_stds], axis=1))
