"""Finding and reaching logs, ores, dropped items and dry land."""

import math
from collections import Counter

from minerl_sim.blocks import BEDROCK, BIRCH_LOG, GRASS, LEAVES, LOG, SAND, WATER
from minerl_sim.physics.geometry import Cell
from minerl_sim.teacher.skills.memory import block_mask, cell_of, centre_of
from minerl_sim.teacher.skills.moves import Moves, Script
from minerl_sim.teacher.skills.perception import SCAN_PERIOD, SIGHT, Perception

_LOGS = block_mask(LOG, BIRCH_LOG)
_TRUNK_SIGHT = 18  # about the furthest that a trunk is visible in a 64 x 64 frame
_WALK_PITCH = 8
_BLOCK_TIMEOUT, _DROP_TIMEOUT = 400, 160


class Gathering:
    def __init__(self, bot: Perception, moves: Moves) -> None:
        self.bot, self.memory = bot, bot.memory
        self.moves, self.random = moves, moves.random
        self._ticks_spent: Counter[Cell] = Counter()
        self.abandoned_drops: set[int] = set()

    def nearest_log(self) -> Cell | None:
        """The nearest log in view. Rays are sparse, so for distant logs the last few scans count."""
        bot = self.bot
        for radius, below, above, scans in ((2, 2, 2, 1), (6, 4, 1, 2), (_TRUNK_SIGHT, 7, 4, 4)):
            since = bot.now - scans * SCAN_PERIOD
            if log := self.memory.nearest(_LOGS, bot.eye, radius, below, above, since):
                return log
        return None

    def fetch(self, cell: Cell, within: float) -> Script:
        """Walk a little way toward a block, or mine it once it is `within` this distance over the ground."""
        bot, moves = self.bot, self.moves
        start = bot.now
        for _ in range(2 * SCAN_PERIOD):
            pitch, yaw, distance = moves.bearing(centre_of(cell))
            if distance < within and math.dist(centre_of(cell), bot.eye) < 4.5:
                yield from moves.mine(cell)
                break
            if moves.unsafe(yaw):
                yield from moves.back_away()
                self._ticks_spent[cell] += _BLOCK_TIMEOUT
                break
            climb = within < 2 or cell[1] > bot.cell[1] + 1
            yield from moves.walk(min(max(pitch, -10), 35), yaw, climb, sprint=distance > 8)
        self._ticks_spent[cell] += max(bot.now - start, 1)
        if self._ticks_spent[cell] > _BLOCK_TIMEOUT:
            self.memory.ignored[cell] = True

    def collect(self, key: int) -> Script:
        bot, moves = self.bot, self.moves
        start = bot.now
        item, position, _ = bot.drops[key]
        count = bot.items[item]
        timeout = 5 * _DROP_TIMEOUT if item == "diamond" else _DROP_TIMEOUT
        waited = 0
        while bot.items[item] == count:
            if key in bot.drops:
                position = bot.drops[key].position
            pitch, yaw, distance = moves.bearing(position)
            x, y, z = position
            rise = y - bot.feet[1]
            if bot.now - start > timeout or waited > 25 or (distance > 1 and moves.unsafe(yaw)):
                self.abandoned_drops.add(key)
                return
            before = bot.now
            if distance > 1.1 or (rise < -0.7 and distance > 0.25):
                yield from moves.walk(min(max(pitch, 10), 55), yaw, climb=rise > 0.5 or bot.cell[1] > 55)
            elif rise > 2.2:
                yield from moves.mine((math.floor(x), math.floor(y + 0.01) - 1, math.floor(z)))
            elif rise < -0.7:
                yield from moves.mine((bot.cell[0], bot.cell[1] - 1, bot.cell[2]))
            if bot.now == before:
                waited += 1
                yield moves.aim(min(max(pitch, 0), 55), yaw if distance > 0.6 else bot.yaw, 25)

    def collect_any(self, item: str) -> Script:
        """Pick up one drop of this item, if any has been seen."""
        keys = [key for key, drop in self.bot.drops.items() if drop.item == item]
        if keys:
            yield from self.collect(keys[0])

    def roam(self, ticks: int) -> Script:
        """Walk on, veering right from danger."""
        bot, moves = self.bot, self.moves
        yaw = bot.yaw
        end = bot.now + ticks
        while bot.now < end:
            before = bot.now
            if moves.unsafe(yaw):
                yield from moves.back_away()
                before = bot.now
            elif self.memory[cell_of(moves.ahead(3, yaw))] != BEDROCK:
                yield from moves.walk(_WALK_PITCH, yaw, sprint=True)
            if bot.now == before or bot.now - before > 100:
                yaw += self.random.uniform(70, 130)
                yield from moves.look(_WALK_PITCH, yaw)

    def search_for_trees(self) -> Script:
        """Turn right until a trunk is in view. Walk on at distant leaves, or after a full circle."""
        for keys in self._scan_and_roam():
            yield keys
            if self.bot.now % SCAN_PERIOD == 0 and self.nearest_log():
                return

    def _scan_and_roam(self) -> Script:
        turned = 0.0
        lead = self.random.uniform(18, 28)
        while turned < 360 and not self._woods_ahead():
            keys = self.moves.aim(_WALK_PITCH, self.bot.yaw + lead, 8)
            turned += keys["camera"][1]
            yield keys
        yield from self.roam(self.random.randint(100, 200))

    def _woods_ahead(self) -> bool:
        far = self.moves.ahead(SIGHT - 10, self.bot.yaw)
        leaves = self.memory.nearest(block_mask(LEAVES), far, 8, 10, 15, since=self.bot.now - SCAN_PERIOD)
        return leaves is not None

    def leave_water(self) -> Script:
        bot, moves = self.bot, self.moves
        bank = self.memory.nearest(block_mask(GRASS, SAND), bot.eye, SIGHT, 1, 2)
        yaw = moves.bearing(centre_of(bank))[1] if bank else bot.yaw
        end = bot.now + 40
        while bot.now < end:
            before = bot.now
            yield from moves.walk(_WALK_PITCH, yaw)
            if bot.now == before or (bot.against_wall and not bank and bot.now % 20 == 0):
                yaw += 90
                yield from moves.look(_WALK_PITCH, yaw)

    def water_near(self) -> bool:
        return self.memory.nearest(block_mask(WATER), self.bot.eye, 2, 3, 0) is not None
