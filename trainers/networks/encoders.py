"""Image encoders: ML-Agents' three, a finer one, and the user's own."""

from functools import partial
from typing import Any
from weakref import WeakValueDictionary

import numpy as np

from mlagents_wrapper.brain import BrainParameters, CameraResolution
from mlagents_wrapper.support.errors import UserError
from trainers.extensions import ENCODERS
from trainers.networks.background import Background
from trainers.networks.layers import RELU_GAIN, Block, Stack, dense, orthogonal, seeded_keras
from trainers.networks.lighting import log_normalise
from trainers.runtime.backend import keras, tf
from trainers.settings import NetworkSettings

# Filters, kernel size and stride of each convolution.
CONVOLUTIONS = {
    "simple": [(16, 8, 4), (32, 4, 2)],
    "nature_cnn": [(32, 8, 4), (64, 4, 2), (64, 3, 1)],
    "fine_cnn": [(16, 4, 2), (32, 3, 2), (64, 3, 2), (64, 3, 1)],
    "foveal_cnn": [(16, 4, 2), (32, 3, 2), (64, 3, 2), (64, 3, 1)],
}
_FOVEA_SIDE = 16
_FOVEA_CONVOLUTIONS = [(16, 3, 1), (32, 4, 2), (32, 3, 1)]
_RESNET_FILTERS = (16, 32, 32)
_COLOUR_GAIN = 4
# Kept to refuse a layer that two networks share, which would make PPO's frozen clone follow the policy.
_USERS_WEIGHTS = WeakValueDictionary[int, Any]()


def image_encoders(
    brain: BrainParameters, settings: NetworkSettings, units: int, rng: np.random.Generator, precision: str
) -> list["ImageEncoder"]:
    cameras = enumerate(brain.camera_resolutions)
    return [ImageEncoder(f"camera{i}", camera, settings, units, rng, precision) for i, camera in cameras]


class ImageEncoder(Block):
    """From uint8 images to `units` float32 features. Only this part runs in reduced precision."""

    def __init__(
        self,
        name: str,
        camera: CameraResolution,
        settings: NetworkSettings,
        units: int,
        rng: np.random.Generator,
        precision: str,
    ) -> None:
        super().__init__(name)
        kind = settings.vis_encode_type
        normalise = settings.normalize_images
        policy = keras.DTypePolicy("mixed_bfloat16" if precision == "bfloat16" else "float32")
        self._is_users = kind in ENCODERS
        self._pixel_dtype = "float32" if self._is_users else policy.compute_dtype
        self.background = None
        if settings.subtract_background:
            self.background = Background(camera)
        if self._is_users:
            self.body = _users_encoder(kind, camera, normalise, rng)
        elif kind == "resnet":
            self.body = _resnet(normalise, rng, policy)
        else:
            self.body = _convolutions(kind, camera, normalise, rng, policy)
        self.projection = dense("dense", units, rng, RELU_GAIN, dtype=policy)

    @property
    def user_variables(self) -> list[keras.Variable]:
        return self.body.variables if self._is_users else []

    def call(self, images: tf.Tensor, training: bool = False) -> tf.Tensor:
        images = tf.cast(images, self._pixel_dtype)  # first, since a GPU has few kernels for uint8
        # oneDNN convolves a single image a hundred times slower than two, so a lone image is doubled.
        # XLA's graph does not need that, and is the only one whose number of rows is fixed.
        rows = tf.shape(images)[0]
        if images.shape[0] is None:
            lacking = tf.maximum(2 - rows, 0)
            images = tf.concat([images, images[:lacking]], axis=0)
        if self.background is not None:
            images = self.background(images)
        maps = self.body(images, training=training)  # always given: some Keras layers default to True
        features = tf.cast(self.projection(_flattened(maps)), tf.float32)[:rows]
        # Left unscaled, these grow a hundredfold in training and drown out the vector observation.
        mean_square = tf.reduce_mean(tf.square(features), 1, keepdims=True)
        return tf.nn.relu(features * tf.math.rsqrt(mean_square + 1e-3))


def _users_encoder(kind: str, camera: CameraResolution, normalise: bool, rng: np.random.Generator) -> Stack:
    scale = log_normalise if normalise else lambda images: images / 255
    with seeded_keras(rng):
        model = ENCODERS[kind](tuple(camera))
        if not isinstance(model, keras.layers.Layer):
            raise UserError(f"The encoder {kind} must return a Keras model or layer, and returned {model!r}.")
        encoder = Stack([scale, model])
        features = encoder(tf.zeros((2, *camera)), training=False)
    if any(id(weight) in _USERS_WEIGHTS for weight in model.trainable_weights):
        raise UserError(f"The encoder {kind} reuses trainable layers. Make them anew in each call.")
    _USERS_WEIGHTS.update({id(weight): weight for weight in model.trainable_weights})
    if not tf.is_tensor(features) or features.shape[:1] != (2,) or not features.shape[1:].num_elements():
        raise UserError(f"The encoder {kind} must give one tensor, with a row of features for each image.")
    return encoder


