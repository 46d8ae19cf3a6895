"""Every expected number here is worked out on paper, in the comment beside it."""

from math import log

import numpy as np
import pytest
from pytest import approx

from trainers.algorithms.returns import gae
from trainers.networks.distributions import Branches, Gaussian
from trainers.networks.losses import clipped_policy_loss, cloning_loss, value_loss
from trainers.runtime.backend import keras, tf
from trainers.runtime.optimizer import Adam


def tensor(*values):
    return tf.constant(values, tf.float32)


def test_gae_restarts_at_each_trajectory():
    # δ = 1 + .5·2 - 1, 0 + .5·4 - 2, 2 + 0 - 4 (an ending), 3 + .5·10 - 1 (a cut) = 1, 0, -2, 7; γλ = .25
    advantages = gae(
        rewards=np.array([1, 0, 2, 3]), values=np.array([1, 2, 4, 1]), next_values=np.array([2, 4, 0, 10]),
        is_last=np.array([False, False, True, True]), gamma=0.5, lambd=0.5,
    )  # fmt: skip
    assert advantages.tolist() == [1 - 0.125, -0.5, -2, 7]


def test_gae_with_lambda_one_is_the_discounted_return_less_the_value():
    rewards, values = np.random.default_rng(0).normal(size=(2, 30))
    advantages = gae(rewards, values, np.append(values[1:], 0), np.arange(30) == 29, 0.9, 1.0)
    assert advantages == approx(
        [rewards[t:] @ 0.9 ** np.arange(30 - t) - values[t] for t in range(30)], abs=1e-5
    )


@pytest.mark.parametrize(
    ("ratio", "advantage", "loss", "learns"),
    [
        (1.1, 2, -2.2, True),
        (1.5, 2, -2.4, False),
        (0.5, 2, -1.0, True),
        (1.5, -2, 3.0, True),
        (0.5, -2, 1.6, False),
    ],
)
def test_the_policy_loss_clips_only_what_would_gain(ratio, advantage, loss, learns):
    log_prob = tf.Variable([log(0.2 * ratio), 50.0])
    with tf.GradientTape() as tape:
        result = clipped_policy_loss(log_prob, tensor(log(0.2), 0), tensor(advantage, -9), 0.2, tensor(1, 0))
    assert float(result) == approx(loss, abs=1e-5)
    assert (tape.gradient(result, log_prob).numpy() != 0).tolist() == [learns, False]


def test_the_value_loss_averages_over_signals_and_real_steps():
    # ((1 + 9) / 2 + (0 + 4) / 2) / 2
    assert float(value_loss(tensor([1, 3], [0, 2], [99, 99]), tf.zeros((3, 2)), tensor(1, 1, 0))) == 3.5


def two_branches(allowed=None):
    return Branches.from_logits(tf.math.log(tensor([1, 3, 1, 1, 2], [1, 3, 1, 1, 2])), [2, 3], allowed)


def test_the_cloning_loss_adds_branches_and_averages_steps():
    # The branches are (1/4, 3/4) and (1/4, 1/4, 1/2).
    log_probs = two_branches().log_probs(tf.constant([[1, 2], [0, 0]]))
    assert float(cloning_loss(log_probs, tensor(1, 1))) == approx(-(log(3 / 8) + log(1 / 16)) / 2)
    assert float(cloning_loss(log_probs, tensor(0, 1))) == approx(log(16))


def test_entropy_and_kl_of_branches():
    assert two_branches().entropy()[0].numpy() == approx((2 * log(2) - 0.75 * log(3)) + 1.5 * log(2))
    uniform = Branches.from_logits(tf.zeros((2, 5)), [2, 3])
    expected = 0.5 * log(2) + 0.5 * log(2 / 3) + 2 / 3 * log(4 / 3) + 1 / 3 * log(2 / 3)
    assert two_branches().kl_from(uniform.parameters)[0].numpy() == approx(expected, abs=1e-6)


def test_sampling_follows_the_probabilities_and_the_mask():
    noise = np.random.default_rng(0).gumbel(size=(4000, 2, 2, 3)).astype(np.float32)
    actions = two_branches(tf.constant([[True] * 5, [True, True, True, True, False]])).sample(noise).numpy()
    assert np.bincount(actions[:, 0, 0]) / 4000 == approx([0.25, 0.75], abs=0.03)
    assert np.bincount(actions[:, 0, 1]) / 4000 == approx([0.25, 0.25, 0.5], abs=0.03)
    assert np.bincount(actions[:, 1, 1]) / 4000 == approx([0.5, 0.5], abs=0.03)


def test_gaussian():
    wide, unit = Gaussian(tensor([[1], [log(2)]])), Gaussian(tensor([[0], [0]]))
    assert wide.log_probs(tensor([3])).numpy() == approx(-0.5 - log(2) - 0.9189385)
    assert wide.entropy().numpy() == approx(log(2) + 1.4189385)
    assert wide.kl_from(unit.parameters).numpy() == approx(log(2) + (1 + 1) / 8 - 0.5)
    assert wide.sample(tensor([-1])).numpy() == approx(-1)


def test_adam_matches_keras_and_ignores_a_non_finite_gradient():
    ours, theirs = tf.Variable([1.0, -2.0]), keras.Variable([1.0, -2.0])
    adam, reference = (
        Adam({"w": ours}, max_gradient_norm=1.0),
        keras.optimizers.Adam(0.1, global_clipnorm=1.0),
    )
    for gradient in ([0.1, 0.3], [30, -40], [-0.5, 0.2]):
        adam.apply([tensor(*gradient)], 0.1)
        reference.apply([tensor(*gradient)], [theirs])
    assert ours.numpy() == approx(theirs.numpy(), abs=1e-4)
    before = [variable.numpy().tolist() for variable in (ours, *adam.state.values())]
    adam.apply([tensor(np.nan, np.inf)], 0.1)
    tf.function(adam.apply, autograph=False)([tensor(1, 1)], 0.1, np.inf)
    assert [variable.numpy().tolist() for variable in (ours, *adam.state.values())] == before
