"""Estimates the pitch at which a stream begins. Its opening was cut, with the turns that it held."""

import numpy as np

_STOP = 90.0
_SAME = 0.02  # far below one count of a mouse
_LEFT_THE_STOP = 5
_SLIDE = 10  # degrees of yaw; a free hand does not turn this far without any pitch
_STEEPEST_START = 60


def first_pitch(camera: np.ndarray) -> float:
    """Exact if the run touches a stop at ±90. Otherwise, the nearest to level that stays between them."""
    pitch = np.append(0, camera[:, 0].cumsum(dtype=np.float64))
    lowest, highest = -_STOP - pitch.min(), _STOP - pitch.max()
    if lowest > highest:  # the span is 180°, but for rounding or for turns made against a stop
        return float((lowest + highest) / 2) if lowest - highest < _LEFT_THE_STOP else 0.0
    yaw = np.abs(camera[:, 1])
    stops = [
        start
        for start, gap in ((highest, pitch.max() - pitch), (lowest, pitch - pitch.min()))
        if abs(start) < _STEEPEST_START and _is_stop(gap, yaw)
    ]
    return float(min(stops, key=abs, default=np.clip(0, lowest, highest)))


def _is_stop(gap: np.ndarray, yaw: np.ndarray) -> bool:
    """Whether the pitch slid along its extreme, or left it and came back to exactly the same angle."""
    there = gap < _SAME
    first, last = np.flatnonzero(there)[[0, -1]]
    return bool(yaw[there[:-1] & there[1:]].sum() > _SLIDE or gap[first : last + 1].max() > _LEFT_THE_STOP)
