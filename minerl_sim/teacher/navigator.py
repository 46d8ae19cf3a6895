"""Navigate's teacher: follow the needle until it swings round, then circle that spot for the block."""

from collections import deque
from collections.abc import Iterator

from minerl_sim.blocks import DIAMOND_BLOCK
from minerl_sim.physics.geometry import Vector
from minerl_sim.physics.navigation import GOAL_DISTANCE, Needle, wrap
from minerl_sim.teacher.skills.memory import centre_of, kinds
from minerl_sim.teacher.skills.moves import Moves, Script, heading
from minerl_sim.teacher.skills.routes import next_waypoint
from minerl_sim.teacher.skills.senses import GLANCE_PERIOD, Senses

_BLOCK_SIGHT = 14  # about as far as its top can be made out in a 64 x 64 frame
_PITCH, _EDGE_PITCH = 14, 50
_SWING, _SWING_TICKS = 70, 24  # the needle turns this far, this soon, only beside its target
_CIRCLES = (9, 13, 5, 10)
_LEG_PATIENCE, _BLOCK_PATIENCE = 150, 2000


class Navigator:
    def __init__(self, me: Senses, moves: Moves) -> None:
        self.me, self.moves = me, moves
        self._home, self._first_yaw = me.feet, me.yaw
        self._own_turn = Needle()
        self._courses = deque([me.yaw], maxlen=_SWING_TICKS)
        self._goal: Vector | None = None

    def play(self) -> Script:
        me = self.me
        for keys in self._explore():
            yield keys
            self._watch()
            if self._goal:
                yield from self._go_to(self._goal, 0, _BLOCK_PATIENCE)
                return
            # The needle lags behind the head, so allow for as much of each turn as it has shown.
            self._own_turn.pull(me.yaw - self._first_yaw)
            self._courses.append(self._first_yaw + self._own_turn.angle + me.compass)

    def _watch(self) -> None:
        me = self.me
        if me.now % GLANCE_PERIOD == 0 and (
            cell := me.memory.nearest(kinds(DIAMOND_BLOCK), me.eye, _BLOCK_SIGHT, _BLOCK_SIGHT, _BLOCK_SIGHT)
        ):
            self._goal = centre_of(cell)

    def _explore(self) -> Script:
        me, moves = self.me, self.moves
        yield from moves.pause(10, 20)  # while the needle settles
        while True:
            left = GOAL_DISTANCE - moves.bearing(self._home)[2]
            if left < GOAL_DISTANCE / 4 and abs(wrap(self._courses[-1] - self._courses[0])) > _SWING:
                break
            yield from self._stride(moves.ahead(max(left, 6), self._courses[-1]))
        for point in self._circles(moves.ahead(2, self._courses[-1]), me.yaw):
            yield from self._go_to(point, 2.5, _LEG_PATIENCE)

    def _circles(self, centre: Vector, yaw: float) -> Iterator[Vector]:
        for radius in _CIRCLES:
            for turn in range(0, 360, 45):
                dx, dz = heading(yaw + turn)
                yield centre[0] + radius * dx, centre[1], centre[2] + radius * dz

    def _go_to(self, point: Vector, within: float, patience: int) -> Script:
        end = self.me.now + patience
        while self.me.now < end and self.moves.bearing(point)[2] > within:
            yield from self._stride(point)

    def _stride(self, point: Vector) -> Script:
        """A few ticks' walk along the route to a point."""
        me, moves, end = self.me, self.moves, self.me.now + GLANCE_PERIOD
        waypoint = next_waypoint(me.memory.blocks, me.feet, me.cell, point[0], point[2])
        while me.now < end:
            _, yaw, distance = moves.bearing(waypoint)
            before, at_edge = me.now, moves.unsafe(yaw) or moves.unsafe(me.yaw)
            if distance < 1.5 and me.against_wall and me.now % 16 < 8:  # a shoulder may be caught
                yield moves.aim(_PITCH, yaw, 8, jump=1, **moves.sidle(waypoint[0], waypoint[2]))
            elif at_edge and me.pitch < _EDGE_PITCH - 15:  # see how far down it is before going on
                yield moves.aim(_EDGE_PITCH, yaw, 8, sneak=1)
            else:
                yield from moves.walk(_EDGE_PITCH if at_edge else _PITCH, yaw, sprint=distance > 4)
            if me.now == before:
                yield {}
