"""Lower bounds on the sizes of the networks and their data, worked out without TensorFlow."""

import math

from mlagents_wrapper.brain import BrainParameters, CameraResolution, vector_length
from trainers.settings import NetworkSettings

# Filters, kernel size and stride. A pooling of the resnet's halves a side, rounding up, as (1, 2) does.
_REDUCTIONS = {
    "simple": [(16, 8, 4), (32, 4, 2)],
    "nature_cnn": [(32, 8, 4), (64, 4, 2), (64, 3, 1)],
    "resnet": [(16, 1, 2), (32, 1, 2), (32, 1, 2)],
}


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
    height, width, channels = camera
    for filters, size, stride in _REDUCTIONS[settings.vis_encode_type]:
        height, width, channels = (height - size) // stride + 1, (width - size) // stride + 1, filters
    return max(height, 0) * max(width, 0) * channels
