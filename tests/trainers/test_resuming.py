"""Checkpoints, and the schedules and random streams that they carry."""

import shutil

import numpy as np
import pytest

from mlagents_wrapper import MineRLToMLAgentWrapper
from mlagents_wrapper.support.errors import UserError
from tests.helpers.learning import BRAIN, PPO, SMALL, learn, toy_pool
from tests.helpers.streams import busy_episode, write_stream
from trainers import BCTrainer, PPOTrainer
from trainers.runtime.checkpoints import checkpoints_in
from trainers.runtime.model_file import read_stored


def test_a_users_copies_among_the_checkpoints_are_left_alone(tmp_path):
    parameters = PPO | {"model_path": tmp_path, "keep_checkpoints": 1}
    trainer = PPOTrainer(BRAIN, 1, parameters)
    trainer.save_model()
    names = "00000003_best", "00000001 keep", "7", "20261230", "00000002", "00050000"
    copies = [tmp_path / "checkpoints" / f"{name}.npz" for name in names]
    for copy in copies:
        shutil.copy(checkpoints_in(tmp_path)[0], copy)
    trainer.step = 5
    trainer.save_model()
    trainer.step = 10
    trainer.save_model()
    assert [read_stored(copy).header["about"]["step"] for copy in copies] == [0] * len(copies)
    assert [path.name for path in checkpoints_in(tmp_path)] == ["00000004.npz"]
    assert PPOTrainer(BRAIN, 1, parameters, load=True).step == 10


def test_only_the_image_encoder_is_taken_from_a_model_of_another_task(tmp_path):
    treechop = MineRLToMLAgentWrapper.get_brain_params("MineRLTreechop-v0", {"frame_skip": 2})
    BCTrainer(treechop, PPO | {"model_path": tmp_path}, False, seed=1).save_model()
    theirs, start = read_stored(tmp_path / "model.npz").arrays, PPO | {"init_path": tmp_path}
    with pytest.raises(UserError, match="init_weights=image_encoder"):
        PPOTrainer(BRAIN, 1, start)
    start["init_weights"] = "image_encoder"
    for units, parts in ((32, ("camera0",)), (8, ("camera0/conv",))):
        ours = PPOTrainer(BRAIN, 1, start | {"hidden_units": units}).policy.network.named_weights
        taken = {name for name in ours if "kernel" in name and np.array_equal(ours[name], theirs[name])}
        assert taken == {name for name in ours if "kernel" in name and name.startswith(parts)}
    with pytest.raises(UserError, match="normalize_images = False"):
        PPOTrainer(BRAIN, 1, start | {"normalize_images": True})


def test_a_resumed_clone_ends_with_the_weights_of_an_unbroken_one(tmp_path):
    write_stream(tmp_path / "data", episode=busy_episode(40))
    parameters = SMALL | {"demo_path": tmp_path / "data", "max_steps": 20, "batch_size": 8, "mirror": True}
    for name, load, updates in (("whole", False, 2), ("broken", False, 1), ("broken", True, 1)):
        trainer = BCTrainer(BRAIN, parameters | {"model_path": tmp_path / name}, load=load)
        for _ in range(updates):
            trainer.update_policy()
        trainer.save_model()
    whole, broken = (read_stored(tmp_path / name / "model.npz").arrays for name in ("whole", "broken"))
    for name, weights in whole.items():
        np.testing.assert_allclose(broken[name], weights, atol=1e-6)


def test_ppo_starts_at_its_whole_rate_and_resumes_its_random_streams(tmp_path):
    parameters = PPO | {"model_path": tmp_path, "max_steps": 512}
    trainer = PPOTrainer(BRAIN, 1, parameters)
    with toy_pool("image") as pool:
        learn(pool, trainer, 512)
    assert trainer.stats["Policy/Learning Rate"] == pytest.approx([2e-3, 1e-3], rel=0.05)
    trainer.save_model()
    resumed = PPOTrainer(BRAIN, 1, parameters, load=True)
    assert [rng.random() for rng in resumed._generators] == [rng.random() for rng in trainer._generators]
