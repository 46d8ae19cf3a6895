"""Navigate's teacher: follow the needle until it swings round, then circle that spot for the block."""

from collections import deque
from collections.abc import Iterator

from minerl_sim.blocks import DIAMOND_BLOCK
from minerl_sim.physics.compass import GOAL_DISTANCE, Needle, wrap_degrees
from minerl_sim.physics.geometry import Vector
from minerl_sim.teacher.skills.memory import block_mask, centre_of
from minerl_sim.teacher.skills.moves import Moves, Script, heading
from minerl_sim.teacher.skills.pathfinding import next_waypoint
from minerl_sim.teacher.skills.perception import SCAN_PERIOD, Perception

_BLOCK_SIGHT = 14  # about the furthest that the goal is visible in a 64 x 64 frame
_PITCH, _EDGE_PITCH = 14, 50
_SWING, _SWING_TICKS = 70, 24  # degrees within ticks; only happens beside the compass target
_SEARCH_RADII = (9, 13, 5, 10)
_LEG_TIMEOUT, _BLOCK_TIMEOUT = 150, 2000


class Navigator:
    def __init__(self, bot: Perception, moves: Moves) -> None:
        self.bot, self.moves = bot, moves
        self._home, self._first_yaw = bot.feet, bot.yaw
        self._lagged_yaw = Needle()
        self._bearings = deque([bot.yaw], maxlen=_SWING_TICKS)
        self._goal: Vector | None = None

    def play(self) -> Script:
        bot = self.bot
        for keys in self._explore():
            yield keys
            self._look_for_goal()
            if self._goal:
                yield from self._go_to(self._goal, 0, _BLOCK_TIMEOUT)
                return
            # The needle lags behind camera turns, so model that lag to recover the true bearing.
            self._lagged_yaw.pull(bot.yaw - self._first_yaw)
            self._bearings.append(self._first_yaw + self._lagged_yaw.angle + bot.compass)

    def _look_for_goal(self) -> None:
        bot = self.bot
        if bot.now % SCAN_PERIOD:
            return
        cell = bot.memory.nearest(
            block_mask(DIAMOND_BLOCK), bot.eye, _BLOCK_SIGHT, _BLOCK_SIGHT, _BLOCK_SIGHT
        )
        if cell:
            self._goal = centre_of(cell)

    def _explore(self) -> Script:
        bot, moves = self.bot, self.moves
        yield from moves.pause(10, 20)  # while the needle settles
        while True:
            left = GOAL_DISTANCE - moves.bearing(self._home)[2]
            swing = abs(wrap_degrees(self._bearings[-1] - self._bearings[0]))
            if left < GOAL_DISTANCE / 4 and swing > _SWING:
                break
            yield from self._walk_toward(moves.ahead(max(left, 6), self._bearings[-1]))
        for point in self._circles(moves.ahead(2, self._bearings[-1]), bot.yaw):
            yield from self._go_to(point, 2.5, _LEG_TIMEOUT)

    def _circles(self, centre: Vector, yaw: float) -> Iterator[Vector]:
        for radius in _SEARCH_RADII:
            for turn in range(0, 360, 45):
                dx, dz = heading(yaw + turn)
                yield centre[0] + radius * dx, centre[1], centre[2] + radius * dz

    def _go_to(self, point: Vector, within: float, timeout: int) -> Script:
        end = self.bot.now + timeout
        while self.bot.now < end and self.moves.bearing(point)[2] > within:
            yield from self._walk_toward(point)

    def _walk_toward(self, point: Vector) -> Script:
        """A few ticks' walk along the route to a point."""
        bot, moves = self.bot, self.moves
        end = bot.now + SCAN_PERIOD
        waypoint = next_waypoint(bot.memory.blocks, bot.feet, bot.cell, point[0], point[2])
        while bot.now < end:
            _, yaw, distance = moves.bearing(waypoint)
            before = bot.now
            at_edge = moves.unsafe(yaw) or moves.unsafe(bot.yaw)
            if distance < 1.5 and bot.against_wall and bot.now % 16 < 8:  # may be stuck on a corner
                yield moves.aim(_PITCH, yaw, 8, jump=1, **moves.strafe_toward(waypoint[0], waypoint[2]))
            elif at_edge and bot.pitch < _EDGE_PITCH - 15:  # see how far down it is before going on
                yield moves.aim(_EDGE_PITCH, yaw, 8, sneak=1)
            else:
                yield from moves.walk(_EDGE_PITCH if at_edge else _PITCH, yaw, sprint=distance > 4)
            if bot.now == before:
                yield {}
