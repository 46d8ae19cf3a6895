import numpy as np
import pytest

from mlagents_wrapper.brain import CameraResolution
from trainers.networks.encoders import ImageEncoder
from trainers.networks.lighting import log_normalise
from trainers.runtime.backend import tf
from trainers.settings import NetworkSettings

IMAGES = np.random.default_rng(0).integers(256, size=(3, 64, 64, 3), dtype=np.uint8)


@pytest.mark.parametrize("kind", ["simple", "nature_cnn", "fine_cnn"])
def test_folding_the_strides_leaves_each_convolution_as_it_was(kind):
    settings, rng = NetworkSettings(vis_encode_type=kind), np.random.default_rng(0)
    encoder = ImageEncoder("camera0", CameraResolution(64, 64, 3), settings, 8, rng, "float32")
    crop, scale, *convolutions = encoder.body.layers
    maps = encoder.body(IMAGES)
    plain = scale(crop(IMAGES)) / 128
    for layer in convolutions:
        plain = tf.nn.relu(tf.nn.conv2d(plain, layer.kernel, layer.strides, "VALID") + layer.bias)
    np.testing.assert_allclose(maps, plain, atol=1e-4)


def test_each_value_is_taken_over_its_own_images_mean():
    images = IMAGES // np.uint8([1, 4, 16]).reshape(-1, 1, 1, 1)
    means = images[:, 1::4, 1::4].mean(axis=(1, 2, 3), keepdims=True)
    np.testing.assert_allclose(log_normalise(images), np.log((images + 6.0) / (means + 6)), atol=1e-5)


def test_a_small_image_is_stretched_to_what_the_encoder_needs():
    def features(images):
        settings = NetworkSettings(vis_encode_type="nature_cnn")
        camera = CameraResolution(*images.shape[1:])
        return ImageEncoder("camera0", camera, settings, 8, np.random.default_rng(0), "float32")(images)

    small = IMAGES[:, :18, :44]
    np.testing.assert_array_equal(features(small), features(small.repeat(2, axis=1)))
