"""What helps to clone a game with a fixed camera: a subtracted background, gaps and anticipated actions."""

import numpy as np
import pytest

from mlagents_wrapper.brain import BrainParameters, CameraResolution
from mlagents_wrapper.formats.trajectory import trajectory
from mlagents_wrapper.support.errors import UserError
from trainers import BCTrainer, Policy
from trainers.data.augmentation import draw_gaps, with_gaps
from trainers.data.from_episodes import trajectory_buffer
from trainers.data.minibatches import DemoBatches
from trainers.data.observations import observation_layout
from trainers.settings import ImitationSettings, NetworkSettings

BRAIN = BrainParameters("Toy", 1, 1, [CameraResolution(20, 20, 1)], [3], ["action0"], "discrete")
SCENERY = np.random.default_rng(0).integers(0, 200, (20, 20, 1), np.uint8)


def episode(actions, first=0):
    """Its vector is the step's number. One pixel of the scenery is 40 brighter on every other step."""
    steps = np.arange(len(actions) + 1)
    frames = np.repeat(SCENERY[None], len(steps), axis=0)
    frames[1::2, 5, 5] += 40
    return trajectory([frames], first + steps[:, None], np.array(actions)[:, None], steps[1:] * 0, done=True)


@pytest.mark.parametrize("length", [1, 3])
def test_an_idle_step_takes_an_action_that_is_near_and_in_its_own_episode(length):
    buffer = trajectory_buffer([episode([0, 0, 0, 1, 0, 2, 0]), episode([1, 0, 2], first=7)], BRAIN, length)
    demos = DemoBatches(buffer, BRAIN, observation_layout(BRAIN, NetworkSettings()))
    entries = np.arange(demos.entries)
    batch = next(demos.shuffled(entries, 99, np.random.default_rng(0), ImitationSettings(anticipation=2)))
    real = batch["masks"] > 0
    in_order = np.argsort(batch["vector_obs"][real, 0])
    assert batch["actions"][real, 0][in_order].tolist() == [0, 1, 1, 1, 2, 2, 0, 1, 2, 2]
    assert demos.steps().actions.sum() == 6  # the held-out report keeps the true labels


def test_the_background_is_the_demonstrations_mean_and_stays_with_the_model(tmp_path):
    settings = {
        "trainer": "offline_bc",
        "max_steps": 1,
        "batch_size": 4,
        "learning_rate": 1e-3,
        "hidden_units": 8,
        "precision": "float32",
        "subtract_background": True,
        "model_path": tmp_path,
    }
    played = episode([0, 1] * 4)
    trainer = BCTrainer(BRAIN, settings, demonstrations=trajectory_buffer([played], BRAIN, 1))
    trainer.update_policy()
    trainer.save_model()
    played.visual_observations[0][:] = 0
    tuned = BCTrainer(
        BRAIN, settings | {"init_path": tmp_path}, demonstrations=trajectory_buffer([played], BRAIN, 1)
    )

    expected = np.full((20, 20, 1), 128.0)
    expected[5, 5] -= 20 * 16  # half the flicker, at the greatest gain
    for policy in (Policy.load(tmp_path, precision="float32"), tuned.policy):
        np.testing.assert_allclose(
            policy.network.encoders[0].background(np.float32(SCENERY[None]))[0], expected
        )

    encoder_only = settings | {"init_path": tmp_path, "init_weights": "image_encoder"}
    moved = BCTrainer(BRAIN, encoder_only, demonstrations=trajectory_buffer([played], BRAIN, 1))
    assert np.all(moved.policy.network.encoders[0].background(0 * SCENERY[None]) == 128)

    with pytest.raises(UserError, match="each rescale the pixels"):
        BCTrainer(BRAIN, settings | {"normalize_images": True})


def test_gaps_show_the_mean_frame_in_whole_squares_and_in_every_channel():
    frames = np.zeros((200, 24, 36, 2), np.uint8)
    frames[::2] = 200
    gaps = draw_gaps(200, 0.4, np.random.default_rng(0))._replace(corner=np.zeros(2))
    shown = with_gaps(frames, gaps)
    is_hidden = shown != frames
    assert (shown[is_hidden] == 100).all()
    assert is_hidden.mean() == pytest.approx(0.4, abs=0.01)
    squares = is_hidden.reshape(200, 12, 2, 12, 3, 2)
    assert np.array_equal(squares.all(axis=(2, 4, 5)), squares.any(axis=(2, 4, 5)))


def test_anticipation_is_refused_where_an_action_may_be_forbidden():
    masked = episode([0, 1])
    masked.action_masks = np.ones((3, 3), bool)
    demos = DemoBatches(trajectory_buffer([masked], BRAIN, 1), BRAIN, {})
    with pytest.raises(UserError, match="masks forbid"):
        next(demos.shuffled(np.arange(2), 2, np.random.default_rng(0), ImitationSettings(anticipation=1)))
