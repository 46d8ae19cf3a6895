"""The teacher's motor skills. Each is a generator of the keys to press, one dict a tick."""

import math
from collections.abc import Callable, Iterator, Mapping
from random import Random
from typing import Any

from minerl_sim.blocks import AIR, BEDROCK
from minerl_sim.physics.compass import wrap_degrees
from minerl_sim.physics.geometry import Cell, Vector
from minerl_sim.rules import BODY, INTERACTION
from minerl_sim.teacher.skills.memory import UNKNOWN, cell_of, centre_of
from minerl_sim.teacher.skills.mouse import Mouse
from minerl_sim.teacher.skills.perception import Perception

Keys = dict[str, Any]
Script = Iterator[Keys]

_MINING_TIMEOUT = 200
_WALK_WITHIN = 40  # degrees off course
_STALLED = 0.035  # blocks a tick
_PLACING_PITCH = 42
_PAUSE_PROB = 0.006


def heading(yaw: float) -> tuple[float, float]:
    return -math.sin(math.radians(yaw)), math.cos(math.radians(yaw))


class Moves:
    def __init__(self, bot: Perception, random: Random) -> None:
        self.bot, self.memory, self.random = bot, bot.memory, random
        self.mouse = Mouse(random)

    def bearing(self, point: Vector) -> tuple[float, float, float]:
        """The pitch and yaw that look at a point, and its distance over the ground."""
        x, y, z = self.bot.eye
        dx, dy, dz = point[0] - x, point[1] - y, point[2] - z
        distance = math.hypot(dx, dz)
        return math.degrees(math.atan2(-dy, distance)), math.degrees(math.atan2(-dx, dz)), distance

    def ahead(self, distance: float, yaw: float) -> Vector:
        x, y, z = self.bot.feet
        dx, dz = heading(yaw)
        return x + dx * distance, y + 0.01, z + dz * distance

    def aim(self, pitch: float, yaw: float, tolerance: float, **keys: int) -> Keys:
        return {
            "camera": self.mouse.turn(pitch - self.bot.pitch, wrap_degrees(yaw - self.bot.yaw), tolerance),
            **keys,
        }

    def pause(self, minimum: int, maximum: int) -> Script:
        for _ in range(self.random.randint(minimum, maximum)):
            yield {}

    def run_tasks(self, next_task: Callable[[], Script | None]) -> Script:
        """Run tasks, with random pauses between them, until `next_task` returns None."""
        yield from self.pause(3, 12)
        while (task := next_task()) is not None:
            started = self.bot.now
            yield from task
            if self.bot.now == started:
                yield {}
            elif self.random.random() < _PAUSE_PROB:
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
        bot = self.bot
        x, y, z = (middle + self.random.uniform(-0.15, 0.15) for middle in centre_of(cell))
        point = (x, y, z)
        for _ in range(_MINING_TIMEOUT):
            distance = math.dist(point, bot.eye)
            if (
                not self.memory.maybe_solid(cell)
                or self.memory[cell] == BEDROCK
                or distance > INTERACTION.reach + 0.4
            ):
                return
            pitch, yaw, _ = self.bearing(point)
            on_it = bot.target_cell == cell
            # Looking steeply up or down, the yaw hardly moves the crosshair.
            yaw = bot.yaw + wrap_degrees(yaw - bot.yaw) * math.cos(math.radians(pitch))
            close = math.hypot(pitch - bot.pitch, yaw - bot.yaw) < 20 and self.memory[cell] != UNKNOWN
            tolerance = math.degrees(math.atan2(0.35 if on_it else 0.2, distance))
            yield self.aim(pitch, yaw, tolerance, attack=int(on_it or close))

    def strafe_toward(self, x: float, z: float) -> dict[str, int]:
        """The keys that move toward (x, z) without turning."""
        bot = self.bot
        # Allow for the slide after the keys are released.
        dx, dz = x - bot.feet[0] - 2 * bot.velocity[0], z - bot.feet[2] - 2 * bot.velocity[1]
        along_x, along_z = heading(bot.yaw)
        forward, right = dx * along_x + dz * along_z, dz * along_x - dx * along_z
        pressed = {"forward": forward, "back": -forward, "right": right, "left": -right}
        return {key: 1 for key, gap in pressed.items() if gap > 0.13}

    def _step_up_at(self, cell: Cell) -> bool:
        x, y, z = cell
        solid = self.memory.solid
        overhead = (self.bot.cell[0], y + 2, self.bot.cell[2])
        return solid(cell) and not (solid((x, y + 1, z)) or solid((x, y + 2, z)) or solid(overhead))

    def _columns_in_the_way(self, yaw: float) -> list[Cell]:
        """The foot-level cells touching the body's leading sides, the main axis of travel first."""
        x, y, z = self.bot.feet
        dx, dz = heading(yaw)
        half = BODY.half_width
        sides = (0, 0.01 - half, half - 0.01)
        on_x = [cell_of((x + math.copysign(half + 0.05, dx), y + 0.01, z + side)) for side in sides]
        on_z = [cell_of((x + side, y + 0.01, z + math.copysign(half + 0.05, dz))) for side in sides]
        return on_x + on_z if abs(dx) > abs(dz) else on_z + on_x

    def _clear_the_way(self, yaw: float, climb: bool) -> Script:
        bot, blocked = self.bot, self.memory.maybe_solid
        for x, y, z in self._columns_in_the_way(yaw):
            feet, head = (x, y, z), (x, y + 1, z)
            if (x, z) == (bot.cell[0], bot.cell[2]) or not (blocked(feet) or blocked(head)):
                continue
            to_clear = (head, (x, y + 2, z), (bot.cell[0], y + 2, bot.cell[2])) if climb else (head, feet)
            if cell := next(filter(blocked, to_clear), None):
                yield from self.mine(cell)
                return
            break
        for _ in range(6):
            yield self.aim(bot.pitch, yaw, 10, forward=1, jump=1)

    def walk(self, pitch: float, yaw: float, climb: bool = True, sprint: bool = False) -> Script:
        """One tick's walk, or else deal with what is in the way: jump it if `climb`, or dig through."""
        bot = self.bot
        if abs(wrap_degrees(yaw - bot.yaw)) > _WALK_WITHIN:
            yield self.aim(pitch, yaw, 8)
        elif bot.against_wall and bot.on_ground and math.hypot(*bot.velocity) < _STALLED:
            yield from self._clear_the_way(yaw, climb)
        else:
            jump = climb and self._step_up_at(cell_of(self.ahead(1.0, bot.yaw)))
            yield self.aim(pitch, yaw, 8, forward=1, jump=int(jump), sprint=int(sprint))

    def unsafe(self, yaw: float) -> bool:
        cells = (cell_of(self.ahead(distance, yaw)) for distance in (0.2, 0.9))
        return self.bot.on_ground and any(map(self.memory.dangerous, cells))

    def back_away(self) -> Script:
        for _ in range(self.random.randint(3, 4)):
            yield {"back": int(not self.unsafe(self.bot.yaw + 180))}

    def place_block(self, item: str) -> Script:
        """Place a block on the ground ahead, first digging a niche if there is no room."""
        bot = self.bot
        count = bot.items[item]
        yaw = bot.yaw
        for _ in range(6):
            yield from self.look(self.random.gauss(_PLACING_PITCH, 3), yaw)
            if bot.can_place:
                yield from self.use({"place": item})
                if bot.items[item] < count:
                    return
            elif bot.target not in (AIR, BEDROCK) and bot.target_cell[1] >= bot.cell[1]:
                cell = bot.target_cell
                for _ in range(_MINING_TIMEOUT):
                    if bot.target_cell == cell:
                        yield {"attack": 1}
                continue
            yaw += 90
