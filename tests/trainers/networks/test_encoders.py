import numpy as np
import pytest

from mlagents_wrapper.brain import CameraResolution
from trainers.extensions import BUILT_IN_ENCODERS
from trainers.networks.encoders import ImageEncoder
from trainers.networks.lighting import log_normalise
from trainers.runtime.backend import tf
from trainers.settings import NetworkSettings

IMAGES = np.random.default_rng(0).integers(256, size=(3, 64, 64, 3), dtype=np.uint8)


@pytest.mark.parametrize(
    ("kind", "margin", "depth"), [("simple", 2, 2), ("nature_cnn", 2, 3), ("fine_cnn", 0, 4)]
)
def test_folding_the_strides_leaves_each_convolution_as_it_was(kind, margin, depth):
    settings, rng = NetworkSettings(vis_encode_type=kind), np.random.default_rng(0)
    encoder = ImageEncoder("camera0", CameraResolution(64, 64, 3), settings, 8, rng, "float32")
    maps = encoder.body(IMAGES.astype(np.float32))
    plain = (IMAGES[:, margin : 64 - margin, margin : 64 - margin] - np.float32(128)) / 128
    for layer in encoder.body.layers[-depth:]:
        plain = tf.nn.relu(tf.nn.conv2d(plain, layer.kernel, layer.strides, "VALID") + layer.bias)
    np.testing.assert_allclose(maps, plain, atol=1e-4)


def test_each_value_is_taken_over_its_own_images_mean():
    images = IMAGES // np.uint8([1, 4, 16]).reshape(-1, 1, 1, 1)
    means = images[:, 1::4, 1::4].mean(axis=(1, 2, 3), keepdims=True)
    np.testing.assert_allclose(
        log_normalise(images.astype(np.float32)), np.log((images + 6.0) / (means + 6)), atol=1e-5
    )


def test_a_small_image_is_stretched_to_what_the_encoder_needs():
    def features(images):
        settings = NetworkSettings(vis_encode_type="nature_cnn")
        camera = CameraResolution(*images.shape[1:])
        return ImageEncoder("camera0", camera, settings, 8, np.random.default_rng(0), "float32")(images)

    small = IMAGES[:, :18, :44]
    np.testing.assert_array_equal(features(small), features(small.repeat(2, axis=1)))


def test_the_fovea_adds_features_that_see_only_the_middle():
    settings = NetworkSettings(vis_encode_type="foveal_cnn")
    camera = CameraResolution(64, 64, 3)
    body = ImageEncoder("camera0", camera, settings, 8, np.random.default_rng(0), "float32").body
    images = IMAGES.astype(np.float32)
    only_the_middle = np.zeros_like(images)
    only_the_middle[:, 24:40, 24:40] = images[:, 24:40, 24:40]
    is_same = (body(images).numpy() == body(only_the_middle).numpy()).all(axis=0)
    assert is_same[1600:].all() and len(is_same) == 1600 + 4 * 4 * 32
    assert not is_same[:1600].all()


@pytest.mark.parametrize("kind", BUILT_IN_ENCODERS)
def test_nothing_but_a_cast_reads_the_bytes_since_a_gpu_has_few_kernels_for_them(kind):
    settings = NetworkSettings(vis_encode_type=kind, normalize_images=True)
    camera = CameraResolution(30, 64, 3)
    encoder = ImageEncoder("camera0", camera, settings, 8, np.random.default_rng(0), "float32")
    traced = tf.function(encoder, autograph=False).get_concrete_function(
        tf.TensorSpec((None, *camera), tf.uint8)
    )
    readers = [
        op.type for op in traced.graph.get_operations() if tf.uint8 in [each.dtype for each in op.inputs]
    ]
    assert readers == ["Cast"]
