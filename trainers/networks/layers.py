"""Building blocks for networks, with weight names that do not depend on Keras' own."""

from collections.abc import Callable
from typing import Any

import numpy as np

from mlagents_wrapper.brain import CameraResolution
from mlagents_wrapper.support.errors import UserError
from trainers.runtime.backend import keras, tf
from trainers.settings import NetworkSettings

Forward = Callable[[tf.Tensor], tf.Tensor]
Recurrence = Callable[[tf.Tensor, tf.Tensor], tuple[tf.Tensor, tf.Tensor]]
# Filters, kernel size and stride of each convolution, and the smallest image that they fit.
_CONVOLUTIONS = {
    "simple": ([(16, 8, 4), (32, 4, 2)], 20),
    "nature_cnn": ([(32, 8, 4), (64, 4, 2), (64, 3, 1)], 36),
}
_RESNET_FILTERS = (16, 32, 32)
_BLACK = 6  # of 255; darker than this is mostly a recording's noise
_COLOUR_GAIN = 4


class Parts:
    """Makes named, seeded layers, and lists their weights."""

    def __init__(self, rng: np.random.Generator, precision: str = "float32") -> None:
        self._rng = rng
        self._precision = precision
        self._image_dtype = "mixed_bfloat16" if precision == "bfloat16" else "float32"
        self._layers: dict[str, Any] = {}
        self._variables: dict[str, tf.Variable] = {}

    def weights(self) -> dict[str, tf.Variable]:
        """Complete once every layer has been called."""
        of_layers = {
            f"{name}/{w.name}": w.value for name, layer in self._layers.items() for w in layer.weights
        }
        return of_layers | self._variables

    def variable(self, name: str, value: np.ndarray, trainable: bool = True) -> tf.Variable:
        self._variables[name] = tf.Variable(value, trainable=trainable)
        return self._variables[name]

    def _add(self, name: str, kind: Any, *arguments: Any, gain: float = 2**0.5, **options: Any) -> Any:
        self._layers[name] = kind(*arguments, kernel_initializer=self._initializer(gain), **options)
        return self._layers[name]

    def _initializer(self, gain: float) -> Any:
        return keras.initializers.Orthogonal(gain, seed=int(self._rng.integers(2**31)))

    def linear(self, name: str, units: int, gain: float = 1.0) -> Forward:
        return self._add(name, keras.layers.Dense, units, gain=gain)

    def mlp(self, name: str, units: int, depth: int, activation: str = "swish") -> Forward:
        return _chain(
            [self._add(f"{name}{i}", keras.layers.Dense, units, activation=activation) for i in range(depth)]
        )

    def lstm(self, name: str, inputs: int, units: int) -> Recurrence:
        """TensorFlow's fused kernel, from (steps, sequences, inputs) and a memory to outputs and a memory."""
        kernel = self.variable(
            f"{name}/kernel", np.array(self._initializer(1.0)((inputs + units, 4 * units)))
        )
        bias = self.variable(
            f"{name}/bias", np.repeat(np.array([0, 1, 0, 0], np.float32), units)
        )  # slow to forget
        unused = tf.zeros(units)

        def run(steps: tf.Tensor, memory: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
            output, cell = tf.split(memory, 2, 1)
            result = tf.raw_ops.BlockLSTMV2(
                seq_len_max=tf.shape(steps, tf.int64)[0], x=steps, cs_prev=cell, h_prev=output, w=kernel,
                b=bias, wci=unused, wcf=unused, wco=unused,
            )  # fmt: skip
            return result.h, tf.concat([result.h[-1], result.cs[-1]], axis=1)

        return run

    def visual_encoder(
        self, name: str, settings: NetworkSettings, camera: CameraResolution, units: int
    ) -> Forward:
        """From uint8 images to `units` float32 features. Only this part runs in reduced precision."""
        kind, normalise = settings.vis_encode_type, settings.normalize_images
        convolve = (
            self._resnet(name, normalise) if kind == "resnet" else self._plain(name, kind, camera, normalise)
        )
        dense = self._add(f"{name}/dense", keras.layers.Dense, units, dtype=self._image_dtype)

        def encode(images: tf.Tensor) -> tf.Tensor:
            maps = convolve(images)
            features = tf.cast(dense(tf.reshape(maps, (-1, int(np.prod(maps.shape[1:]))))), tf.float32)
            # Left unscaled, these grow a hundredfold in training and drown out the vector observation.
            return tf.nn.relu(
                features * tf.math.rsqrt(tf.reduce_mean(tf.square(features), 1, keepdims=True) + 1e-3)
            )

        return encode

    def _conv(self, name: str, *shape: int, **options: Any) -> Forward:
        return self._add(name, keras.layers.Conv2D, *shape, dtype=self._image_dtype, **options)

    def _plain(self, name: str, kind: str, camera: CameraResolution, normalise: bool) -> Forward:
        shapes, smallest = _CONVOLUTIONS[kind]
        if min(camera.height, camera.width) < smallest:
            raise UserError(
                f"vis_encode_type {kind} needs images of {smallest}x{smallest} or more, and these are "
                f"{camera.width}x{camera.height}. Use resnet."
            )
        height, width, channels = _reached(camera.height, shapes), _reached(camera.width, shapes), camera[2]
        top, left = (camera.height - height) // 2, (camera.width - width) // 2
        steps: list[Forward] = [
            lambda images: tf.cast(images[:, top : top + height, left : left + width], self._precision),
            _relative_light if normalise else lambda pixels: pixels - 128,
        ]
        # Scaling the first kernel costs less than scaling the images.
        on_pixels: Forward | None = _stress_colour if normalise else lambda kernel: kernel / 128
        for i, (filters, size, stride) in enumerate(shapes):
            steps.append(
                self._strided(
                    f"{name}/conv{i}", (size, size, channels, filters), stride, None if i else on_pixels
                )
            )
            channels = filters
        return _chain(steps)

    def _strided(
        self, name: str, shape: tuple[int, int, int, int], stride: int, on_pixels: Forward | None
    ) -> Forward:
        """A convolution and ReLU, rearranged for speed on a CPU."""
        weights = self.variable(f"{name}/kernel", np.array(self._initializer(2**0.5)(shape)))
        bias = self.variable(f"{name}/bias", np.zeros(shape[-1], np.float32))

        def convolve(maps: tf.Tensor) -> tf.Tensor:
            if on_pixels:
                kernel, strides = on_pixels(weights), (stride, stride)
            else:  # the gradient is quicker with neighbouring columns as channels
                channels, strides = stride * shape[2], (stride, 1)
                maps = tf.reshape(maps, (-1, maps.shape[1], maps.shape[2] // stride, channels))
                kernel = tf.reshape(weights, (shape[0], -1, channels, shape[3]))
            sums = tf.nn.conv2d(maps, tf.cast(kernel, maps.dtype), strides, "VALID")
            return tf.nn.relu(tf.nn.bias_add(sums, tf.cast(bias, maps.dtype)))

        return convolve

    def _resnet(self, name: str, normalise: bool) -> Forward:
        """IMPALA's (Espeholt et al., arXiv:1802.01561)."""
        steps: list[Forward] = [
            lambda images: tf.cast(images, self._precision),
            _relative_light if normalise else lambda pixels: pixels / 128 - 1,
        ]
        for stage, filters in enumerate(_RESNET_FILTERS):
            steps.append(self._conv(f"{name}/stage{stage}", filters, 3, padding="same", gain=1.0))
            steps.append(lambda maps: tf.nn.max_pool2d(maps, 3, 2, "SAME"))
            steps += [self._residual(f"{name}/stage{stage}/block{block}", filters) for block in range(2)]
        return _chain([*steps, tf.nn.relu])

    def _residual(self, name: str, filters: int) -> Forward:
        first = self._conv(f"{name}/conv0", filters, 3, padding="same", activation="relu")
        second = self._conv(f"{name}/conv1", filters, 3, padding="same", gain=0.1)
        return lambda maps: maps + second(first(tf.nn.relu(maps)))


def _relative_light(pixels: tf.Tensor) -> tf.Tensor:
    """The log of each value over its image's mean, so that a cave or a night looks like day."""
    mean = tf.reduce_mean(tf.cast(pixels[:, 1::4, 1::4], tf.float32), (1, 2, 3), keepdims=True)
    return tf.math.log(pixels + _BLACK) - tf.cast(tf.math.log(mean + _BLACK), pixels.dtype)


def _stress_colour(kernel: tf.Tensor) -> tf.Tensor:
    """Channels differ far less than they vary together, so left alone, colour is slow to be learned."""
    grey = tf.reduce_mean(kernel, axis=2, keepdims=True)
    return grey + _COLOUR_GAIN * (kernel - grey)


def _reached(pixels: int, shapes: list[tuple[int, int, int]]) -> int:
    """How many of an axis's pixels reach the last convolution's output. The rest need not be read."""
    for _, size, stride in shapes:
        pixels = (pixels - size) // stride + 1
    for _, size, stride in reversed(shapes):
        pixels = (pixels - 1) * stride + size
    return pixels


def _chain(steps: list[Forward]) -> Forward:
    def forward(values: tf.Tensor) -> tf.Tensor:
        for step in steps:
            values = step(values)
        return values

    return forward
