"""A person's ways down and along: it stands, clears what it can reach, and only then walks on."""

import math

from minerl_sim.blocks import AIR, BEDROCK, DIAMOND_ORE, LAVA, TORCH, WATER
from minerl_sim.grid import SEA_LEVEL
from minerl_sim.physics.geometry import Cell
from minerl_sim.teacher.human.caves import SIDES, area_of, route_onward, route_toward
from minerl_sim.teacher.human.moves import HumanMoves
from minerl_sim.teacher.skills.digging import DIAMOND_LEVELS, Digging
from minerl_sim.teacher.skills.memory import UNKNOWN, kinds
from minerl_sim.teacher.skills.moves import Script
from minerl_sim.teacher.skills.senses import Senses

_REACH, _LEAN_TICKS = 4, 8
_WALK_MINING_CHANCE, _HOLE_CHANCE, _TORCH_CHANCE, _PLUG_CHANCE = 0.05, 0.35, 0.3, 0.05
_TORCH_RANGE = 7
_HEMMED_IN = 10  # turns on one spot, after which it climbs out
_CAVE_AIR = 5  # more blocks of it than a hole's end has
_CAVE_SEARCH_PERIOD, _STALL_TICKS = 100, 400


class HumanDigging(Digging):
    moves: HumanMoves

    def __init__(self, me: Senses, moves: HumanMoves) -> None:
        super().__init__(me, moves)
        self._side, self._leg = self.random.randrange(4), 0
        self._been: set[Cell] = set()
        self._route: list[Cell] = []
        self._routed_to: set[Cell] = set()
        self._searched_at = self._stalled = self._hemmed_in = 0

    def _ahead(self, distance: int, rise: int = 0, turn: int = 0) -> Cell:
        (x, y, z), (dx, dz) = self.me.cell, SIDES[(self._side + turn) % 4]
        return x + dx * distance, y + rise, z + dz * distance

    def _turn(self) -> None:
        self._side, self._leg = (self._side + self.random.choice((1, 1, -1))) % 4, 0

    def _barred(self, cell: Cell) -> bool:
        return self.memory[cell] in (BEDROCK, LAVA, WATER, DIAMOND_ORE)

    def _advance(self, steps: int, down: int = 0) -> Script:
        """Clear the way for a few steps and take them, or else turn."""
        me, start, end = self.me, self.me.cell, None
        columns = [[self._ahead(step + 1, rise) for rise in range(1, -down - 1, -1)] for step in range(steps)]
        for column in columns:
            for cell in column:
                if not self._barred(cell):
                    yield from self.moves.mine(cell)
            x, y, z = feet = column[-1]
            too_deep = y <= DIAMOND_LEVELS[1] and not self.memory.maybe_solid((x, y - 1, z))
            if too_deep or self.memory.dangerous(feet) or any(map(self._barred, column)):
                break
            end = feet
        if end:
            yield from self.moves.step_to(end, self.random.uniform(15, 40) + 20 * down)
            for _ in range(10):
                if not me.on_ground:
                    yield {}
        self._leg += steps
        if end != columns[-1][-1] or me.cell == start:
            self._turn()

    def descend(self) -> Script:
        """By stairs or by shaft, and by the other for a while when that gets no lower."""
        me, height, start = self.me, self.me.cell[1], self.me.now
        by_stairs = (height > self.moves.traits.stairs_down_to) ^ (self._stalled // _STALL_TICKS % 2)
        yield from self._stairs() if by_stairs else self.shaft()
        self._stalled = 0 if me.cell[1] < height else self._stalled + max(me.now - start, 10)

    def _stairs(self) -> Script:
        yield from self._advance(1, down=1)
        yield from self._light_the_way()
        if self._leg > self.random.uniform(6, 200):
            self._turn()

    def search(self) -> Script:
        me, moves, search = self.me, self.moves, self.moves.traits.search
        if self.random.random() < _WALK_MINING_CHANCE:
            yield from moves.look(40, 90 * self._side)
            yield from self.tunnel(self.random.randint(30, 90))
            self._side = round(me.yaw / 90) % 4
        start, was_rock = me.cell, self.memory.maybe_solid(self._ahead(2, 1))
        holes = search == "holes" or self.random.random() < _HOLE_CHANCE
        yield from self._advance(_REACH if holes else self.random.randint(1, 3))
        self._hemmed_in = (self._hemmed_in + 1) * (me.cell == start)
        for _ in range(30 * (self._hemmed_in % _HEMMED_IN == _HEMMED_IN - 1)):
            yield from self.stairs_up()
        if holes and was_rock:
            for turn in self.random.sample((1, -1), 2):
                yield from self._hole(turn)
                if self._opens_on_a_cave(turn):
                    self._side, self._leg, self._searched_at = self._side + turn, 0, 0
                    yield from self._advance(_REACH)
                    yield from self._advance(2)
                    return
        yield from self._light_the_way()
        if search == "branches" and self._leg > self.random.uniform(10, 40):
            self._side += 2
            for _ in range(self.random.randint(1, 3)):
                yield from self._advance(3)
            self._turn()
        elif self._leg > self.random.uniform(30, 600) or (not was_rock and self.random.random() < 0.3):
            self._turn()

    def _hole(self, turn: int) -> Script:
        """One block wide, at eye level: it shows much rock for little digging."""
        me, moves = self.me, self.moves
        cells = [self._ahead(depth + 1, 1, turn) for depth in range(_REACH + 1)]
        if self.memory[cells[-1]] != UNKNOWN:
            return
        for cell in cells:
            if self._barred(cell):
                return
            lean = cell == cells[-2] and self.memory.solid(self._ahead(1, 0, turn))  # to reach the last
            for tick, keys in enumerate(moves.mine(cell)):
                yield keys | {"forward": int(lean and tick < _LEAN_TICKS)}
        yield from moves.dawdle(3)
        blocks = [block for block in ("dirt", "cobblestone", "stone") if me.items[block]]
        if blocks and self.random.random() < _PLUG_CHANCE:
            yield from moves.look(30, me.yaw)
            yield from moves.use({"place": self.random.choice(blocks)})

    def _opens_on_a_cave(self, turn: int) -> bool:
        x, y, z = end = self._ahead(_REACH + 2, 1, turn)
        around = self.memory.blocks[x - 2 : x + 3, y - 1 : y + 3, z - 2 : z + 3]
        new = self.moves.traits.explores_caves and area_of(end) not in self._been
        if found := new and (around == AIR).sum() > _CAVE_AIR:
            self._been.add(area_of(end))
        return bool(found)

    def _light_the_way(self) -> Script:
        me, moves = self.me, self.moves
        minded = me.items["torch"] and self.random.random() < _TORCH_CHANCE
        if minded and not self.memory.nearest(kinds(TORCH), me.eye, _TORCH_RANGE, 4, 4):
            yield from moves.look(self.random.uniform(10, 50), me.yaw + self.random.choice((-60, 60)))
            yield from moves.use({"place": "torch"})

    def _on_route(self) -> bool:
        if self._route and math.dist(self._route[-1], self.me.cell) > 4:
            self._route = []
        return bool(self._route)

    def sees_way_to(self, ore: Cell) -> bool:
        """Whether there is floor to walk over toward it, which `walk_on` then does."""
        me = self.me
        if math.dist(ore, me.cell) < _REACH:
            return False
        if ore not in self._routed_to:
            self._route = route_toward(self.memory, me.cell, ore)
            self._routed_to.add(ore)
        return self._on_route()

    def sees_new_floor(self, wanders: bool) -> bool:
        """Unless it `wanders`, only floor that is lower, or among the diamonds, will do."""
        me = self.me
        self._been.add(area_of(me.cell))
        due = me.now > self._searched_at + _CAVE_SEARCH_PERIOD
        if not self._on_route() and due and me.cell[1] < SEA_LEVEL - 6:
            heights = range(
                DIAMOND_LEVELS[0], max(me.cell[1] + (3 if wanders else -4), DIAMOND_LEVELS[-1] + 4)
            )
            self._route, self._searched_at = route_onward(self.memory, me.cell, self._been, heights), me.now
            self._been.update(map(area_of, self._route[:1]))
        return bool(self._route)

    def walk_on(self) -> Script:
        for _ in range(min(len(self._route), 3)):
            yield from self.moves.step_to(self._route.pop(), 20, within=0.5)
        yield from self._light_the_way()
        if not self._route:
            yield from self.moves.glance_about()
            self._searched_at = 0
