"""What followed each step, against numbers worked by hand."""

import keras
import numpy as np
import pytest

import trainers
from mlagents_wrapper.support.errors import UserError
from mlagents_wrapper.workers.env_group import gymnasium_spec
from mlagents_wrapper.workers.env_pool import EnvPool
from mlagents_wrapper.workers.processes import InlineWorker
from tests.helpers.learning import BRAIN, PPO, SMALL, expert_buffer, gym_spec, learn, trained_on
from tests.helpers.streams import frame_numbers, idle_episode, write_stream
from trainers.networks.policy_network import blank_batch

OUTCOMES = "discounted_returns", "done", "next_observation"
HALVING = {"reward_signals": {"extrinsic": {"gamma": 0.5}}}


class Keeper(trainers.OnPolicyTrainer):
    def learn(self):
        self.seen = next(self.minibatches("rewards", *OUTCOMES))
        self.steps = {key: self.rollout[key] for key in ("vector_obs", "rewards", "discounted_returns")}
        self.is_last = self.rollout.is_last


def demonstrated(root, **changes):
    for name, rewards in (("a", [0, 4, 0, 0, 8]), ("b", [0, 0, 16])):
        write_stream(root, name, idle_episode(len(rewards), rewards))
    parameters = (
        SMALL | HALVING | {"max_steps": 1, "demo_path": root, "demonstrations": {"require_success": False}}
    )
    return next(Keeper(BRAIN, parameters | changes).demonstration_batches(*OUTCOMES))


@pytest.mark.parametrize("network", [{}, {"use_recurrent": True, "sequence_length": 2, "memory_size": 4}])
def test_in_demonstrations(tmp_path, network):
    batch = demonstrated(tmp_path, **network)
    real = batch["masks"] > 0
    ticks = [frame_numbers(batch[key][real]) - 1000 for key in ("visual_obs0", "next_visual_obs0")]
    rows = zip(*ticks, batch["discounted_returns"][real], batch["done"][real], strict=True)
    first = [(0, 1, 2.5, 0), (1, 2, 5, 0), (2, 3, 2, 0), (3, 4, 4, 0), (4, 4, 8, 1)]
    second = [(0, 1, 4, 0), (1, 2, 8, 0), (2, 2, 16, 1)]
    assert sorted(rows) == sorted(first + second)


def test_the_next_frame_is_mirrored_with_its_step(tmp_path):
    batch = demonstrated(tmp_path, mirror=True)
    now, following = (frame_numbers(batch[key]) for key in ("visual_obs0", "next_visual_obs0"))
    is_plain = np.isin(now, range(1000, 1005))
    assert 0 < is_plain.sum() < len(now)
    assert np.array_equal(np.isin(following, range(1000, 1005)), is_plain)


def test_in_play():
    parameters = PPO | HALVING | {"buffer_size": 64, "batch_size": 64}
    spec = gymnasium_spec("CartPole-v1")
    trainer = Keeper(spec.make().brain_parameters, parameters)
    with EnvPool(spec, 1, workers=1, patience=1, start_worker=InlineWorker) as pool:
        learn(pool, trainer, 70)
    seen = trainer.seen
    # CartPole pays 1 a step, moves the cart by its speed for 0.02 s, and ends once the pole leans 12°.
    place, speed, _, _ = seen["vector_obs"].T
    assert np.allclose(seen["next_vector_obs"][:, 0], place + 0.02 * speed, atol=1e-6)
    assert np.array_equal(seen["done"], np.abs(seen["next_vector_obs"][:, 2]) > np.radians(12))
    assert seen["done"].any()
    first_end = trainer.is_last.argmax()
    assert trainer.steps["discounted_returns"][first_end - 2 : first_end + 1].tolist() == [1.75, 1.5, 1]


class Foresight(keras.layers.Layer):
    outcomes = OUTCOMES

    def __init__(self, brain):
        super().__init__()

    def call(self, features, batch):
        nothing_to_come = keras.ops.cast(batch["discounted_returns"] == batch["rewards"], "float32")
        return nothing_to_come + batch["done"] + 0 * batch["next_vector_obs"][:, 0]


def test_an_auxiliary_loss_gets_them_in_cloning_and_in_ppo(own_extensions):
    """One step in five meets the toy's time limit. That ends a recording, but play has a next observation.

    The expert never misses, so all of its rewards are 0.
    """
    trainers.register_auxiliary_loss("foresight", Foresight)
    asked = {"auxiliary_losses": {"foresight": 1}, "max_steps": 300}
    brain = gym_spec("Aim").make().brain_parameters
    cloner = trainers.BCTrainer(brain, SMALL | asked, demonstrations=expert_buffer("Aim"))
    cloner.update_policy()
    for trainer, expected in ((cloner, 1.2), (trained_on("Aim", asked), 0.2)):
        assert np.mean(trainer.stats["Losses/Auxiliary foresight"]) == pytest.approx(expected, abs=0.06)


def test_an_unknown_outcome_is_named(tmp_path):
    write_stream(tmp_path)
    batches = Keeper(BRAIN, SMALL | {"max_steps": 1, "demo_path": tmp_path}).demonstration_batches("returns")
    with pytest.raises(UserError, match=r"no outcome 'returns'.*discounted_returns"):
        next(batches)


def test_with_no_demonstrations_named_none_are_looked_for():
    with pytest.raises(UserError, match="as demo_path"):
        next(Keeper(BRAIN, SMALL | {"max_steps": 1}).demonstration_batches())


def test_a_subclass_keeps_its_own_gamma_and_features():
    trainer = Keeper(BRAIN, SMALL | {"max_steps": 1})
    trainer.gamma = 0.25
    step = trainer.gradient_step(
        lambda chosen, batch: (keras.ops.mean(chosen.entropy()), {"Seen": batch["features"][0]})
    )
    step({**blank_batch(trainer.policy.network.layout), "features": np.full(2, trainer.gamma, np.float32)})
    assert trainer.stats["Seen"] == [0.25]


def test_the_next_features_are_of_the_next_frame_though_this_one_is_encoded_already():
    trainer = Keeper(BRAIN, SMALL | {"max_steps": 1})
    network = trainer.policy.network
    dark = blank_batch(network.layout)
    lit = dark | {"visual_obs0": dark["visual_obs0"] + 200}
    batch = dark | {"encoded_images": network.images_part(network(dark).features)}
    following = trainer.next_features(batch | {"next_visual_obs0": lit["visual_obs0"]})
    assert np.array_equal(following, network(lit).features)
    assert not np.array_equal(following, network(dark).features)
