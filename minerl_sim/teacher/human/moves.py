"""Motor skills in the human style. Their dicts also hold `NOTES`: UI state that the recorder needs."""

import math
from collections.abc import Callable, Mapping
from random import Random

from minerl_sim.physics.compass import wrap_degrees
from minerl_sim.physics.geometry import Cell
from minerl_sim.teacher.human.mouse import FlickingMouse
from minerl_sim.teacher.human.profile import Profile
from minerl_sim.teacher.skills.moves import Keys, Moves, Script
from minerl_sim.teacher.skills.perception import Perception
from mlagents_wrapper.tasks import TOOLS

NOTES = ("menu", "selected", "loads")
_STEP_TIMEOUT = 40


def with_notes(script: Script, **note: str) -> Script:
    return (note | keys for keys in script)


class HumanMoves(Moves):
    mouse: FlickingMouse

    def __init__(self, bot: Perception, random: Random, profile: Profile) -> None:
        super().__init__(bot, random)
        self.mouse = FlickingMouse(random)
        self.profile = profile

    def aim(self, pitch: float, yaw: float, tolerance: float, **keys: int) -> Keys:
        self.mouse.walking = bool(keys.get("forward")) and not keys.get("attack")
        return super().aim(pitch, yaw, tolerance, **keys)

    def look(self, pitch: float, yaw: float, tolerance: float = 10) -> Script:
        while math.hypot(pitch - self.bot.pitch, wrap_degrees(yaw - self.bot.yaw)) > tolerance:
            yield from super().look(pitch, yaw, tolerance)

    def run_tasks(self, next_task: Callable[[], Script | None]) -> Script:
        yield from self.look(self.random.uniform(8, 30), self.bot.yaw + self.random.gauss(0, 40), 5)
        yield from super().run_tasks(next_task)

    def idle(self, median: float, minimum: int = 1) -> Script:
        ticks = max(round(median * self.profile.slowness * self.random.lognormvariate(0, 0.6)), minimum)
        return self.pause(ticks, ticks)

    def look_around(self) -> Script:
        pitch, yaw = self.bot.pitch, self.bot.yaw
        for _ in range(self.random.randint(1, 3)):
            yield from self.look(self.random.uniform(-40, 60), yaw + self.random.gauss(0, 70), 15)
            yield from self.idle(4)
        yield from self.look(pitch, yaw)

    def use(self, command: Mapping[str, str]) -> Script:
        """A block is selected well before it is placed, and for a while after."""
        shown = {"selected": command["place"]} if "place" in command else {}
        yield from with_notes(self.idle(7, 3), **shown)
        yield {**command, **shown}
        yield from with_notes(self.idle(6, 3), **shown)

    def scroll(self) -> Script:
        """Run through a few slots of the hotbar and come back."""
        bot, held = self.bot, self.bot.held
        carried = ["air", *(item for item, count in bot.items.items() if count)]
        for item in self.random.choices(carried, k=self.random.randint(1, 4)):
            if item in TOOLS and item != bot.held:
                yield {"equip": item}
            yield from with_notes(self.idle(3), selected=item)
        if held in TOOLS and bot.held != held:
            yield {"equip": held}

    def mine(self, cell: Cell) -> Script:
        sneak = int(self.random.random() < self.profile.sneak_prob)
        return (keys | {"sneak": sneak} for keys in super().mine(cell))

    def step_to(self, cell: Cell, pitch: float, within: float = 0.35) -> Script:
        bot = self.bot
        end = bot.now + _STEP_TIMEOUT
        while bot.now < end:
            _, yaw, distance = self.bearing((cell[0] + 0.5, cell[1], cell[2] + 0.5))
            if distance < within + 2 * math.hypot(*bot.velocity) or self.unsafe(yaw):
                return
            before = bot.now
            yield from self.walk(pitch, yaw, climb=cell[1] > bot.cell[1])
            if bot.now == before:
                return
