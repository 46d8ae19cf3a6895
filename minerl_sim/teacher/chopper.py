"""Treechop's teacher: chop what it can reach of the nearest trunk, pick that up, and go on to the next."""

import math

from minerl_sim.teacher.skills.gathering import Gathering
from minerl_sim.teacher.skills.memory import centre_of
from minerl_sim.teacher.skills.moves import Moves, Script
from minerl_sim.teacher.skills.perception import Perception

_CHOP_DISTANCE = 3


class Chopper:
    def __init__(self, bot: Perception, moves: Moves) -> None:
        self.bot = bot
        self.moves = moves
        self.gathering = Gathering(bot, moves)

    def play(self) -> Script:
        return self.moves.run_tasks(self._next_task)

    def _next_task(self) -> Script:
        bot, gathering = self.bot, self.gathering
        log = gathering.nearest_log()
        drops = {
            key: math.dist(drop.position, bot.feet)
            for key, drop in bot.drops.items()
            if drop.item == "log" and key not in gathering.abandoned_drops
        }
        if drops and not (log and math.dist(centre_of(log), bot.eye) < _CHOP_DISTANCE):
            return gathering.collect(min(drops, key=drops.__getitem__))
        return gathering.fetch(log, within=1.7) if log else gathering.search_for_trees()
