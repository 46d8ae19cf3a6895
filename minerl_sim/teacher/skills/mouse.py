"""A model of mouse movement: uneven gestures that overshoot, with random drift between them."""

import math
from random import Random

DEGREES_PER_COUNT = 0.15  # one mouse count, at the game's default sensitivity
_INERTIA = 0.35
_SETTLE = 0.45  # the share of the tolerance at which a gesture ends
_DRIFT = 0.4
_START_DRIFTING, _STOP_DRIFTING = 0.08, 0.13


class Mouse:
    def __init__(self, random: Random) -> None:
        self._random = random
        self._speed = (0.0, 0.0)
        self._drifting = False
        self.moving = False

    def turn(self, down: float, right: float, tolerance: float) -> tuple[float, float]:
        """This tick's pitch and yaw change toward an aim error in degrees. Within tolerance, only drift."""
        random, error = self._random, math.hypot(down, right)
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
            self._drifting ^= random.random() < (_STOP_DRIFTING if self._drifting else _START_DRIFTING)
            target_speed = (
                (random.gauss(0, _DRIFT), random.gauss(0, _DRIFT)) if self._drifting else (0.0, 0.0)
            )
        pitch = _INERTIA * self._speed[0] + (1 - _INERTIA) * target_speed[0]
        yaw = _INERTIA * self._speed[1] + (1 - _INERTIA) * target_speed[1]
        self._speed = (pitch, yaw)
        return round(pitch / DEGREES_PER_COUNT) * DEGREES_PER_COUNT, round(
            yaw / DEGREES_PER_COUNT
        ) * DEGREES_PER_COUNT
