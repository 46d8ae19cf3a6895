"""`subtract_background`: each frame less the mean frame, so that a fixed camera shows only what changes."""

import numpy as np

from mlagents_wrapper.brain import CameraResolution
from trainers.networks.layers import Block
from trainers.runtime.backend import tf

_GREY = 128
_SPREAD = 64  # about that of a photograph's pixels
_MOST_GAIN = 16  # or a picture that hardly changed would magnify the first thing that moves


class Background(Block):
    """Gives pixels on their usual scale, with the background grey. Until it is fitted, it changes nothing."""

    def __init__(self, camera: CameraResolution) -> None:
        super().__init__("background")
        self._offsets = self.add_weight(tuple(camera), "zeros", trainable=False, name="offsets")
        self._gain = self.add_weight((), "ones", trainable=False, name="gain")

    def call(self, images: tf.Tensor) -> tf.Tensor:
        mean = tf.cast(self._offsets + _GREY, images.dtype)
        gain = tf.cast(self._gain, images.dtype)
        return (images - mean) * gain + _GREY

    @property
    def is_fitted(self) -> bool:
        return bool(self._offsets.numpy().any())

    def fit(self, frames: np.ndarray) -> None:
        spread = np.sqrt(frames.var(axis=0, dtype=np.float32).mean())
        self._offsets.assign(frames.mean(axis=0, dtype=np.float32) - _GREY)
        self._gain.assign(_SPREAD / max(spread, _SPREAD / _MOST_GAIN))