def _convolutions(
    kind: str, camera: CameraResolution, normalise: bool, rng: np.random.Generator, policy: Any
) -> Stack:
    shapes = CONVOLUTIONS[kind]
    smallest = _input_side(1, shapes)
    layers: list[Any] = []
    if min(camera.height, camera.width) < smallest:
        camera = camera._replace(height=max(camera.height, smallest), width=max(camera.width, smallest))
        layers.append(partial(_stretched, camera=camera))
    # Pixels that no kernel reaches are cropped, evenly from both sides.
    height = _input_side(_output_side(camera.height, shapes), shapes)
    width = _input_side(_output_side(camera.width, shapes), shapes)
    if (height, width) != (camera.height, camera.width):
        layers.append(partial(_middle, height=height, width=width))
    layers.append(log_normalise if normalise else lambda images: images - 128)
    whole = _conv_layers("conv", shapes, normalise, rng, policy)
    if kind != "foveal_cnn":
        return Stack([*layers, *whole])
    middle = partial(_middle, height=_FOVEA_SIDE, width=_FOVEA_SIDE)
    fovea = _conv_layers("fovea", _FOVEA_CONVOLUTIONS, normalise, rng, policy)
    return Stack([*layers, _SideBySide([Stack(whole), Stack([middle, *fovea])])])


def _conv_layers(
    name: str, shapes: list[tuple[int, int, int]], normalise: bool, rng: np.random.Generator, policy: Any
) -> list[Any]:
    layers: list[Any] = []
    for i, (filters, size, stride) in enumerate(shapes):
        options = {"activation": "relu", "kernel_initializer": orthogonal(rng), "dtype": policy}
        if i == 0:
            layers.append(
                _PixelConv(filters, size, stride, name=f"{name}0", amplify_colour=normalise, **options)
            )
        else:
            layers.append(_FoldedConv(filters, size, stride, name=f"{name}{i}", **options))
    return layers


class _SideBySide(Stack):
    def call(self, images: tf.Tensor) -> tf.Tensor:
        return tf.concat([_flattened(layer(images)) for layer in self.layers], axis=1)


def _flattened(maps: tf.Tensor) -> tf.Tensor:
    return tf.reshape(maps, (-1, maps.shape[1:].num_elements()))


def _middle(images: tf.Tensor, height: int, width: int) -> tf.Tensor:
    """Cut by whole lines, which is several times faster than by pixels."""
    _, whole_height, whole_width, channels = images.shape
    top = (whole_height - height) // 2
    left = (whole_width - width) // 2
    lines = tf.reshape(images, (-1, whole_height, whole_width * channels))
    window = tf.slice(lines, (0, top, left * channels), (-1, height, width * channels))
    return tf.reshape(window, (-1, height, width, channels))


def _stretched(images: tf.Tensor, camera: CameraResolution) -> tf.Tensor:
    """To the camera's size, by repeating rows and columns."""
    rows = np.arange(camera.height) * images.shape[1] // camera.height
    columns = np.arange(camera.width) * images.shape[2] // camera.width
    return tf.gather(tf.gather(images, rows, axis=1), columns, axis=2)


def _output_side(pixels: int, shapes: list[tuple[int, int, int]]) -> int:
    for _, size, stride in shapes:
        pixels = (pixels - size) // stride + 1
    return pixels


def _input_side(outputs: int, shapes: list[tuple[int, int, int]]) -> int:
    for _, size, stride in reversed(shapes):
        outputs = (outputs - 1) * stride + size
    return outputs


class _FoldedConv(keras.layers.Conv2D):
    """Folds each horizontal stride into one pixel with more channels, which is faster in bfloat16."""

    def convolution_op(self, maps: tf.Tensor, kernel: tf.Tensor) -> tf.Tensor:
        down, across = self.strides
        _, height, width, channels = maps.shape
        if kernel.shape[1] % across == 0 and width % across == 0:
            maps = tf.reshape(maps, (-1, height, width // across, across * channels))
            kernel = tf.reshape(kernel, (kernel.shape[0], -1, across * channels, self.filters))
            across = 1
        return tf.nn.conv2d(maps, kernel, (down, across), "VALID")


class _PixelConv(_FoldedConv):
    """The first convolution. It rescales its kernel, which costs less than rescaling the images."""

    def __init__(self, *arguments: Any, amplify_colour: bool, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self._amplify_colour = amplify_colour

    def convolution_op(self, pixels: tf.Tensor, kernel: tf.Tensor) -> tf.Tensor:
        if self._amplify_colour:  # channels mostly vary together, so their differences are slow to learn
            grey = tf.reduce_mean(kernel, axis=2, keepdims=True)
            kernel = grey + _COLOUR_GAIN * (kernel - grey)
        else:
            kernel = kernel / 128
        return super().convolution_op(pixels, kernel)


def _resnet(normalise: bool, rng: np.random.Generator, policy: Any) -> Stack:
    """IMPALA's (Espeholt et al., arXiv:1802.01561)."""

    def conv(name: str, filters: int, gain: float, activation: str | None = None) -> Any:
        options = {"activation": activation, "kernel_initializer": orthogonal(rng, gain), "dtype": policy}
        return keras.layers.Conv2D(filters, 3, padding="same", name=name, **options)

    def residual(name: str, filters: int) -> Stack:
        return _Residual(
            [tf.nn.relu, conv("conv0", filters, RELU_GAIN, "relu"), conv("conv1", filters, 0.1)], name
        )

    layers: list[Any] = [log_normalise if normalise else lambda images: images / 128 - 1]
    for stage, filters in enumerate(_RESNET_FILTERS):
        layers += [conv(f"stage{stage}", filters, 1.0), lambda maps: tf.nn.max_pool2d(maps, 3, 2, "SAME")]
        layers.append(Stack([residual(f"block{i}", filters) for i in range(2)], f"stage{stage}"))
    return Stack([*layers, tf.nn.relu])


class _Residual(Stack):
    def call(self, maps: tf.Tensor) -> tf.Tensor:
        return maps + super().call(maps)
