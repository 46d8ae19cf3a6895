"""The teacher's priorities: what it turns to next, and when it gives up."""

from collections.abc import Callable
from random import Random
from typing import Any

import numpy as np

from minerl_sim.blocks import BLOCK_IDS
from minerl_sim.env import WorldEnv
from minerl_sim.grid import SEA_LEVEL
from minerl_sim.teacher import habits
from minerl_sim.teacher.digging import DIAMOND_LEVELS, Digging
from minerl_sim.teacher.errands import Errands
from minerl_sim.teacher.moves import Moves, Script
from minerl_sim.teacher.senses import Senses

_HOPELESS = 1500  # ticks with nothing gained
_WOOD_PATIENCE = 3500
_LEAST_PLANKS = 12
_PAUSE_CHANCE = 0.006


class Teacher:
    """Plays the episode that `env` has just been reset to. Call `act` once before each step."""

    def __init__(self, env: WorldEnv, seed: int) -> None:
        self._noop = env.action_space.noop()
        self._random = Random(int(seed))
        self.senses = me = Senses(env)
        self._moves = Moves(me, self._random)
        self._errands = Errands(me, self._moves)
        self._digging = Digging(me, self._moves)
        self._planks_wanted = self._random.randint(20, 28)
        self._table_is_out = False
        self._script = self._play()

    def act(self) -> dict[str, Any] | None:
        """This tick's action, or None once the teacher has given up."""
        me = self.senses
        me.update()
        keys = next(self._script, None)
        if keys is None or me.now - me.last_gain > _HOPELESS:
            self._script = iter(())
            return None
        action = self._noop | keys
        action["camera"] = np.array(action["camera"], np.float32)
        if me.in_water and (not me.on_ground or self._errands.head_under_water()):
            action["jump"] = 1
        return action

    def _play(self) -> Script:
        me = self.senses
        yield from self._moves.pause(3, 12)
        while (task := self._next_task()) is not None:
            started, items = me.now, None
            for keys in task:
                yield keys
                while me.items is not items:
                    items = me.items
                    if job := habits.pocket_job(items, me.held, self._table_is_out):
                        yield from self._moves.use(job)
            if me.now == started:
                yield {}
            elif self._random.random() < _PAUSE_CHANCE:
                yield from self._moves.pause(4, 16)

    def _next_task(self) -> Script | None:
        me, errands, items = self.senses, self._errands, self.senses.items
        for key, drop in me.drops.items():
            if habits.wants_drop(items, drop.item) and key not in errands.abandoned_drops:
                return errands.collect(key)
        pickaxe, outdoors = habits.best_pickaxe(items), me.cell[1] >= SEA_LEVEL - 3
        planks_wanted = self._planks_wanted if me.now < _WOOD_PATIENCE else _LEAST_PLANKS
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
        me, moves = self.senses, self._moves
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
