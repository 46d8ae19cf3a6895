"""Digging in the human style: stand still, clear what is in reach, then walk on."""

import math

from minerl_sim.blocks import AIR, BEDROCK, DIAMOND_ORE, LAVA, TORCH, WATER
from minerl_sim.grid import SEA_LEVEL
from minerl_sim.physics.geometry import Cell
from minerl_sim.teacher.human.caves import SIDES, area_of, route_onward, route_toward
from minerl_sim.teacher.human.moves import HumanMoves
from minerl_sim.teacher.skills.digging import DIAMOND_LEVELS, Digging
from minerl_sim.teacher.skills.memory import UNKNOWN, block_mask
from minerl_sim.teacher.skills.moves import Script
from minerl_sim.teacher.skills.perception import Perception

_REACH, _LEAN_TICKS = 4, 8
_WALK_MINING_PROB, _HOLE_PROB, _TORCH_PROB, _PLUG_PROB = 0.05, 0.35, 0.3, 0.05
_TORCH_RANGE = 7
_STUCK_LIMIT = 10  # tries without moving, after which it climbs out
_CAVE_AIR = 5  # more air blocks than this at a hole's end mean a cave
_CAVE_SEARCH_PERIOD, _STALL_TICKS = 100, 400


class HumanDigging(Digging):
    moves: HumanMoves

    def __init__(self, bot: Perception, moves: HumanMoves) -> None:
        super().__init__(bot, moves)
        self._side = self.random.randrange(4)
        self._leg = 0
        self._visited: set[Cell] = set()
        self._route: list[Cell] = []
        self._routed_to: set[Cell] = set()
        self._searched_at = self._stalled = self._stuck_count = 0

    def _ahead(self, distance: int, rise: int = 0, turn: int = 0) -> Cell:
        x, y, z = self.bot.cell
        dx, dz = SIDES[(self._side + turn) % 4]
        return x + dx * distance, y + rise, z + dz * distance

    def _turn(self) -> None:
        self._side = (self._side + self.random.choice((1, 1, -1))) % 4
        self._leg = 0

    def _undiggable(self, cell: Cell) -> bool:
        return self.memory[cell] in (BEDROCK, LAVA, WATER, DIAMOND_ORE)

    def _advance(self, steps: int, down: int = 0) -> Script:
        """Clear the way for a few steps and take them, or else turn."""
        bot = self.bot
        start = bot.cell
        end = None
        columns = [[self._ahead(step + 1, rise) for rise in range(1, -down - 1, -1)] for step in range(steps)]
        for column in columns:
            for cell in column:
                if not self._undiggable(cell):
                    yield from self.moves.mine(cell)
            x, y, z = feet = column[-1]
            too_deep = y <= DIAMOND_LEVELS[1] and not self.memory.maybe_solid((x, y - 1, z))
            if too_deep or self.memory.dangerous(feet) or any(map(self._undiggable, column)):
                break
            end = feet
        if end:
            yield from self.moves.step_to(end, self.random.uniform(15, 40) + 20 * down)
            for _ in range(10):
                if not bot.on_ground:
                    yield {}
        self._leg += steps
        if end != columns[-1][-1] or bot.cell == start:
            self._turn()

    def descend(self) -> Script:
        """Dig down by stairs or by shaft, switching to the other for a while if stalled."""
        bot = self.bot
        height = bot.cell[1]
        start = bot.now
        by_stairs = height > self.moves.profile.stairs_down_to
        if self._stalled // _STALL_TICKS % 2 == 1:
            by_stairs = not by_stairs
        yield from self._stairs() if by_stairs else self.shaft()
        self._stalled = 0 if bot.cell[1] < height else self._stalled + max(bot.now - start, 10)

    def _stairs(self) -> Script:
        yield from self._advance(1, down=1)
        yield from self._maybe_place_torch()
        if self._leg > self.random.uniform(6, 200):
            self._turn()

    def search(self) -> Script:
        bot, moves, search = self.bot, self.moves, self.moves.profile.search
        if self.random.random() < _WALK_MINING_PROB:
            yield from moves.look(40, 90 * self._side)
            yield from self.tunnel(self.random.randint(30, 90))
            self._side = round(bot.yaw / 90) % 4
        start = bot.cell
        was_rock = self.memory.maybe_solid(self._ahead(2, 1))
        holes = search == "holes" or self.random.random() < _HOLE_PROB
        yield from self._advance(_REACH if holes else self.random.randint(1, 3))
        self._stuck_count = self._stuck_count + 1 if bot.cell == start else 0
        if self._stuck_count % _STUCK_LIMIT == _STUCK_LIMIT - 1:
            for _ in range(30):
                yield from self.stairs_up()
        if holes and was_rock:
            for turn in self.random.sample((1, -1), 2):
                yield from self._hole(turn)
                if self._opens_on_a_cave(turn):
                    self._side += turn
                    self._leg = self._searched_at = 0
                    yield from self._advance(_REACH)
                    yield from self._advance(2)
                    return
        yield from self._maybe_place_torch()
        if search == "branches" and self._leg > self.random.uniform(10, 40):
            self._side += 2
            for _ in range(self.random.randint(1, 3)):
                yield from self._advance(3)
            self._turn()
        elif self._leg > self.random.uniform(30, 600) or (not was_rock and self.random.random() < 0.3):
            self._turn()

    def _hole(self, turn: int) -> Script:
        """Dig a 1 x 1 side hole at eye level, which exposes much rock for little digging."""
        bot, moves = self.bot, self.moves
        cells = [self._ahead(depth + 1, 1, turn) for depth in range(_REACH + 1)]
        if self.memory[cells[-1]] != UNKNOWN:
            return
        for cell in cells:
            if self._undiggable(cell):
                return
            lean = cell == cells[-2] and self.memory.solid(self._ahead(1, 0, turn))  # to reach the last cell
            for tick, keys in enumerate(moves.mine(cell)):
                yield keys | {"forward": int(lean and tick < _LEAN_TICKS)}
        yield from moves.idle(3)
        blocks = [block for block in ("dirt", "cobblestone", "stone") if bot.items[block]]
        if blocks and self.random.random() < _PLUG_PROB:
            yield from moves.look(30, bot.yaw)
            yield from moves.use({"place": self.random.choice(blocks)})

    def _opens_on_a_cave(self, turn: int) -> bool:
        x, y, z = end = self._ahead(_REACH + 2, 1, turn)
        around = self.memory.blocks[x - 2 : x + 3, y - 1 : y + 3, z - 2 : z + 3]
        new = self.moves.profile.explores_caves and area_of(end) not in self._visited
        if not new or (around == AIR).sum() <= _CAVE_AIR:
            return False
        self._visited.add(area_of(end))
        return True

    def _maybe_place_torch(self) -> Script:
        bot, moves = self.bot, self.moves
        considers_torch = bot.items["torch"] and self.random.random() < _TORCH_PROB
        if considers_torch and not self.memory.nearest(block_mask(TORCH), bot.eye, _TORCH_RANGE, 4, 4):
            yield from moves.look(self.random.uniform(10, 50), bot.yaw + self.random.choice((-60, 60)))
            yield from moves.use({"place": "torch"})

    def _on_route(self) -> bool:
        if self._route and math.dist(self._route[-1], self.bot.cell) > 4:
            self._route = []
        return bool(self._route)

    def plan_route_to(self, ore: Cell) -> bool:
        """Plan a route toward the ore for `follow_route`. Returns whether there is one."""
        bot = self.bot
        if math.dist(ore, bot.cell) < _REACH:
            return False
        if ore not in self._routed_to:
            self._route = route_toward(self.memory, bot.cell, ore)
            self._routed_to.add(ore)
        return self._on_route()

    def plan_exploration(self, wanders: bool) -> bool:
        """Plan a route to unvisited floor: lower or at diamond level, unless it `wanders`. True if found."""
        bot = self.bot
        self._visited.add(area_of(bot.cell))
        due = bot.now > self._searched_at + _CAVE_SEARCH_PERIOD
        if not self._on_route() and due and bot.cell[1] < SEA_LEVEL - 6:
            rise = 3 if wanders else -4
            heights = range(DIAMOND_LEVELS[0], max(bot.cell[1] + rise, DIAMOND_LEVELS[-1] + 4))
            self._route = route_onward(self.memory, bot.cell, self._visited, heights)
            self._searched_at = bot.now
            if self._route:
                self._visited.add(area_of(self._route[0]))
        return bool(self._route)

    def follow_route(self) -> Script:
        for _ in range(min(len(self._route), 3)):
            yield from self.moves.step_to(self._route.pop(), 20, within=0.5)
        yield from self._maybe_place_torch()
        if not self._route:
            yield from self.moves.look_around()
            self._searched_at = 0
