import numpy as np
import pytest

from trainers.runtime.backend import keras, tf
from trainers.runtime.optimizer import Muon


@pytest.mark.parametrize("shape", [(3, 3, 4, 8), (8, 20)])
def test_muon_evens_out_a_hidden_kernels_step_and_leaves_the_head_to_adam(shape):
    weights = {name: keras.Variable(np.zeros(shape, np.float32)) for name in ("trunk0/kernel", "head/kernel")}
    gradient = np.random.default_rng(0).normal(size=shape) * np.geomspace(1, 10, shape[-1])
    Muon(weights, 1e9).step([tf.constant(gradient, tf.float32)] * 2, 0.1)
    hidden, head = (weight.numpy() for weight in weights.values())
    assert np.linalg.svd(hidden.reshape(-1, shape[-1]), compute_uv=False) == pytest.approx(1, abs=0.6)
    assert (hidden * gradient).sum() < 0
    assert head == pytest.approx(-0.1 * np.sign(gradient), abs=1e-3)
