"""Every expected number here is worked out on paper, in the comment beside it."""

from math import log

import numpy as np
import pytest
from pytest import approx

from trainers.data.returns import explained_variance, gae
from trainers.networks.distributions import Branches, Gaussian, Hybrid
from trainers.networks.losses import (
    approximate_kl,
    clip_fraction,
    clipped_policy_loss,
    cloning_loss,
    masked_mean,
    per_branch_policy_loss,
    value_loss,
)
from trainers.runtime.backend import keras, tf
from trainers.runtime.optimizer import Adam


def tensor(*values):
    return tf.constant(values, tf.float32)


def test_gae_restarts_at_each_trajectory():
    # δ = 1 + .5·2 - 1, 0 + .5·4 - 2, 2 + 0 - 4 (terminal), 3 + .5·10 - 1 (truncated) = 1, 0, -2, 7; γλ = .25
    advantages = gae(
        rewards=np.array([1, 0, 2, 3]),
        values=np.array([1, 2, 4, 1]),
        next_values=np.array([2, 4, 0, 10]),
        is_last=np.array([False, False, True, True]),
        gamma=0.5,
        lambd=0.5,
    )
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


def test_clip_fraction_and_approximate_kl():
    # The real steps' ratios are 2, 1/2 and 1.1. Their r - 1 - log r add up to 1 - 1/2 + 0.1 - log 1.1.
    new, old, mask = tensor(log(2), log(0.5), log(1.1), 9), tf.zeros(4), tensor(1, 1, 1, 0)
    assert float(clip_fraction(new, old, 0.2, mask)) == approx(2 / 3)
    assert float(approximate_kl(new, old, mask)) == approx((0.6 - log(1.1)) / 3)


def test_explained_variance():
    # The returns' variance is 4. The errors of the last critic are -1 and 1, whose variance is 1.
    returns = np.array([0.0, 4.0])
    critics = (returns + 7, np.ones(2), np.array([1.0, 3.0]))
    assert [explained_variance(values, returns) for values in critics] == [1, 0, 0.75]
    assert explained_variance(returns, np.ones(2)) == 0


ROWS, COLUMN = np.ones(3, np.float32), np.ones((3, 1), np.float32)


@pytest.mark.parametrize(
    ("function", "arguments"),
    [
        (masked_mean, (COLUMN, ROWS)),
        (cloning_loss, (ROWS, ROWS)),
        (clipped_policy_loss, (ROWS, ROWS, COLUMN, 0.2, ROWS)),
        (value_loss, (COLUMN, ROWS, ROWS)),
        (value_loss, (COLUMN, np.ones((3, 2), np.float32), ROWS)),
        (approximate_kl, (COLUMN, ROWS, ROWS)),
        (gae, (ROWS, COLUMN, ROWS, ROWS, 0.9, 0.9)),
        (gae, (ROWS, ROWS[:1], ROWS, ROWS, 0.9, 0.9)),
        (explained_variance, (COLUMN, ROWS)),
    ],
)
def test_shapes_that_would_broadcast_are_refused(function, arguments):
    with pytest.raises(ValueError, match=r"(?i)shapes"):
        function(*arguments)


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
    ours, theirs = keras.Variable([1.0, -2.0]), keras.Variable([1.0, -2.0])
    adam, reference = (
        Adam({"w": ours}, max_gradient_norm=1.0),
        keras.optimizers.Adam(0.1, global_clipnorm=1.0),
    )
    for gradient in ([0.1, 0.3], [30, -40], [-0.5, 0.2]):
        adam.step([tensor(*gradient)], 0.1)
        reference.apply([tensor(*gradient)], [theirs])
    assert ours.numpy() == approx(theirs.numpy(), abs=1e-4)
    before = [variable.numpy().tolist() for variable in (ours, *adam.state().values())]
    adam.step([tensor(np.nan, np.inf)], 0.1)
    tf.function(adam.step, autograph=False)([tensor(1, 1)], 0.1, np.inf)
    assert [variable.numpy().tolist() for variable in (ours, *adam.state().values())] == before


def test_the_per_branch_loss_clips_each_ratio_alone():
    # The ratios 2 and 0.5 have a product of 1. Alone they give min(2, 1.2) and min(0.5, 0.8), so 0.85.
    new, old = tensor([log(0.4), log(0.1)]), tensor([log(0.2), log(0.2)])
    assert float(per_branch_policy_loss(new, old, tensor(1), 0.2, tensor(1))) == approx(-0.85)


def test_a_hybrid_is_its_two_independent_parts():
    # Two unit normals, each with an entropy of 1.41894 and a log-density of -0.91894 - x²/2.
    unit = Gaussian(tensor([[0, 0], [0, 0]]))
    fair = Hybrid(unit, Branches.from_logits(tensor([0, 0]), [2]))
    assert fair.log_probs(tensor([0, 2, 1])).numpy()[0] == approx([-0.91894, -2.91894, -log(2)], abs=1e-5)
    assert float(fair.entropy()[0]) == approx(2 * 1.41894 + log(2), abs=1e-4)
    assert float(fair.entropy(mean_of_values=True)[0]) == approx(1.41894 + log(2), abs=1e-4)
    # A mean that is 1 away costs 1/2, and a certain choice costs log 2.
    other = Hybrid(Gaussian(tensor([[1, 0], [0, 0]])), Branches.from_logits(tensor([99, 0]), [2]))
    assert float(fair.kl_from(other.parameters)[0]) == approx(0.5 + log(2))
    assert fair.sample(tensor([0.5, -1, 0, 3])).numpy().tolist() == [[0.5, -1, 1]]
