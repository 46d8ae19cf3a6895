import json

import numpy as np
import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from mlagents_wrapper import MineRLToMLAgentWrapper
from mlagents_wrapper.support.errors import UserError
from tests.helpers import toys
from tests.helpers.learning import BRAIN, PPO, SMALL, cloned, record_expert
from trainers import BCTrainer, Buffer, Policy, PPOTrainer, UnityTrainerException
from trainers.data.minibatches import DemoBatches
from trainers.runtime.model_file import read_stored, write_stored
from trainers.settings import ImitationSettings, NetworkSettings


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    root = tmp_path_factory.mktemp("expert")
    record_expert(root, "image", episodes=10)
    return root


def ml_agents_loop(trainer, steps):
    env = MineRLToMLAgentWrapper(toys.image())
    current = env.reset(0)
    for _ in range(steps):
        decided = trainer.policy.get_action(current)
        following = env.step(decided.action)
        trainer.add_experiences(current, following, decided.outputs)
        trainer.process_experiences(current, following)
        if trainer.is_ready_update():
            trainer.update_policy()
        current = following


def tags(folder):
    return set(EventAccumulator(str(folder)).Reload().Tags()["tensors"])


def test_ml_agents_own_loop_trains_and_tensorboard_gets_its_tags(tmp_path):
    parameters = PPO | {"buffer_size": 50, "summary_freq": 50, "summary_path": tmp_path}
    trainer = PPOTrainer(BRAIN, 3, parameters, True, False, 0, "run")
    ml_agents_loop(trainer, 66)
    assert trainer.step == 60  # the steps that only reset are not experience
    assert len(trainer.reward_buffer) == 3
    assert len(trainer.training_buffer.update_buffer["actions"]) == 10
    assert tags(tmp_path) >= {
        "Environment/Cumulative Reward",
        "Environment/Episode Length",
        "Policy/Value Estimate",
        "Policy/Entropy",
        "Policy/Learning Rate",
        "Losses/Value Loss",
        "Losses/Policy Loss",
    }
    trainer.write_summary()
    rows = map(json.loads, (tmp_path / "metrics.jsonl").read_text().splitlines())
    assert sum(row.get("Environment/Episodes", 0) for row in rows) == 6


def test_bc_holds_out_whole_streams_and_reports_their_loss(data, tmp_path):
    trainer = cloned(data, steps=5, held_out_share=0.3, summary_freq=5, summary_path=tmp_path)
    trainer.demonstration_buffer.shuffle()
    trainer.demonstration_buffer = trainer.demonstration_buffer
    held = trainer.demonstration_buffer.update_buffer["episode"].take(trainer._held_out)
    assert np.unique(held, return_counts=True)[1].tolist() == [10, 10, 10]
    assert tags(tmp_path) >= {
        "Losses/Cloning Loss",
        "Losses/Held-out Cloning Loss",
        "Held-out Accuracy/attack",
    }


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"batch_size": 8, "max_steps": 1}, "'learning_rate' is missing"),
        (SMALL | {"max_steps": "lots"}, "'lots' for 'max_steps'"),
        (SMALL | {"max_steps": 1, "lamda": 1}, "'lamda'; the nearest valid key is 'lambd'"),
    ],
)
def test_a_missing_or_bad_hyperparameter_names_the_key_and_the_brain(parameters, message):
    with pytest.raises(UnityTrainerException, match=f"MineRLObtainDiamond-v0.*{message}"):
        PPOTrainer(BRAIN, 1, parameters, True, False, 0, "run")


def test_bc_without_demonstrations_names_demo_path():
    with pytest.raises(UnityTrainerException, match=r"demo_path.*MineRLObtainDiamond-v0"):
        BCTrainer(BRAIN, SMALL | {"max_steps": 1}, True, False, 0, "run")


def test_a_saved_policy_acts_the_same_and_knows_its_wrapper_settings(tmp_path):
    env = MineRLToMLAgentWrapper(toys.image(), {"frame_skip": 3, "camera_bins": [7]})
    policy, info = Policy(env.brain_parameters, NetworkSettings(hidden_units=8), seed=1), env.reset(0)
    policy.save(tmp_path)
    loaded = Policy.load(tmp_path, seed=2)
    assert loaded.brain == env.brain_parameters
    assert (
        loaded.get_action(info, deterministic=True).action
        == policy.get_action(info, deterministic=True).action
    ).all()


def test_loading_continues_with_the_step_and_the_optimiser(data, tmp_path):
    first = cloned(data, steps=7, model_path=tmp_path)
    first.save_model()
    second = cloned(data, steps=3, load=True, model_path=tmp_path)
    assert second.step == second._optimizer.state()["steps"].numpy() == 10
    with pytest.raises(UserError, match="hidden_units = 32, and this run has 16"):
        cloned(data, load=True, model_path=tmp_path, hidden_units=16)


def test_files_that_are_not_todays_models_are_refused_by_name(tmp_path, monkeypatch):
    path = tmp_path / "model.npz"
    with pytest.raises(UserError, match="no model at"):
        read_stored(path)
    np.savez(path, **{"header.json": np.array([print], object)})
    with pytest.raises(UserError, match="damaged"):
        read_stored(path)
    with monkeypatch.context() as patch:
        patch.setattr("trainers.runtime.model_file.FORMAT_VERSION", 99)
        write_stored(path, {}, {})
    with pytest.raises(UserError, match="format 99"):
        read_stored(path)


@pytest.mark.parametrize(("balance", "share"), [(0, 0.1), (0.5, 0.25), (1, 0.5)])
def test_stage_balance_draws_a_short_stage_more_often(balance, share):
    buffer = Buffer()
    for _ in range(2):  # each episode has 10 steps up to its reward, and 90 after it
        steps = np.arange(100)
        columns = {"rewards": steps == 9, "done": steps == 99, "actions": np.tile(steps[:, None] < 10, 12)}
        for key, column in columns.items():
            buffer.update_buffer[key].extend(column)
    batches = DemoBatches(buffer, BRAIN, {}).shuffled(
        np.arange(200), 200, np.random.default_rng(0), ImitationSettings(stage_balance=balance)
    )
    assert next(batches)["actions"].mean() == pytest.approx(share, abs=0.011)
