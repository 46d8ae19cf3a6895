"""The Obtain tasks' teacher: what it turns to next on the way from wood to diamonds."""

from collections.abc import Callable
from typing import NamedTuple

from minerl_sim.blocks import BLOCK_IDS
from minerl_sim.grid import SEA_LEVEL
from minerl_sim.teacher import habits
from minerl_sim.teacher.skills.digging import DIAMOND_LEVELS, Digging
from minerl_sim.teacher.skills.errands import Errands
from minerl_sim.teacher.skills.moves import Moves, Script
from minerl_sim.teacher.skills.senses import Senses

_LEAST_PLANKS = 12


class Plan(NamedTuple):
    planks: tuple[int, int]
    """The least and the most that it sets out to gather."""
    wood_patience: int
    """The tick from which it makes do with fewer."""


PLANS = {"diamond": Plan((20, 28), 3500), "iron_pickaxe": Plan((9, 14), 2000)}
"""By the task's goal."""


class Miner:
    def __init__(self, me: Senses, moves: Moves, plan: Plan) -> None:
        self.me, self._moves, self._plan = me, moves, plan
        self._errands, self._digging = Errands(me, moves), Digging(me, moves)
        self._planks_wanted = moves.random.randint(*plan.planks)
        self._table_is_out = False

    def play(self) -> Script:
        return self._moves.one_by_one(lambda: (task := self._next_task()) and self._with_pocket_jobs(task))

    def _with_pocket_jobs(self, task: Script) -> Script:
        me, items = self.me, None
        for keys in task:
            yield keys
            while me.items is not items:
                items = me.items
                if job := habits.pocket_job(items, me.held, self._table_is_out):
                    yield from self._moves.use(job)

    def _next_task(self) -> Script | None:
        me, errands, items = self.me, self._errands, self.me.items
        for key, drop in me.drops.items():
            if habits.wants_drop(items, drop.item) and key not in errands.abandoned_drops:
                return errands.collect(key)
        pickaxe, outdoors = habits.best_pickaxe(items), me.cell[1] >= SEA_LEVEL - 3
        planks_wanted = self._planks_wanted
        if me.now >= self._plan.wood_patience:
            planks_wanted = min(planks_wanted, _LEAST_PLANKS)
        if not pickaxe and items["planks"] < planks_wanted and (outdoors or not items["crafting_table"]):
            log = errands.trunk()
            return errands.fetch(log, within=1.7) if log else errands.search_for_trees()
        if me.in_water:
            return errands.leave_water()
        if ore := me.memory.nearest(habits.wanted_ores(items), me.eye, 4, 3, 2):
            return errands.fetch(ore, within=3.0)
        if items["furnace"] and habits.furnace_job(items):
            return self._work_at("furnace", habits.furnace_job)
        if habits.wants_table(items):
            return self._work_at("crafting_table", habits.table_job)
        if not pickaxe:
            return None
        if me.cell[1] < DIAMOND_LEVELS[0]:
            return self._digging.stairs_up()
        still_sinking = me.pitch > 70 and me.cell[1] == DIAMOND_LEVELS[-1]
        if me.cell[1] in DIAMOND_LEVELS and not still_sinking:
            return self._digging.prospect()
        if errands.water_near():
            return errands.roam(30) if outdoors else self._digging.tunnel(30)
        return self._digging.shaft()

    def _work_at(self, station: str, next_job: Callable[[habits.Items], habits.Command | None]) -> Script:
        """Set a table or furnace down, use it, and take it along again."""
        me, moves = self.me, self._moves
        self._table_is_out = station == "crafting_table"
        yield from moves.set_down(station)
        if cell := me.memory.nearest(1 << BLOCK_IDS[station], me.eye, 5, 5, 2, since=me.now - 8):
            for _ in range(6):
                if job := next_job(me.items):
                    yield from moves.use(job)
            yield from moves.mine(cell)
            yield from moves.pause(10, 12)  # until the drop can be picked up
            for key in [key for key, drop in me.drops.items() if drop.item == station][:1]:
                yield from self._errands.collect(key)
        self._table_is_out = False
