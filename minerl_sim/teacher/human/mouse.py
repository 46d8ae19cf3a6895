"""Mouse movement in flicks: a turn of any size takes a few ticks, misses a little, and is corrected."""

import math
from random import Random

from minerl_sim.teacher.skills.mouse import DEGREES_PER_COUNT, Mouse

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
        random, error = self._random, math.hypot(down, right)
        if error > tolerance and (not self._shares or error > 2 * self._size):
            ticks = round((2.5 + math.sqrt(error) / 4) * random.lognormvariate(0, 0.3)) + 1
            bell = [math.sin(math.pi * (tick + 0.5) / ticks) ** 2 for tick in range(ticks)]
            self._shares = [share * random.lognormvariate(0, 0.4) for share in bell]
            self._size, self._miss = error, [random.gauss(0, _MISS * error) for _ in range(2)]
        if self._shares:
            share = min(self._shares[-1] / sum(self._shares), _TOP_SPEED / max(error, 1))
            self._shares.pop()
            pitch, yaw = share * (down + self._miss[0]), share * (right + self._miss[1])
        else:
            pitch, yaw = self._sway()
        self.moving = bool(self._shares)
        return round(pitch / DEGREES_PER_COUNT) * DEGREES_PER_COUNT, round(
            yaw / DEGREES_PER_COUNT
        ) * DEGREES_PER_COUNT

    def _sway(self) -> tuple[float, float]:
        random, (start, stop, size) = self._random, _SWAY[self.walking]
        self._drifting ^= random.random() < (stop if self._drifting else start)
        pitch, yaw = self._speed
        swayed = (0.6 * pitch + random.gauss(0, size / 2), 0.6 * yaw + random.gauss(0, size))
        self._speed = swayed if self._drifting else (0.0, 0.0)
        return self._speed
