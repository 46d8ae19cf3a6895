"""Crafting and smelting as a person does them: in menus, in bulk, and waiting for the furnace."""

import math
from collections.abc import Callable
from itertools import chain

from minerl_sim.blocks import BLOCK_IDS
from minerl_sim.physics.geometry import Cell
from minerl_sim.rules import ITEM_IDS, RECIPE_NEEDS
from minerl_sim.teacher.habits import Items
from minerl_sim.teacher.human.moves import HumanMoves, noted
from minerl_sim.teacher.skills.errands import Errands
from minerl_sim.teacher.skills.memory import centre_of, kinds
from minerl_sim.teacher.skills.moves import Script
from minerl_sim.teacher.skills.senses import Senses
from mlagents_wrapper.crafting import SMELT_TICKS
from mlagents_wrapper.tasks import ITEM_ACTIONS

StepRequest = tuple[str, int]
"""An item, and how many batches."""

_CLICK_TICKS, _LEAST_CLICK_TICKS = 28, 12  # to lay a recipe out
_WOOD_TO_SPARE = 16
_ALL_LOGS_CHANCE, _BLOCK_IN_HAND_CHANCE, _ALL_INGOTS_CHANCE, _PEEK_CHANCE = 0.6, 0.3, 0.5, 0.25
_WATCH_TICKS = 200  # in the menu before the output is ready, on average


def wood(items: Items) -> int:
    """In planks."""
    return 4 * items["log"] + items["planks"]


class Workshop:
    def __init__(self, me: Senses, moves: HumanMoves, errands: Errands) -> None:
        self.me, self.moves, self.errands, self.random = me, moves, errands, moves.random

    def _click(self, item: str, batches: int) -> Script:
        verb = next(verb for verb in ("craft", "nearbyCraft", "nearbySmelt") if item in ITEM_ACTIONS[verb])
        yield from self.moves.dawdle(_CLICK_TICKS, _LEAST_CLICK_TICKS)
        for _ in range(batches):
            yield {verb: item}

    def _make(self, item: str, batches: int) -> Script:
        """With the planks and sticks that it takes, and some to spare."""
        me, needs = self.me, RECIPE_NEEDS[ITEM_IDS[item]] * batches
        if (short := needs[ITEM_IDS["stick"]] - me.items["stick"]) > 0:
            spare = self.random.randint(0, 2) * (wood(me.items) > _WOOD_TO_SPARE)
            yield from self._make("stick", math.ceil(short / 4) + spare)
        if (short := needs[ITEM_IDS["planks"]] - me.items["planks"]) > 0 and (logs := me.items["log"]):
            some = min(math.ceil(short / 4) + self.random.randint(0, 3), logs)
            yield from self._click("planks", logs if self.random.random() < _ALL_LOGS_CHANCE else some)
        yield from self._click(item, batches)

    def _in_menu(self, menu: str, work: Script) -> Script:
        shown = {}
        if menu != "inventory" and self.random.random() < _BLOCK_IN_HAND_CHANCE:
            blocks = [block for block in ("dirt", "cobblestone", "torch") if self.me.items[block]]
            shown = {"selected": self.random.choice(blocks or ["air"])}
        yield from noted(self.moves.dawdle(4, 3), **shown)
        yield from noted(work, menu=menu, **shown)
        yield from noted(self.moves.dawdle(14, 3), menu=menu, **shown)
        yield from noted(self.moves.dawdle(4), **shown)

    def by_hand(self, item: str, batches: int) -> Script:
        return self._in_menu("inventory", self._make(item, batches))

    def sort_inventory(self) -> Script:
        return self._in_menu("inventory", self.moves.dawdle(50))

    def _facing(self, station: str) -> Cell | None:
        return self.me.target_cell if self.me.target == BLOCK_IDS[station] else None

    def _face(self, station: str) -> Script:
        me = self.me
        if cell := me.memory.nearest(kinds(BLOCK_IDS[station]), me.eye, 3, 3, 2):
            yield from self.moves.look(*self.moves.bearing(centre_of(cell))[:2], 5)

    def _set_up(self, station: str) -> Script:
        """Face one that is within reach, or else set one down."""
        yield from self._face(station)
        if not self._facing(station):
            if station == "crafting_table" and not self.me.items[station]:
                yield from self.by_hand(station, 1)
            if self.me.items[station]:
                yield from self.moves.set_down(station)
                yield from self._face(station)

    def _leave(self, station: str) -> Script:
        me, moves = self.me, self.moves
        left = wood(me.items) > _WOOD_TO_SPARE and self.random.random() < moves.traits.leaves_stations
        if not left and (cell := self._facing(station)):
            yield from moves.mine(cell)
            yield from moves.pause(10, 14)  # until the drop can be picked up
            for key in [key for key, drop in me.drops.items() if drop.item == station][:1]:
                yield from self.errands.collect(key)

    def at_table(self, next_order: Callable[[], StepRequest | None]) -> Script:
        def work() -> Script:
            for _ in range(3):
                if order := next_order():
                    yield from self._make(*order)

        yield from self._set_up("crafting_table")
        if self._facing("crafting_table"):
            yield from self._in_menu("crafting_table", work())
            yield from self._leave("crafting_table")

    def at_furnace(self, ores: int) -> Script:
        """Live, a smelt takes no time. So its commands are sent when the output is taken."""
        me, moves = self.me, self.moves
        yield from self._set_up("furnace")
        if not self._facing("furnace"):
            return
        first = ores if self.random.random() < _ALL_INGOTS_CHANCE else self.random.randint(1, min(ores, 3))
        yield from self._in_menu("furnace", chain(moves.dawdle(_CLICK_TICKS), [{"loads": True}]))
        done_at = me.now
        for ingots in filter(None, (first, ores - first)):
            done_at += ingots * SMELT_TICKS
            watch_from = done_at - self.random.expovariate(1 / _WATCH_TICKS)
            while me.now < watch_from:
                yield from self._pass_the_time()
            yield from self._face("furnace")
            wait = max(done_at - me.now, 0)
            yield from self._in_menu(
                "furnace", chain(moves.pause(wait, wait), self._click("iron_ingot", ingots))
            )
        yield from self._leave("furnace")

    def _pass_the_time(self) -> Script:
        moves = self.moves
        yield from moves.dawdle(40)
        if self.random.random() < _PEEK_CHANCE:
            yield from self._face("furnace")
            yield from self._in_menu("furnace", moves.dawdle(20))
        else:
            yield from self.random.choice((moves.glance_about, moves.scroll))()
