"""Which demonstrated steps are drawn, and how their frames are varied."""

from itertools import islice

import numpy as np
import pytest
from scipy import ndimage

from mlagents_wrapper.tasks import BUTTONS, ITEMS, get_task
from tests.helpers.streams import DIAMOND, busy_episode, idle_episode, write_stream
from trainers import BCTrainer, demo_to_buffer
from trainers.data.augmentation import draw_jitter, jittered
from trainers.data.minibatches import DemoBatches
from trainers.data.observations import observation_layout
from trainers.data.step_weights import rare_gain_nearness
from trainers.settings import ImitationSettings, NetworkSettings


def test_nearness_halves_every_16_decisions_before_a_rare_gain_and_stays_in_its_episode():
    gained, begins = np.zeros((100, 1, 3), bool), np.isin(np.arange(100), (0, 40))
    gained[:20, 0, 0] = gained[72, 0, 1] = True
    nearness = rare_gain_nearness(gained, begins)
    assert nearness[[40, 56, 72]].tolist() == pytest.approx([0.25, 0.5, 1])
    assert not nearness[:40].any() and not nearness[73:].any()
    assert not rare_gain_nearness(gained[:, :, :0], begins).any()


@pytest.mark.parametrize("length", [1, 4])
def test_the_steps_before_a_rare_item_are_drawn_more_often(tmp_path, length):
    episode = idle_episode(400, [1024])
    episode.inventory[:, ITEMS.index("dirt")] = np.arange(401) // 20
    episode.inventory[300:, ITEMS.index("iron_ore")] = 1
    episode.actions.buttons[284:300] = True
    write_stream(tmp_path, episode=episode)
    brain, buffer = demo_to_buffer(tmp_path, length)
    assert np.flatnonzero(buffer.update_buffer.gained[:][..., ITEMS.index("iron_ore")]).tolist() == [299]

    def share(weight):
        demos, settings = DemoBatches(buffer, brain, {}), ImitationSettings(rare_gain_weight=weight)
        batches = demos.shuffled(np.arange(demos.entries), 400, np.random.default_rng(0), settings)
        return next(batches)["actions"].any(axis=1).mean()

    assert share(0) == 0.04 and 0.12 < share(4) < 0.15


def no_jitter(entries):
    return draw_jitter(entries, ImitationSettings(), np.random.default_rng(0))


def test_jitter_moves_and_recolours_a_sequences_frames_alike():
    frames = np.zeros((4, 8, 8, 3), np.uint8)
    frames[:, 4, 4] = 10, 20, 200
    swap = np.eye(3, dtype=np.float32)[::-1]
    jitter = no_jitter(2)._replace(
        offsets=np.array([[1, -2], [0, 0]]), colours=np.stack([swap, 2 * swap[::-1]])
    )
    moved = jittered(frames, jitter)
    assert np.argwhere(moved.any(axis=3)).tolist() == [[0, 5, 2], [1, 5, 2], [2, 4, 4], [3, 4, 4]]
    assert moved[0, 5, 2].tolist() == [200, 20, 10] and moved[3, 4, 4].tolist() == [20, 40, 255]


@pytest.mark.parametrize("channels", [1, 3, 4])
def test_jitter_of_no_strength_changes_nothing(channels):
    frames = np.random.default_rng(0).integers(256, size=(5, 6, 7, channels), dtype=np.uint8)
    assert (jittered(frames, no_jitter(5)) == frames).all()


@pytest.mark.parametrize("channels", [1, 3])
def test_any_shift_blur_and_contrast_are_what_scipy_gives(channels):
    rng = np.random.default_rng(0)
    frames = rng.integers(256, size=(200, 6, 7, channels), dtype=np.uint8)
    jitter = no_jitter(200)._replace(
        offsets=rng.integers(-16, 17, (200, 2)) // rng.integers(1, 9, (200, 1)),
        blurs=rng.uniform(-1, 1, 200),
        contrasts=rng.uniform(0.5, 1.5, 200),
    )
    for i, redrawn in enumerate(jittered(frames, jitter)):
        wide = np.pad(frames[i].astype(float), ((17, 17), (17, 17), (0, 0)), "edge")
        wide += jitter.blurs[i] * (ndimage.uniform_filter(wide, (3, 3, 1)) - wide)
        moved = np.roll(wide, jitter.offsets[i], (0, 1))[17:-17, 17:-17]
        expected = moved.mean() + jitter.contrasts[i] * (moved - moved.mean())
        np.testing.assert_allclose(redrawn, expected.clip(0, 255), atol=0.51)


def test_noise_is_in_proportion_to_a_frames_brightness():
    frames = np.broadcast_to(np.uint8([20, 100]).reshape(2, 1, 1, 1), (2, 64, 64, 3))
    noisy = jittered(frames, no_jitter(2)._replace(noise_levels=np.array([0.1, 0.1])))
    assert noisy.std(axis=(1, 2, 3)) == pytest.approx([2, 10], rel=0.05)


def test_a_seed_gives_the_same_batches_on_any_number_of_cores(tmp_path, monkeypatch):
    write_stream(tmp_path, episode=busy_episode(90))
    brain, buffer = demo_to_buffer(tmp_path, 1)
    demos = DemoBatches(buffer, brain, observation_layout(brain, NetworkSettings()))
    settings = ImitationSettings(mirror=True, image_noise=0.1, image_dropout=0.1, vector_dropout=0.5)

    def batches(cores):
        monkeypatch.setattr("loky.cpu_count", lambda: cores)
        return list(islice(demos.shuffled(np.arange(90), 8, np.random.default_rng(0), settings), 30))

    alone = batches(1)
    np.testing.assert_equal(batches(4), alone)
    assert len({batch["vector_scale"].tobytes() for batch in alone}) == 30


def test_a_flagged_clone_plays_as_the_curated_runs_do(tmp_path):
    iron = get_task("MineRLObtainIronPickaxe-v0")
    runs = {"won": (DIAMOND, [1024], "forward"), "lost": (DIAMOND, [], "back"), "iron": (iron, [256], "back")}
    for name, (task, rewards, button) in runs.items():
        episode = idle_episode(30, rewards, task)
        episode.actions.buttons[:, BUTTONS.index(button)] = True
        write_stream(tmp_path, f"v3_{name}", episode, task)
    brain, buffer = demo_to_buffer(tmp_path, 1, demonstrations={"extra": {DIAMOND.env_id: 1, iron.env_id: 1}})
    flags = DemoBatches(buffer, brain, {}).take(np.array([0, 30, 60]))["run_flags"]
    assert flags.tolist() == [[0, 0], [1, 0], [0, 1]]
    assert [run["rewards"].sum() for run in DemoBatches(buffer, brain, {}).streams()] == [1024]

    settings = {"max_steps": 100, "batches_per_epoch": 100, "batch_size": 30, "learning_rate": 0.01}
    settings |= {"flag_extra_runs": True, "blind_branches": ["move"], "held_out_share": 0, "hidden_units": 8}
    trainer = BCTrainer(brain, settings, demonstrations=buffer)
    trainer.update_policy()
    observed = buffer.update_buffer.take(np.array([65]), ["visual_obs0", "vector_obs"])
    assert trainer.policy.network(observed).distribution.sample(0.0)[0, 0] == 1
