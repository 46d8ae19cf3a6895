"""Estimates the pitch at which a stream begins. The dataset trims each opening, and its turns with it."""

import numpy as np

_LIMIT = 90.0
_SAME = 0.02  # degrees; far below a mouse's smallest movement
_AWAY_FROM_LIMIT = 5  # degrees
_SLIDE = 10  # degrees of yaw; a free hand does not turn this far without any pitch
_STEEPEST_START = 60


def first_pitch(camera: np.ndarray) -> float:
    """Exact if the run reaches the limit of ±90°. Otherwise the most level start that stays within it."""
    pitch = np.append(0, camera[:, 0].cumsum(dtype=np.float64))
    lowest, highest = -_LIMIT - pitch.min(), _LIMIT - pitch.max()
    if lowest > highest:  # the span is 180°, but for rounding or for turns made against the limit
        return float((lowest + highest) / 2) if lowest - highest < _AWAY_FROM_LIMIT else 0.0
    yaw = np.abs(camera[:, 1])
    at_limit = [
        start
        for start, gap in ((highest, pitch.max() - pitch), (lowest, pitch - pitch.min()))
        if abs(start) < _STEEPEST_START and _is_limit(gap, yaw)
    ]
    return float(min(at_limit, key=abs, default=np.clip(0, lowest, highest)))


def _is_limit(gap: np.ndarray, yaw: np.ndarray) -> bool:
    """Whether the pitch slid along its extreme, or left it and came back to exactly the same angle."""
    there = gap < _SAME
    first, last = np.flatnonzero(there)[[0, -1]]
    return bool(yaw[there[:-1] & there[1:]].sum() > _SLIDE or gap[first : last + 1].max() > _AWAY_FROM_LIMIT)
