"""The teacher for any task: it runs that task's script, keeps afloat, and knows when to give up."""

import math
from random import Random
from typing import Any

import numpy as np

from minerl_sim.blocks import WATER
from minerl_sim.env import WorldEnv
from minerl_sim.teacher.chopper import Chopper
from minerl_sim.teacher.human.miner import HumanMiner
from minerl_sim.teacher.human.moves import NOTES, HumanMoves
from minerl_sim.teacher.human.traits import draw_traits
from minerl_sim.teacher.miner import PLANS, Miner
from minerl_sim.teacher.navigator import Navigator
from minerl_sim.teacher.skills.memory import cell_of
from minerl_sim.teacher.skills.moves import Moves
from minerl_sim.teacher.skills.senses import Senses
from mlagents_wrapper.support.errors import UserError

_HOPELESS = {"tidy": 1500, "human": 3000}  # ticks with nothing gained, by style


class Teacher:
    """Plays the episode that `env` has just been reset to. Call `act` once before each step.

    Both styles are scripts that send live commands. `tidy` is easy to copy, and `human` has people's habits.
    """

    def __init__(self, env: WorldEnv, seed: int, style: str = "tidy") -> None:
        if style not in _HOPELESS:
            raise UserError(f"The teacher's style is {' or '.join(_HOPELESS)}, not {style!r}.")
        self._noop, task = env.action_space.noop(), env.task
        self.senses = me = Senses(env)
        self.notes: list[dict[str, Any]] = []
        """For each tick, what no command shows: the open `menu`, the `selected` item, and furnace `loads`."""
        random = Random(int(seed))
        human = HumanMoves(me, random, draw_traits(random, task.goal)) if style == "human" else None
        moves = human or Moves(me, random)
        self._patience = math.inf if task.has_compass else _HOPELESS[style]
        self._quits_at = human.traits.patience if human else math.inf
        if task.goal in PLANS:
            self._script = (HumanMiner(me, human) if human else Miner(me, moves, PLANS[task.goal])).play()
        else:
            self._script = (Navigator if task.has_compass else Chopper)(me, moves).play()

    def act(self) -> dict[str, Any] | None:
        """This tick's action, or None once the teacher has given up."""
        me = self.senses
        me.update()
        keys = next(self._script, None)
        if keys is None or me.now - me.last_gain > self._patience or me.now >= self._quits_at:
            self._script = iter(())
            return None
        action = self._noop | keys
        self.notes.append({key: action.pop(key) for key in NOTES if key in action})
        action["camera"] = np.array(action["camera"], np.float32)
        if me.in_water and (not me.on_ground or me.memory[cell_of(me.eye)] == WATER):
            action["jump"] = 1
        return action
