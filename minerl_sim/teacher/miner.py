"""The Obtain tasks' teacher: chooses the next subtask, from wood to diamonds."""

from collections.abc import Callable
from typing import NamedTuple

from minerl_sim.blocks import BLOCK_IDS
from minerl_sim.grid import SEA_LEVEL
from minerl_sim.teacher import priorities
from minerl_sim.teacher.skills.digging import DIAMOND_LEVELS, Digging
from minerl_sim.teacher.skills.gathering import Gathering
from minerl_sim.teacher.skills.memory import block_mask
from minerl_sim.teacher.skills.moves import Moves, Script
from minerl_sim.teacher.skills.perception import Perception

_MIN_PLANKS = 12


class Plan(NamedTuple):
    planks: tuple[int, int]
    """The range from which the number of planks to gather is drawn."""
    wood_timeout: int
    """The tick after which `_MIN_PLANKS` is enough."""


PLANS = {"diamond": Plan((20, 28), 3500), "iron_pickaxe": Plan((9, 14), 2000)}
"""Keyed by the task's goal."""


class Miner:
    def __init__(self, bot: Perception, moves: Moves, plan: Plan) -> None:
        self.bot = bot
        self._moves = moves
        self._plan = plan
        self._gathering = Gathering(bot, moves)
        self._digging = Digging(bot, moves)
        self._planks_wanted = moves.random.randint(*plan.planks)
        self._table_placed = False

    def play(self) -> Script:
        def next_task() -> Script | None:
            task = self._next_task()
            return None if task is None else self._with_inventory_commands(task)

        return self._moves.run_tasks(next_task)

    def _with_inventory_commands(self, task: Script) -> Script:
        bot = self.bot
        items = None
        for keys in task:
            yield keys
            while bot.items is not items:
                items = bot.items
                if command := priorities.inventory_command(items, bot.held, self._table_placed):
                    yield from self._moves.use(command)

    def _next_task(self) -> Script | None:
        bot, gathering, items = self.bot, self._gathering, self.bot.items
        for key, drop in bot.drops.items():
            if priorities.wants_drop(items, drop.item) and key not in gathering.abandoned_drops:
                return gathering.collect(key)
        pickaxe = priorities.best_pickaxe(items)
        outdoors = bot.cell[1] >= SEA_LEVEL - 3
        planks_wanted = self._planks_wanted
        if bot.now >= self._plan.wood_timeout:
            planks_wanted = min(planks_wanted, _MIN_PLANKS)
        if not pickaxe and items["planks"] < planks_wanted and (outdoors or not items["crafting_table"]):
            log = gathering.nearest_log()
            return gathering.fetch(log, within=1.7) if log else gathering.search_for_trees()
        if bot.in_water:
            return gathering.leave_water()
        if ore := bot.memory.nearest(priorities.wanted_ores(items), bot.eye, 4, 3, 2):
            return gathering.fetch(ore, within=3.0)
        if items["furnace"] and priorities.furnace_command(items):
            return self._work_at("furnace", priorities.furnace_command)
        if priorities.wants_table(items):
            return self._work_at("crafting_table", priorities.table_command)
        if not pickaxe:
            return None
        if bot.cell[1] < DIAMOND_LEVELS[0]:
            return self._digging.stairs_up()
        still_descending = bot.pitch > 70 and bot.cell[1] == DIAMOND_LEVELS[-1]
        if bot.cell[1] in DIAMOND_LEVELS and not still_descending:
            return self._digging.explore_tunnel()
        if gathering.water_near():
            return gathering.roam(30) if outdoors else self._digging.tunnel(30)
        return self._digging.shaft()

    def _work_at(
        self, station: str, next_command: Callable[[priorities.Items], priorities.Command | None]
    ) -> Script:
        """Place a table or furnace, use it, and pick it up again."""
        bot, moves = self.bot, self._moves
        self._table_placed = station == "crafting_table"
        yield from moves.place_block(station)
        if cell := bot.memory.nearest(block_mask(BLOCK_IDS[station]), bot.eye, 5, 5, 2, since=bot.now - 8):
            for _ in range(6):
                if command := next_command(bot.items):
                    yield from moves.use(command)
            yield from moves.mine(cell)
            yield from moves.pause(10, 12)  # until the drop can be picked up
            yield from self._gathering.collect_any(station)
        self._table_placed = False
