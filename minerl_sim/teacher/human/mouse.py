"""Mouse movement in flicks: a turn of any size takes a few ticks, misses a little, and is corrected."""

import math
from random import Random

from minerl_sim.teacher.skills.mouse import Mouse, whole_counts

_TOP_SPEED = 70
_MISS = 0.09  # standard deviation, as a fraction of the turn
_SWAY = {False: (0.03, 0.25, 0.4), True: (0.5, 0.1, 1.2)}
"""Keyed by `walking`: the probabilities that sway starts and stops, and its size in degrees."""


class FlickingMouse(Mouse):
    def __init__(self, random: Random) -> None:
        super().__init__(random)
        self.walking = False
        self._shares: list[float] = []
        self._size = 0.0

    def turn(self, down: float, right: float, tolerance: float) -> tuple[float, float]:
        random = self._random
        error = math.hypot(down, right)
        if error > tolerance and (not self._shares or error > 2 * self._size):
            ticks = round((2.5 + math.sqrt(error) / 4) * random.lognormvariate(0, 0.3)) + 1
            bell = [math.sin(math.pi * (tick + 0.5) / ticks) ** 2 for tick in range(ticks)]
            self._shares = [share * random.lognormvariate(0, 0.4) for share in bell]
            self._size = error
            self._miss = [random.gauss(0, _MISS * error) for _ in range(2)]
        if self._shares:
            share = min(self._shares[-1] / sum(self._shares), _TOP_SPEED / max(error, 1))
            self._shares.pop()
            pitch, yaw = share * (down + self._miss[0]), share * (right + self._miss[1])
        else:
            pitch, yaw = self._sway()
        self.moving = bool(self._shares)
        return whole_counts(pitch), whole_counts(yaw)

    def _sway(self) -> tuple[float, float]:
        start_prob, stop_prob, size = _SWAY[self.walking]
        self._toggle_drift(start_prob, stop_prob)
        pitch = 0.6 * self._speed[0] + self._random.gauss(0, size / 2)
        yaw = 0.6 * self._speed[1] + self._random.gauss(0, size)
        self._speed = (pitch, yaw) if self._drifting else (0.0, 0.0)
        return self._speed
