"""The teacher for any task: it runs that task's script, keeps afloat, and knows when to give up."""

import math
from random import Random
from typing import Any

import numpy as np

from minerl_sim.blocks import WATER
from minerl_sim.env import WorldEnv
from minerl_sim.teacher.chopper import Chopper
from minerl_sim.teacher.memory import cell_of
from minerl_sim.teacher.miner import PLANS, Miner
from minerl_sim.teacher.moves import Moves
from minerl_sim.teacher.navigator import Navigator
from minerl_sim.teacher.senses import Senses

_HOPELESS = 1500  # ticks with nothing gained


class Teacher:
    """Plays the episode that `env` has just been reset to. Call `act` once before each step."""

    def __init__(self, env: WorldEnv, seed: int) -> None:
        self._noop, task = env.action_space.noop(), env.task
        self.senses = me = Senses(env)
        moves = Moves(me, Random(int(seed)))
        self._patience = math.inf if task.has_compass else _HOPELESS
        if task.goal in PLANS:
            self._script = Miner(me, moves, PLANS[task.goal]).play()
        else:
            self._script = (Navigator if task.has_compass else Chopper)(me, moves).play()

    def act(self) -> dict[str, Any] | None:
        """This tick's action, or None once the teacher has given up."""
        me = self.senses
        me.update()
        keys = next(self._script, None)
        if keys is None or me.now - me.last_gain > self._patience:
            self._script = iter(())
            return None
        action = self._noop | keys
        action["camera"] = np.array(action["camera"], np.float32)
        if me.in_water and (not me.on_ground or me.memory[cell_of(me.eye)] == WATER):
            action["jump"] = 1
        return action
