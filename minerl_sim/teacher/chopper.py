"""Treechop's teacher: chop what it can reach of the nearest trunk, pick that up, and go on to the next."""

import math

from minerl_sim.teacher.skills.errands import Errands
from minerl_sim.teacher.skills.memory import centre_of
from minerl_sim.teacher.skills.moves import Moves, Script
from minerl_sim.teacher.skills.senses import Senses

_ARMS_LENGTH = 3


class Chopper:
    def __init__(self, me: Senses, moves: Moves) -> None:
        self.me, self.moves, self.errands = me, moves, Errands(me, moves)

    def play(self) -> Script:
        return self.moves.one_by_one(self._next_task)

    def _next_task(self) -> Script:
        me, errands = self.me, self.errands
        log = errands.trunk()
        drops = {
            key: math.dist(drop.position, me.feet)
            for key, drop in me.drops.items()
            if drop.item == "log" and key not in errands.abandoned_drops
        }
        if drops and not (log and math.dist(centre_of(log), me.eye) < _ARMS_LENGTH):
            return errands.collect(min(drops, key=drops.__getitem__))
        return errands.fetch(log, within=1.7) if log else errands.search_for_trees()
