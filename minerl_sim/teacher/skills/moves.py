"""The teacher's motor skills. Each is a generator of the keys to press, one dict a tick."""

import math
from collections.abc import Callable, Iterator, Mapping
from random import Random
from typing import Any

from minerl_sim.blocks import AIR, BEDROCK
from minerl_sim.physics.geometry import Cell, Vector
from minerl_sim.physics.navigation import wrap
from minerl_sim.rules import BODY, HANDS
from minerl_sim.teacher.skills.memory import UNKNOWN, cell_of, centre_of
from minerl_sim.teacher.skills.mouse import Mouse
from minerl_sim.teacher.skills.senses import Senses

Keys = dict[str, Any]
Script = Iterator[Keys]

_MINING_PATIENCE = 200
_WALK_WITHIN = 40  # degrees off course
_STALLED = 0.035  # blocks a tick
_PLACING_PITCH = 42
_PAUSE_CHANCE = 0.006


def heading(yaw: float) -> tuple[float, float]:
    return -math.sin(math.radians(yaw)), math.cos(math.radians(yaw))


class Moves:
    def __init__(self, me: Senses, random: Random) -> None:
        self.me, self.memory, self.random = me, me.memory, random
        self.mouse = Mouse(random)

    def bearing(self, point: Vector) -> tuple[float, float, float]:
        """The pitch and yaw that look at a point, and its distance over the ground."""
        x, y, z = self.me.eye
        dx, dy, dz = point[0] - x, point[1] - y, point[2] - z
        distance = math.hypot(dx, dz)
        return math.degrees(math.atan2(-dy, distance)), math.degrees(math.atan2(-dx, dz)), distance

    def ahead(self, distance: float, yaw: float) -> Vector:
        (x, y, z), (dx, dz) = self.me.feet, heading(yaw)
        return x + dx * distance, y + 0.01, z + dz * distance

    def aim(self, pitch: float, yaw: float, tolerance: float, **keys: int) -> Keys:
        return {"camera": self.mouse.turn(pitch - self.me.pitch, wrap(yaw - self.me.yaw), tolerance), **keys}

    def pause(self, least: int, most: int) -> Script:
        for _ in range(self.random.randint(least, most)):
            yield {}

    def one_by_one(self, next_task: Callable[[], Script | None]) -> Script:
        """Do task after task, with a pause now and then, until there is none."""
        yield from self.pause(3, 12)
        while (task := next_task()) is not None:
            started = self.me.now
            yield from task
            if self.me.now == started:
                yield {}
            elif self.random.random() < _PAUSE_CHANCE:
                yield from self.pause(4, 16)

    def look(self, pitch: float, yaw: float, tolerance: float = 10) -> Script:
        yield self.aim(pitch, yaw, tolerance)
        while self.mouse.moving:
            yield self.aim(pitch, yaw, tolerance)

    def use(self, command: Mapping[str, str]) -> Script:
        yield from self.pause(2, 6)
        yield dict(command)
        yield from self.pause(1, 3)

    def mine(self, cell: Cell) -> Script:
        """Break a block, and whatever is in front of it."""
        me, (x, y, z), scatter = self.me, centre_of(cell), self.random.uniform
        point = (x + scatter(-0.15, 0.15), y + scatter(-0.15, 0.15), z + scatter(-0.15, 0.15))
        for _ in range(_MINING_PATIENCE):
            distance = math.dist(point, me.eye)
            if (
                not self.memory.maybe_solid(cell)
                or self.memory[cell] == BEDROCK
                or distance > HANDS.reach + 0.4
            ):
                return
            pitch, yaw, _ = self.bearing(point)
            on_it = me.target_cell == cell
            # Looking steeply up or down, the yaw hardly moves the crosshair.
            yaw = me.yaw + wrap(yaw - me.yaw) * math.cos(math.radians(pitch))
            close = math.hypot(pitch - me.pitch, yaw - me.yaw) < 20 and self.memory[cell] != UNKNOWN
            tolerance = math.degrees(math.atan2(0.35 if on_it else 0.2, distance))
            yield self.aim(pitch, yaw, tolerance, attack=int(on_it or close))

    def sidle(self, x: float, z: float) -> dict[str, int]:
        """The keys that edge toward a spot without turning."""
        me = self.me
        # Allow for the slide after letting go.
        dx, dz = x - me.feet[0] - 2 * me.velocity[0], z - me.feet[2] - 2 * me.velocity[1]
        along_x, along_z = heading(me.yaw)
        forward, right = dx * along_x + dz * along_z, dz * along_x - dx * along_z
        pressed = {"forward": forward, "back": -forward, "right": right, "left": -right}
        return {key: 1 for key, gap in pressed.items() if gap > 0.13}

    def _step_up_at(self, cell: Cell) -> bool:
        (x, y, z), solid = cell, self.memory.solid
        overhead = (self.me.cell[0], y + 2, self.me.cell[2])
        return solid(cell) and not (solid((x, y + 1, z)) or solid((x, y + 2, z)) or solid(overhead))

    def _columns_in_the_way(self, yaw: float) -> list[Cell]:
        """The cells at foot level that the body's leading sides press against, the more head-on first."""
        (x, y, z), (dx, dz), half = self.me.feet, heading(yaw), BODY.half_width
        sides = (0, 0.01 - half, half - 0.01)
        on_x = [cell_of((x + math.copysign(half + 0.05, dx), y + 0.01, z + side)) for side in sides]
        on_z = [cell_of((x + side, y + 0.01, z + math.copysign(half + 0.05, dz))) for side in sides]
        return on_x + on_z if abs(dx) > abs(dz) else on_z + on_x

    def _clear_the_way(self, yaw: float, climb: bool) -> Script:
        me, blocked = self.me, self.memory.maybe_solid
        for x, y, z in self._columns_in_the_way(yaw):
            feet, head = (x, y, z), (x, y + 1, z)
            if (x, z) == (me.cell[0], me.cell[2]) or not (blocked(feet) or blocked(head)):
                continue
            to_clear = (head, (x, y + 2, z), (me.cell[0], y + 2, me.cell[2])) if climb else (head, feet)
            if cell := next(filter(blocked, to_clear), None):
                yield from self.mine(cell)
                return
            break
        for _ in range(6):
            yield self.aim(me.pitch, yaw, 10, forward=1, jump=1)

    def walk(self, pitch: float, yaw: float, climb: bool = True, sprint: bool = False) -> Script:
        """One tick's walk, or else deal with what is in the way: jump it if `climb`, or dig through."""
        me = self.me
        if abs(wrap(yaw - me.yaw)) > _WALK_WITHIN:
            yield self.aim(pitch, yaw, 8)
        elif me.against_wall and me.on_ground and math.hypot(*me.velocity) < _STALLED:
            yield from self._clear_the_way(yaw, climb)
        else:
            jump = climb and self._step_up_at(cell_of(self.ahead(1.0, me.yaw)))
            yield self.aim(pitch, yaw, 8, forward=1, jump=int(jump), sprint=int(sprint))

    def unsafe(self, yaw: float) -> bool:
        cells = (cell_of(self.ahead(distance, yaw)) for distance in (0.2, 0.9))
        return self.me.on_ground and any(map(self.memory.dangerous, cells))

    def recoil(self) -> Script:
        for _ in range(self.random.randint(3, 4)):
            yield {"back": int(not self.unsafe(self.me.yaw + 180))}

    def set_down(self, item: str) -> Script:
        """Place a block on the ground ahead, first digging a niche if there is no room."""
        me, count, yaw = self.me, self.me.items[item], self.me.yaw
        for _ in range(6):
            yield from self.look(self.random.gauss(_PLACING_PITCH, 3), yaw)
            if me.can_place:
                yield from self.use({"place": item})
                if me.items[item] < count:
                    return
            elif me.target not in (AIR, BEDROCK) and me.target_cell[1] >= me.cell[1]:
                cell = me.target_cell
                for _ in range(_MINING_PATIENCE):
                    if me.target_cell == cell:
                        yield {"attack": 1}
                continue
            yaw += 90
