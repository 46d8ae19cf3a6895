"""Advantages and returns, as pure functions."""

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

    This is GAE (Schulman et al., arXiv:1506.02438). On a trajectory's last step, `next_values` is 0 if the
    state after it is terminal, and the critic's estimate if the trajectory was truncated.
    """
    _assert_one_per_step(rewards, values, next_values, is_last)
    errors = (rewards + gamma * next_values - values).tolist()
    advantages = []
    later = 0.0
    for error, last in zip(reversed(errors), reversed(is_last.tolist()), strict=True):
        later = error if last else error + gamma * lambd * later
        advantages.append(later)
    return np.array(advantages[::-1], np.float32)


def explained_variance(values: np.ndarray, returns: np.ndarray) -> float:
    """1 - Var(returns - values) / Var(returns): 1 for a perfect critic, and 0 for a constant one."""
    _assert_one_per_step(values, returns)
    variance = np.var(returns)
    if variance == 0:
        return 0.0
    return float(1 - np.var(returns - values) / variance)


def _assert_one_per_step(*arrays: np.ndarray) -> None:
    shapes = [array.shape for array in arrays]
    if len(set(shapes)) > 1 or len(shapes[0]) != 1:
        raise ValueError(f"Expected equal shapes of (steps,), and got {shapes}.")
