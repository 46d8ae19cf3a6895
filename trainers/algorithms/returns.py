"""Generalised advantage estimation (Schulman et al., arXiv:1506.02438)."""

import numpy as np


def gae(
    rewards: np.ndarray,
    values: np.ndarray,
    next_values: np.ndarray,
    is_last: np.ndarray,
    gamma: float,
    lambd: float,
) -> np.ndarray:
    """A_t = δ_t + γ λ A_t+1, with δ_t = r_t + γ V_t+1 - V_t, for trajectories laid end to end.

    On a trajectory's last step `next_values` is 0 after an ending, and the critic's estimate after a cut.
    """
    errors = (rewards + gamma * next_values - values).tolist()
    advantages, later = [], 0.0
    for error, last in zip(reversed(errors), reversed(is_last.tolist()), strict=True):
        later = error if last else error + gamma * lambd * later
        advantages.append(later)
    return np.array(advantages[::-1], np.float32)
