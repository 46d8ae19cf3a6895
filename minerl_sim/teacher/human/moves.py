"""A person's motor skills. Beside the keys, their dicts hold notes of what no live command shows."""

import math
from collections.abc import Callable, Mapping
from random import Random

from minerl_sim.physics.geometry import Cell
from minerl_sim.physics.navigation import wrap
from minerl_sim.teacher.human.mouse import FlickingMouse
from minerl_sim.teacher.human.traits import Traits
from minerl_sim.teacher.skills.moves import Keys, Moves, Script
from minerl_sim.teacher.skills.senses import Senses
from mlagents_wrapper.tasks import TOOLS

NOTES = ("menu", "selected", "loads")
_STEP_PATIENCE = 40


def noted(script: Script, **note: str) -> Script:
    return (note | keys for keys in script)


class HumanMoves(Moves):
    mouse: FlickingMouse

    def __init__(self, me: Senses, random: Random, traits: Traits) -> None:
        super().__init__(me, random)
        self.mouse, self.traits = FlickingMouse(random), traits

    def aim(self, pitch: float, yaw: float, tolerance: float, **keys: int) -> Keys:
        self.mouse.walking = bool(keys.get("forward")) and not keys.get("attack")
        return super().aim(pitch, yaw, tolerance, **keys)

    def look(self, pitch: float, yaw: float, tolerance: float = 10) -> Script:
        while math.hypot(pitch - self.me.pitch, wrap(yaw - self.me.yaw)) > tolerance:
            yield from super().look(pitch, yaw, tolerance)

    def one_by_one(self, next_task: Callable[[], Script | None]) -> Script:
        yield from self.look(self.random.uniform(8, 30), self.me.yaw + self.random.gauss(0, 40), 5)
        yield from super().one_by_one(next_task)

    def dawdle(self, median: float, least: int = 1) -> Script:
        ticks = max(round(median * self.traits.slowness * self.random.lognormvariate(0, 0.6)), least)
        return self.pause(ticks, ticks)

    def glance_about(self) -> Script:
        pitch, yaw = self.me.pitch, self.me.yaw
        for _ in range(self.random.randint(1, 3)):
            yield from self.look(self.random.uniform(-40, 60), yaw + self.random.gauss(0, 70), 15)
            yield from self.dawdle(4)
        yield from self.look(pitch, yaw)

    def use(self, command: Mapping[str, str]) -> Script:
        """A block is selected well before it is placed, and for a while after."""
        shown = {"selected": command["place"]} if "place" in command else {}
        yield from noted(self.dawdle(7, 3), **shown)
        yield {**command, **shown}
        yield from noted(self.dawdle(6, 3), **shown)

    def scroll(self) -> Script:
        """Run through a few slots of the hotbar and come back."""
        me, held = self.me, self.me.held
        carried = ["air", *(item for item, count in me.items.items() if count)]
        for item in self.random.choices(carried, k=self.random.randint(1, 4)):
            if item in TOOLS and item != me.held:
                yield {"equip": item}
            yield from noted(self.dawdle(3), selected=item)
        if held in TOOLS and me.held != held:
            yield {"equip": held}

    def mine(self, cell: Cell) -> Script:
        sneak = int(self.random.random() < self.traits.sneaks)
        return (keys | {"sneak": sneak} for keys in super().mine(cell))

    def step_to(self, cell: Cell, pitch: float, within: float = 0.35) -> Script:
        me, end = self.me, self.me.now + _STEP_PATIENCE
        while me.now < end:
            _, yaw, distance = self.bearing((cell[0] + 0.5, cell[1], cell[2] + 0.5))
            if distance < within + 2 * math.hypot(*me.velocity) or self.unsafe(yaw):
                return
            before = me.now
            yield from self.walk(pitch, yaw, climb=cell[1] > me.cell[1])
            if me.now == before:
                return
