"""Actions that are partly continuous and partly discrete, and values whose bounds are far from 0."""

import pickle
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from google.protobuf.proto import serialize_length_prefixed

from mlagents_wrapper.formats.demo.messages import BRAIN_POSITION, Brain, Header, Record
from mlagents_wrapper.support.errors import UserError
from tests.helpers.command_line import result_of
from tests.helpers.learning import (
    PPO,
    SMALL,
    expert_buffer,
    gym_pool,
    gym_spec,
    learn,
    saved_expert,
    score_on,
    trained_on,
)
from trainers import BCTrainer, OnlineBCTrainer, Policy, PPOTrainer, demo_to_buffer
from trainers.networks.heads import action_features
from trainers.runtime.backend import tf
from trainers.runtime.model_file import read_stored, write_stored
from trainers.settings import NetworkSettings

THROW = "tests.helpers.gym_toys:Throw-v0"
BRAIN = gym_spec("Throw").make().brain_parameters
# Getting only the hand right scores 2 at best, and only the force 2.5.
BOTH_LEARNED = 3.5


@pytest.fixture(scope="module")
def expert(tmp_path_factory):
    return saved_expert("Throw", tmp_path_factory.mktemp("expert"))


def test_ppo_learns_both_parts():
    trainer = trained_on("Throw", {"max_steps": 8000, "learning_rate": 2e-2, "per_branch_loss": True})
    assert score_on("Throw", trainer.policy) > BOTH_LEARNED


def test_cloning_learns_both_parts(expert):
    assert score_on("Throw", Policy.load(expert)) > BOTH_LEARNED


def test_dagger_learns_both_parts(expert):
    parameters = {"brain_to_imitate": expert, "buffer_size": 200, "batches_per_epoch": 100}
    trainer = OnlineBCTrainer(BRAIN, SMALL | parameters | {"max_steps": 800, "learning_rate": 1e-2})
    with gym_pool("Throw") as pool:
        learn(pool, trainer, 800)
    assert score_on("Throw", trainer.policy) > BOTH_LEARNED


def test_a_clone_keeps_its_skill_under_every_signal(expert):
    signals = {"extrinsic": {}, "curiosity": {}, "gail": {"demo_path": "shown", "use_actions": True}}
    parameters = {"init_path": expert, "max_steps": 300, "learning_rate": 1e-4, "reward_signals": signals}
    trainer = trained_on("Throw", parameters, demonstrations={"shown": expert_buffer("Throw", 20)})
    assert trainer.stats["Losses/Clone KL"][0] == pytest.approx(0, abs=1e-4)
    assert trainer.stats["Losses/Inverse Loss"][0] < 3  # in the env's units it would be over 10,000
    assert score_on("Throw", trainer.policy) > BOTH_LEARNED


def test_the_held_out_report_scores_the_branch(expert):
    trainer = BCTrainer(BRAIN, PPO | {"init_path": expert}, demonstrations=expert_buffer("Throw", 20))
    assert trainer.report()["accuracy"] == {"action1": 1}


def test_the_network_sees_values_within_their_bounds():
    features = action_features(tf.constant([[125.0, 2], [200, 0], [0, 0]]), BRAIN)
    assert features.numpy().tolist() == [[-0.5, 0, 0, 1], [1, 1, 0, 0], [-1, 1, 0, 0]]


def test_a_model_from_before_bounds_plays_and_trains_on_unscaled(tmp_path):
    env = gym_spec("Throw").make()
    info = env.reset(0)
    Policy(BRAIN, NetworkSettings(hidden_units=32, num_layers=1)).save(tmp_path)
    scaled = Policy.load(tmp_path).get_action(info, deterministic=True).action[0, 0]
    header, arrays, _ = read_stored(tmp_path / "model.npz")
    del header["brain"]["action_bounds"]
    write_stored(tmp_path / "model.npz", header, arrays)

    started = PPOTrainer(BRAIN, 10, PPO | {"init_path": tmp_path, "model_path": tmp_path / "run"})
    started.save_model()
    resumed = PPOTrainer(BRAIN, 10, PPO | {"model_path": tmp_path / "run"}, load=True)
    for policy in (Policy.load(tmp_path), started.policy, resumed.policy):
        value = policy.get_action(info, deterministic=True).action[0, 0]
        assert value == pytest.approx((scaled - 150) / 50, abs=1e-5)


