"""Going after things: trunks, ores and drops, and dry land."""

import math
from collections import Counter

from minerl_sim.blocks import BEDROCK, BIRCH_LOG, GRASS, LEAVES, LOG, SAND, WATER
from minerl_sim.physics.geometry import Cell
from minerl_sim.teacher.skills.memory import cell_of, centre_of, kinds
from minerl_sim.teacher.skills.moves import Moves, Script
from minerl_sim.teacher.skills.senses import GLANCE_PERIOD, SIGHT, Senses

_LOGS = kinds(LOG, BIRCH_LOG)
_TRUNK_SIGHT = 18  # about as far as one can be made out in a 64 x 64 frame
_HORIZON = 8  # the pitch for walking
_BLOCK_PATIENCE, _DROP_PATIENCE = 400, 160


class Errands:
    def __init__(self, me: Senses, moves: Moves) -> None:
        self.me, self.memory, self.moves, self.random = me, me.memory, moves, moves.random
        self._effort: Counter[Cell] = Counter()
        self.abandoned_drops: set[int] = set()

    def trunk(self) -> Cell | None:
        """The nearest log in view. Rays are sparse, so the further ones may have shown a few glances ago."""
        me = self.me
        for radius, below, above, glances in ((2, 2, 2, 1), (6, 4, 1, 2), (_TRUNK_SIGHT, 7, 4, 4)):
            since = me.now - glances * GLANCE_PERIOD
            if log := self.memory.nearest(_LOGS, me.eye, radius, below, above, since):
                return log
        return None

    def fetch(self, cell: Cell, within: float) -> Script:
        """Walk a little way toward a block, or mine it once it is `within` this distance over the ground."""
        me, moves, start = self.me, self.moves, self.me.now
        for _ in range(2 * GLANCE_PERIOD):
            pitch, yaw, distance = moves.bearing(centre_of(cell))
            if distance < within and math.dist(centre_of(cell), me.eye) < 4.5:
                yield from moves.mine(cell)
                break
            if moves.unsafe(yaw):
                yield from moves.recoil()
                self._effort[cell] += _BLOCK_PATIENCE
                break
            climb = within < 2 or cell[1] > me.cell[1] + 1
            yield from moves.walk(min(max(pitch, -10), 35), yaw, climb, sprint=distance > 8)
        self._effort[cell] += max(me.now - start, 1)
        if self._effort[cell] > _BLOCK_PATIENCE:
            self.memory.shunned[cell] = True

    def collect(self, key: int) -> Script:
        me, moves, start = self.me, self.moves, self.me.now
        patience = _DROP_PATIENCE * (5 if me.drops[key].item == "diamond" else 1)
        item, count, position = me.drops[key].item, me.items[me.drops[key].item], me.drops[key].position
        waited = 0
        while me.items[item] == count:
            position = me.drops[key].position if key in me.drops else position
            pitch, yaw, distance = moves.bearing(position)
            x, y, z = position
            rise = y - me.feet[1]
            if me.now - start > patience or waited > 25 or (distance > 1 and moves.unsafe(yaw)):
                self.abandoned_drops.add(key)
                return
            before = me.now
            if distance > 1.1 or (rise < -0.7 and distance > 0.25):
                yield from moves.walk(min(max(pitch, 10), 55), yaw, climb=rise > 0.5 or me.cell[1] > 55)
            elif rise > 2.2:
                yield from moves.mine((math.floor(x), math.floor(y + 0.01) - 1, math.floor(z)))
            elif rise < -0.7:
                yield from moves.mine((me.cell[0], me.cell[1] - 1, me.cell[2]))
            if me.now == before:
                waited += 1
                yield moves.aim(min(max(pitch, 0), 55), yaw if distance > 0.6 else me.yaw, 25)

    def roam(self, ticks: int) -> Script:
        """Walk on, veering right from danger."""
        me, moves, yaw, end = self.me, self.moves, self.me.yaw, self.me.now + ticks
        while me.now < end:
            before = me.now
            if moves.unsafe(yaw):
                yield from moves.recoil()
                before = me.now
            elif self.memory[cell_of(moves.ahead(3, yaw))] != BEDROCK:
                yield from moves.walk(_HORIZON, yaw, sprint=True)
            if me.now == before or me.now - before > 100:
                yaw += self.random.uniform(70, 130)
                yield from moves.look(_HORIZON, yaw)

    def search_for_trees(self) -> Script:
        """Turn to the right until a trunk shows. Head for far woods, or after a full circle, anywhere."""
        for keys in self._scan_and_roam():
            yield keys
            if self.me.now % GLANCE_PERIOD == 0 and self.trunk():
                return

    def _scan_and_roam(self) -> Script:
        turned, lead = 0.0, self.random.uniform(18, 28)
        while turned < 360 and not self._woods_ahead():
            keys = self.moves.aim(_HORIZON, self.me.yaw + lead, 8)
            turned += keys["camera"][1]
            yield keys
        yield from self.roam(self.random.randint(100, 200))

    def _woods_ahead(self) -> bool:
        me, far = self.me, self.moves.ahead(SIGHT - 10, self.me.yaw)
        return self.memory.nearest(kinds(LEAVES), far, 8, 10, 15, since=me.now - GLANCE_PERIOD) is not None

    def leave_water(self) -> Script:
        me, moves = self.me, self.moves
        bank = self.memory.nearest(kinds(GRASS, SAND), me.eye, SIGHT, 1, 2)
        yaw = moves.bearing(centre_of(bank))[1] if bank else me.yaw
        end = me.now + 40
        while me.now < end:
            before = me.now
            yield from moves.walk(_HORIZON, yaw)
            if me.now == before or (me.against_wall and not bank and me.now % 20 == 0):
                yaw += 90
                yield from moves.look(_HORIZON, yaw)

    def water_near(self) -> bool:
        return self.memory.nearest(kinds(WATER), self.me.eye, 2, 3, 0) is not None
