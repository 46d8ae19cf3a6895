import numpy as np
import pytest

from trainers.runtime.backend import keras, tf
from trainers.runtime.optimizer import Adam, Muon


@pytest.mark.parametrize("shape", [(3, 3, 4, 8), (8, 20)])
def test_muon_evens_out_a_hidden_kernels_step_and_leaves_the_head_to_adam(shape):
    weights = {name: keras.Variable(np.zeros(shape, np.float32)) for name in ("trunk0/kernel", "head/kernel")}
    gradient = np.random.default_rng(0).normal(size=shape) * np.geomspace(1, 10, shape[-1])
    Muon(weights, 1e9).step([tf.constant(gradient, tf.float32)] * 2, 0.1)
    hidden, head = (weight.numpy() for weight in weights.values())
    assert np.linalg.svd(hidden.reshape(-1, shape[-1]), compute_uv=False) == pytest.approx(1, abs=0.6)
    assert (hidden * gradient).sum() < 0
    assert head == pytest.approx(-0.1 * np.sign(gradient), abs=1e-3)


def test_adam_takes_the_same_steps_as_keras_own():
    rng = np.random.default_rng(0)
    start = rng.normal(size=(3, 2)).astype(np.float32)
    ours, theirs = keras.Variable(start), keras.Variable(start)
    ours.constraint = theirs.constraint = keras.constraints.NonNeg()
    adam, reference = Adam({"kernel": ours}, 2.0), keras.optimizers.Adam(0.1, global_clipnorm=2.0)
    for gradient in rng.normal(size=(5, 3, 2)).astype(np.float32):
        adam.step([tf.constant(gradient)], 0.1)
        reference.apply([tf.constant(gradient)], [theirs])
    assert ours.numpy() == pytest.approx(theirs.numpy(), abs=1e-5)
    assert list(adam.state()) == ["steps", "kernel/mean", "kernel/square"]