def test_a_unity_recording_with_both_parts_is_read_with_its_mask(tmp_path):
    def write(choice):
        header = Header(api_version=1, steps=3)
        seen = {"observations": [{"shape": [1], "floats": {"data": [1]}}], "forbidden": [0, 0, 1, 0]}
        with (tmp_path / "take.demo").open("wb") as file:
            serialize_length_prefixed(header, file)
            file.seek(BRAIN_POSITION)
            serialize_length_prefixed(Brain(spec={"continuous": 2, "discrete": 2, "sizes": [3, 1]}), file)
            for values, choices in (([0, 0], [0, 0]), ([0.5, -1], [choice, 0]), ([0.25, 1], [0, 0])):
                action = {"continuous": values, "discrete": choices}
                serialize_length_prefixed(Record(agent=seen, action=action), file)
            file.write(header.SerializeToString())

    write(choice=1)
    brain, buffer = demo_to_buffer(tmp_path, 1)
    assert (brain.vector_action_space_type, brain.vector_action_space_size) == ("hybrid", [2, 3, 1])
    assert buffer.update_buffer["actions"][:].tolist() == [[0.5, -1, 1, 0], [0.25, 1, 0, 0]]
    assert buffer.update_buffer["action_mask"][0].tolist() == [True, True, False, True]
    write(choice=3)
    with pytest.raises(UserError, match="branch 0 should hold whole numbers below 3"):
        demo_to_buffer(tmp_path, 1)


def test_files_that_hold_what_the_env_took_are_read_in_its_order(tmp_path):
    seen = np.zeros((2, 4), np.float32)
    hands, forces = np.array([3, 1]), np.float32([[120], [180]])
    np.savez(tmp_path / "a.npz", observations=seen, **{"actions/0": hands, "actions/1": forces})
    episode = {"observation": seen, "next_observation": seen, "reward": [0, 0], "terminal": [0, 1]}
    taken = list(zip(hands.tolist(), forces, strict=True))
    (tmp_path / "a.pkl").write_bytes(pickle.dumps([episode | {"action": taken}]))
    for name in ("a.npz", "a.pkl"):
        rows = demo_to_buffer(tmp_path / name, 1, BRAIN)[1].update_buffer
        assert rows["actions"][:].tolist() == [[120, 2], [180, 0]]
    (tmp_path / "a.pkl").write_bytes(pickle.dumps([episode | {"action": [(3,), (1,)]}]))
    with pytest.raises(UserError, match="the env has action/1, and it is missing"):
        demo_to_buffer(tmp_path / "a.pkl", 1, BRAIN)


def test_each_format_records_the_same_actions(capfd, tmp_path, monkeypatch):
    minari = pytest.importorskip("minari")
    monkeypatch.chdir(tmp_path)
    read = []
    for output in ("play.demo", "play.pkl", "play-v0"):
        flags = ("--env", THROW, "--player", "random", "--episodes", 2, "--set", "num_workers=0")
        result_of(capfd, "record", *flags, "--output", output)
        read.append(demo_to_buffer(output, 1, BRAIN)[1].update_buffer["actions"][:])
    assert np.array_equal(read[0], read[1]) and np.array_equal(read[0], read[2])
    forces, hands = read[0].T
    assert len(set(forces)) == 10 and forces.min() >= 100 and set(hands) == {0, 1, 2}
    dataset = minari.MinariDataset(Path("play-v0/data"))
    assert dataset.action_space[0] == gymnasium.spaces.Box(100, 200, (1,))
    env, first = dataset.recover_environment(), dataset[0]
    env.reset(seed=next(iter(dataset.storage.get_episode_metadata([0])))["seed"])
    assert [env.step(action)[1] for action in zip(*first.actions, strict=True)] == first.rewards.tolist()


def test_a_critic_that_is_not_shared_leaves_the_policy_alone():
    def policy_gradients(shared):
        brain = gym_spec("Panel").make().brain_parameters
        trainer = PPOTrainer(brain, 10, PPO | {"shared_critic": shared, "precision": "float32"})
        network, critic = trainer.policy.network, trainer._critic
        batch = {"visual_obs0": tf.ones((2, 36, 36, 3), tf.uint8), "vector_obs": tf.ones((2, 2))}
        with tf.GradientTape() as tape:
            values = critic(network(batch).features, batch)
        theirs, own = tape.gradient(values, (network.trainable_weights, critic.trainable_weights))
        assert all(each is not None for each in own)
        assert any(name.startswith("camera") for name in critic.named_weights) != shared
        return [each for each in theirs if each is not None]

    assert policy_gradients(shared=True) and not policy_gradients(shared=False)
