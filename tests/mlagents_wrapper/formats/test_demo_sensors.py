"""Unity's sensors and action specs, as .demo files hold them."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mlagents_wrapper.brain import CameraResolution
from mlagents_wrapper.formats.demo import png
from mlagents_wrapper.support.errors import UserError
from tests.helpers.learning import SMALL
from tests.mlagents_wrapper.formats.test_awkward_files import FILES, demo
from trainers import BCTrainer, demo_to_buffer, load_demonstration


@pytest.mark.parametrize(("name", "pixel"), [("grid_sensor", [10, 20, 30, 40]), ("grey_camera", [50, 200])])
def test_a_stacked_sensor_follows_its_channel_mapping(name, pixel):
    images = demo_to_buffer(FILES / f"stacked_{name}.demo", 1)[1].update_buffer["visual_obs0"][:]
    assert images.shape == (2, 20, 20, len(pixel)) and (images == pixel).all()


@given(st.integers(1, 5), st.integers(1, 4), st.integers(0, 99))
def test_stacks_of_any_depth_survive(channels, stacks, seed):
    frames = np.random.default_rng(seed).integers(256, size=(stacks, 6, 7, channels), dtype=np.uint8)
    mapping = []
    for first in range(0, stacks * channels, channels):
        mapping += (
            [first] * 3 if channels == 1 else [*range(first, first + channels), *[-1] * (-channels % 3)]
        )
    data = b"".join(map(png.encode, frames))
    assert np.array_equal(png.decode(data, (6, 7, stacks * channels), mapping), np.dstack(frames))


@pytest.mark.parametrize("mapping", [[0, 1], [0, 0, -1], [0, 1, 2]])
def test_a_mapping_that_does_not_fit_is_refused(mapping):
    with pytest.raises(UserError, match="mapping does not make 2 channels from 1 PNGs"):
        png.decode(png.encode(np.zeros((4, 4, 2), np.uint8)), (4, 4, 2), mapping)


@pytest.mark.parametrize("shape", [(20, 24, 3), (5, 5, 3), (10, 10, 20)])
def test_the_size_of_a_png_tells_where_its_channels_are(shape):
    pixels = np.random.default_rng(0).integers(256, size=shape, dtype=np.uint8)
    for stated in (shape, (shape[2], *shape[:2])):
        assert np.array_equal(png.decode(png.encode(pixels), stated), pixels)


def test_a_float_grid_is_kept_whole_and_never_clipped():
    brain, buffer = demo_to_buffer(FILES / "float_grid_sensor.demo", 1)
    assert buffer.update_buffer["vector_obs"][:].tolist() == [[-0.5, 2, 7] * 400] * 2
    with_camera = replace(brain, camera_resolutions=[CameraResolution(20, 20, 3)])
    with pytest.raises(UserError, match=r"from 0 to 1, and an image holds -0\.5"):
        demo_to_buffer(FILES / "float_grid_sensor.demo", 1, with_camera)


def test_takes_of_one_project_get_one_brain_whatever_their_values(tmp_path):
    for name, value in (("a", 1), ("b", 7.5)):
        grid = {"shape": [2, 2, 1], "floats": {"data": [value] * 4}}
        demo(tmp_path, [{"observations": [grid]}] * 2, name=name)
    assert demo_to_buffer(tmp_path, 1)[1].update_buffer["vector_obs"][:].tolist() == [[1] * 4, [7.5] * 4]


@pytest.mark.parametrize("channel_axis", [0, 2])
def test_floats_fill_a_camera_of_the_policy(tmp_path, channel_axis):
    pixels = np.random.default_rng(0).integers(256, size=(20, 24, 3), dtype=np.uint8)
    stored = np.moveaxis(pixels, 2, channel_axis) / 255
    path = demo(
        tmp_path, [{"observations": [{"shape": stored.shape, "floats": {"data": stored.ravel()}}]}] * 2
    )
    cameras = [CameraResolution(20, 24, 3)]
    brain = replace(load_demonstration(path)[0], camera_resolutions=cameras, vector_observation_space_size=0)
    assert np.array_equal(demo_to_buffer(path, 1, brain)[1].update_buffer["visual_obs0"], [pixels])


def test_a_branch_of_one_choice_beside_continuous_actions_is_left_out_and_the_file_trains():
    path = FILES / "one_choice_branch.demo"
    brain, infos, _ = load_demonstration(path)
    assert (brain.vector_action_space_type, brain.vector_action_space_size) == ("continuous", [2])
    parameters = {"demo_path": path, "max_steps": 200, "batches_per_epoch": 200, "learning_rate": 0.003}
    trainer = BCTrainer(brain, SMALL | parameters)
    trainer.update_policy()
    played = [trainer.policy.get_action(info, deterministic=True).action[0] for info in infos[:2]]
    assert np.allclose(played, [[0, 0.5], [0.25, 0.5]], atol=0.1)
