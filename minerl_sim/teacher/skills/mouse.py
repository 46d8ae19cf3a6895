"""A model of mouse movement: uneven gestures that overshoot, with random drift between them."""

import math
from random import Random

DEGREES_PER_COUNT = 0.15  # one mouse count, at the game's default sensitivity
_INERTIA = 0.35
_SETTLE = 0.45  # the share of the tolerance at which a gesture ends
_DRIFT = 0.4
_START_DRIFTING, _STOP_DRIFTING = 0.08, 0.13


def whole_counts(degrees: float) -> float:
    """The nearest turn that a mouse can make."""
    return round(degrees / DEGREES_PER_COUNT) * DEGREES_PER_COUNT


class Mouse:
    def __init__(self, random: Random) -> None:
        self._random = random
        self._speed = (0.0, 0.0)
        self._drifting = False
        self.moving = False

    def turn(self, down: float, right: float, tolerance: float) -> tuple[float, float]:
        """This tick's pitch and yaw change toward an aim error in degrees. Within tolerance, only drift."""
        random = self._random
        error = math.hypot(down, right)
        if not self.moving and error > tolerance:
            self.moving = True
            self._gain, self._top_speed = random.uniform(0.2, 0.45), random.uniform(8, 20)
            self._skew = random.gauss(0, 0.15)
        elif error < tolerance * _SETTLE:
            self.moving = False
        if self.moving:
            share = min(self._gain, self._top_speed / error) * random.lognormvariate(0, 0.25)
            target_speed = (share * (down + self._skew * right), share * (right - self._skew * down))
        else:
            self._toggle_drift(_START_DRIFTING, _STOP_DRIFTING)
            target_speed = (
                (random.gauss(0, _DRIFT), random.gauss(0, _DRIFT)) if self._drifting else (0.0, 0.0)
            )
        pitch = _INERTIA * self._speed[0] + (1 - _INERTIA) * target_speed[0]
        yaw = _INERTIA * self._speed[1] + (1 - _INERTIA) * target_speed[1]
        self._speed = (pitch, yaw)
        return whole_counts(pitch), whole_counts(yaw)

    def _toggle_drift(self, start_prob: float, stop_prob: float) -> None:
        if self._random.random() < (stop_prob if self._drifting else start_prob):
            self._drifting = not self._drifting
