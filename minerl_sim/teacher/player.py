"""The teacher for any task: runs that task's script, jumps in water, and gives up when stuck."""

import math
from random import Random
from typing import Any

import numpy as np

from minerl_sim.blocks import WATER
from minerl_sim.env import WorldEnv
from minerl_sim.teacher.chopper import Chopper
from minerl_sim.teacher.human.miner import HumanMiner
from minerl_sim.teacher.human.moves import NOTES, HumanMoves
from minerl_sim.teacher.human.profile import sample_profile
from minerl_sim.teacher.miner import PLANS, Miner
from minerl_sim.teacher.navigator import Navigator
from minerl_sim.teacher.skills.memory import cell_of
from minerl_sim.teacher.skills.moves import Moves
from minerl_sim.teacher.skills.perception import Perception
from mlagents_wrapper.support.errors import UserError

_STALL_LIMIT = {"tidy": 1500, "human": 3000}  # ticks with no inventory change, by style


class Teacher:
    """Plays the episode that `env` has just been reset to. Call `act` once before each step.

    Both styles are scripts that send live commands. `tidy` is easy to copy. `human` imitates people, so the
    env takes its `place` as a click.
    """

    def __init__(self, env: WorldEnv, seed: int, style: str = "tidy") -> None:
        if style not in _STALL_LIMIT:
            raise UserError(f"The teacher's style is {' or '.join(_STALL_LIMIT)}, not {style!r}.")
        task = env.task
        self._noop = env.action_space.noop()
        env.places_by_click = style == "human"
        self.perception = bot = Perception(env)
        self.notes: list[dict[str, Any]] = []
        """Per tick, the UI state that actions lack: the open `menu`, `selected` item and furnace `loads`."""
        random = Random(int(seed))
        human = HumanMoves(bot, random, sample_profile(random, task.goal)) if style == "human" else None
        moves = human or Moves(bot, random)
        self._stall_limit = math.inf if task.has_compass else _STALL_LIMIT[style]
        self._quits_at = human.profile.quit_tick if human else math.inf
        if task.has_compass:
            self._script = Navigator(bot, moves).play()
        elif task.goal not in PLANS:
            self._script = Chopper(bot, moves).play()
        elif human:
            self._script = HumanMiner(bot, human).play()
        else:
            self._script = Miner(bot, moves, PLANS[task.goal]).play()

    def act(self) -> dict[str, Any] | None:
        """This tick's action, or None once the teacher has given up."""
        bot = self.perception
        bot.update()
        keys = next(self._script, None)
        if keys is None or bot.now - bot.last_gain > self._stall_limit or bot.now >= self._quits_at:
            self._script = iter(())
            return None
        action = self._noop | keys
        self.notes.append({key: action.pop(key) for key in NOTES if key in action})
        action["camera"] = np.array(action["camera"], np.float32)
        if bot.in_water and (not bot.on_ground or bot.memory[cell_of(bot.eye)] == WATER):
            action["jump"] = 1
        return action
