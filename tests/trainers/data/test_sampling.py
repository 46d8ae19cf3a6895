"""Which demonstrated steps are drawn, and how their frames are varied."""

import numpy as np
import pytest

from mlagents_wrapper.tasks import BUTTONS, ITEMS, get_task
from tests.helpers.streams import DIAMOND, idle_episode, write_stream
from trainers import BCTrainer, demo_to_buffer
from trainers.data.augmentation import Jitter, draw_jitter, jittered
from trainers.data.minibatches import DemoBatches
from trainers.data.step_weights import rare_gain_nearness
from trainers.settings import ImitationSettings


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


def test_jitter_moves_and_recolours_a_sequences_frames_alike():
    frames = np.zeros((4, 8, 8, 3), np.uint8)
    frames[:, 4, 4] = 10, 20, 200
    swap = np.eye(3, dtype=np.float32)[::-1]
    moved = jittered(frames, Jitter(np.array([[1, -2], [0, 0]]), np.stack([swap, 2 * swap[::-1]])))
    assert np.argwhere(moved.any(axis=3)).tolist() == [[0, 5, 2], [1, 5, 2], [2, 4, 4], [3, 4, 4]]
    assert moved[0, 5, 2].tolist() == [200, 20, 10] and moved[3, 4, 4].tolist() == [20, 40, 255]


@pytest.mark.parametrize("channels", [1, 3, 4])
def test_jitter_of_no_strength_changes_nothing(channels):
    rng = np.random.default_rng(0)
    frames = rng.integers(256, size=(5, 6, 7, channels), dtype=np.uint8)
    assert (jittered(frames, draw_jitter(5, 0, 0, rng)) == frames).all()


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
