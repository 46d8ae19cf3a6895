import numpy as np
import pytest
from scipy.linalg import hadamard

from trainers.data.compression import compress


def compressed(frame, step):
    values = frame.astype(np.float32).ravel()
    compress(values, frame.shape[1], step)
    return values.reshape(frame.shape)


@pytest.mark.parametrize("shape", [(8, 8), (1, 1), (13, 7), (64, 64)])
def test_the_finest_step_keeps_each_brightness_and_shares_colour_among_four_pixels(shape):
    frame = np.random.default_rng(0).uniform(0, 255, (*shape, 3))
    result = compressed(frame, 1e-3)
    np.testing.assert_allclose(result @ [1, 2, 1], frame @ [1, 2, 1], atol=0.05)
    if min(shape) > 1:
        corner = result[:2, :2] @ [1, 0, -1]
        np.testing.assert_allclose(corner, (frame[:2, :2] @ [1, 0, -1]).mean(), atol=0.05)


def test_faint_detail_is_lost_and_strong_detail_stays():
    finest = hadamard(4)[1]
    chessboard = np.tile(np.outer(finest, finest), (2, 2))[..., None].repeat(3, axis=2)
    np.testing.assert_allclose(compressed(100 + chessboard, 8), 100)
    np.testing.assert_allclose(compressed(100 + 70 * chessboard, 8), 100 + 70 * chessboard)
