"""Lower bounds on the sizes of the networks and their data, worked out without TensorFlow."""

import math

from mlagents_wrapper.brain import BrainParameters, CameraResolution, vector_length
from trainers.settings import NetworkSettings

# Filters, kernel size and stride of each convolution.
CONVOLUTIONS = {
    "simple": [(16, 8, 4), (32, 4, 2)],
    "nature_cnn": [(32, 8, 4), (64, 4, 2), (64, 3, 1)],
    "fine_cnn": [(16, 4, 2), (32, 3, 2), (64, 3, 2), (64, 3, 1)],
}
RESNET_FILTERS = (16, 32, 32)
# Each pooling of the resnet halves a side, rounding up, as a kernel of 1 with a stride of 2 would.
_REDUCTIONS = CONVOLUTIONS | {"resnet": [(filters, 1, 2) for filters in RESNET_FILTERS]}


def output_side(pixels: int, shapes: list[tuple[int, int, int]]) -> int:
    for _, size, stride in shapes:
        pixels = (pixels - size) // stride + 1
    return max(pixels, 0)


def encoder_weights(brain: BrainParameters, settings: NetworkSettings, units: int, layers: int) -> int:
    """From the observations through `layers` hidden layers. The convolutions' few are left out."""
    maps = sum(_map_values(camera, settings) for camera in brain.camera_resolutions)
    return maps * units + trunk_weights(brain, units, layers)


def trunk_weights(brain: BrainParameters, units: int, layers: int) -> int:
    return (units * len(brain.camera_resolutions) + vector_length(brain) + units * (layers - 1)) * units


def lstm_weights(settings: NetworkSettings) -> int:
    units = settings.memory_size // 2 * settings.use_recurrent
    return 4 * units * (settings.hidden_units + units)


def observation_bytes(brain: BrainParameters) -> int:
    return sum(map(math.prod, brain.camera_resolutions)) + 4 * vector_length(brain)


def activation_bytes(brain: BrainParameters, settings: NetworkSettings) -> int:
    """What a gradient step keeps of each row: its pixels in bfloat16 at least, and each layer's output."""
    outputs = settings.hidden_units * settings.num_layers + settings.memory_size * settings.use_recurrent
    return 2 * sum(map(math.prod, brain.camera_resolutions)) + 4 * outputs


def _map_values(camera: CameraResolution, settings: NetworkSettings) -> int:
    if not (shapes := _REDUCTIONS.get(settings.vis_encode_type)):  # a user's encoder may give any number
        return 1
    return output_side(camera.height, shapes) * output_side(camera.width, shapes) * shapes[-1][0]
