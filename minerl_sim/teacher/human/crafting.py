"""Crafting and smelting as a person does them: in menus, in bulk, and waiting for the furnace."""

import math
from collections.abc import Callable
from itertools import chain

from minerl_sim.blocks import BLOCK_IDS
from minerl_sim.physics.geometry import Cell
from minerl_sim.rules import ITEM_IDS, RECIPE_NEEDS
from minerl_sim.teacher.human.moves import HumanMoves, with_notes
from minerl_sim.teacher.priorities import Items
from minerl_sim.teacher.skills.gathering import Gathering
from minerl_sim.teacher.skills.memory import block_mask, centre_of
from minerl_sim.teacher.skills.moves import Script
from minerl_sim.teacher.skills.perception import Perception
from mlagents_wrapper.crafting import SMELT_TICKS
from mlagents_wrapper.tasks import ITEM_ACTIONS

CraftRequest = tuple[str, int]
"""An item, and how many batches."""

_CLICK_TICKS, _MIN_CLICK_TICKS = 28, 12  # to fill the crafting grid
_WOOD_TO_SPARE = 16
_ALL_LOGS_PROB, _BLOCK_IN_HAND_PROB, _ALL_INGOTS_PROB, _PEEK_PROB = 0.6, 0.3, 0.5, 0.25
_WATCH_TICKS = 200  # in the menu before the output is ready, on average


def wood(items: Items) -> int:
    """Logs and planks, counted in planks."""
    return 4 * items["log"] + items["planks"]


class MenuCrafting:
    def __init__(self, bot: Perception, moves: HumanMoves, gathering: Gathering) -> None:
        self.bot = bot
        self.moves, self.random = moves, moves.random
        self.gathering = gathering

    def _click(self, item: str, batches: int) -> Script:
        verb = next(verb for verb in ("craft", "nearbyCraft", "nearbySmelt") if item in ITEM_ACTIONS[verb])
        yield from self.moves.idle(_CLICK_TICKS, _MIN_CLICK_TICKS)
        for _ in range(batches):
            yield {verb: item}

    def _make(self, item: str, batches: int) -> Script:
        """Craft an item, first crafting the planks and sticks that it needs and some spares."""
        bot = self.bot
        needs = RECIPE_NEEDS[ITEM_IDS[item]] * batches
        sticks_short = needs[ITEM_IDS["stick"]] - bot.items["stick"]
        if sticks_short > 0:
            spare = self.random.randint(0, 2)
            if wood(bot.items) <= _WOOD_TO_SPARE:
                spare = 0
            yield from self._make("stick", math.ceil(sticks_short / 4) + spare)
        planks_short = needs[ITEM_IDS["planks"]] - bot.items["planks"]
        logs = bot.items["log"]
        if planks_short > 0 and logs:
            some = min(math.ceil(planks_short / 4) + self.random.randint(0, 3), logs)
            yield from self._click("planks", logs if self.random.random() < _ALL_LOGS_PROB else some)
        yield from self._click(item, batches)

    def _in_menu(self, menu: str, work: Script) -> Script:
        shown = {}
        if menu != "inventory" and self.random.random() < _BLOCK_IN_HAND_PROB:
            blocks = [block for block in ("dirt", "cobblestone", "torch") if self.bot.items[block]]
            shown = {"selected": self.random.choice(blocks or ["air"])}
        yield from with_notes(self.moves.idle(4, 3), **shown)
        yield from with_notes(work, menu=menu, **shown)
        yield from with_notes(self.moves.idle(14, 3), menu=menu, **shown)
        yield from with_notes(self.moves.idle(4), **shown)

    def by_hand(self, item: str, batches: int) -> Script:
        return self._in_menu("inventory", self._make(item, batches))

    def sort_inventory(self) -> Script:
        return self._in_menu("inventory", self.moves.idle(50))

    def _facing(self, station: str) -> Cell | None:
        return self.bot.target_cell if self.bot.target == BLOCK_IDS[station] else None

    def _face(self, station: str) -> Script:
        bot = self.bot
        if cell := bot.memory.nearest(block_mask(BLOCK_IDS[station]), bot.eye, 3, 3, 2):
            yield from self.moves.look(*self.moves.bearing(centre_of(cell))[:2], 5)

    def _set_up(self, station: str) -> Script:
        """Face a station within reach, or else place one."""
        yield from self._face(station)
        if not self._facing(station):
            if station == "crafting_table" and not self.bot.items[station]:
                yield from self.by_hand(station, 1)
            if self.bot.items[station]:
                yield from self.moves.place_block(station)
                yield from self._face(station)

    def _leave(self, station: str) -> Script:
        bot, moves = self.bot, self.moves
        left = wood(bot.items) > _WOOD_TO_SPARE and self.random.random() < moves.profile.leave_station_prob
        cell = self._facing(station)
        if cell and not left:
            yield from moves.mine(cell)
            yield from moves.pause(10, 14)  # until the drop can be picked up
            yield from self.gathering.collect_any(station)

    def at_table(self, next_craft: Callable[[], CraftRequest | None]) -> Script:
        def work() -> Script:
            for _ in range(3):
                if request := next_craft():
                    yield from self._make(*request)

        yield from self._set_up("crafting_table")
        if self._facing("crafting_table"):
            yield from self._in_menu("crafting_table", work())
            yield from self._leave("crafting_table")

    def at_furnace(self, ores: int) -> Script:
        """The smelt command is instant, so wait as a real furnace takes and send it on taking the output."""
        bot, moves = self.bot, self.moves
        yield from self._set_up("furnace")
        if not self._facing("furnace"):
            return
        first = ores if self.random.random() < _ALL_INGOTS_PROB else self.random.randint(1, min(ores, 3))
        yield from self._in_menu("furnace", chain(moves.idle(_CLICK_TICKS), [{"loads": True}]))
        done_at = bot.now
        for ingots in filter(None, (first, ores - first)):
            done_at += ingots * SMELT_TICKS
            watch_from = done_at - self.random.expovariate(1 / _WATCH_TICKS)
            while bot.now < watch_from:
                yield from self._wait_for_furnace()
            yield from self._face("furnace")
            wait = max(done_at - bot.now, 0)
            yield from self._in_menu(
                "furnace", chain(moves.pause(wait, wait), self._click("iron_ingot", ingots))
            )
        yield from self._leave("furnace")

    def _wait_for_furnace(self) -> Script:
        moves = self.moves
        yield from moves.idle(40)
        if self.random.random() < _PEEK_PROB:
            yield from self._face("furnace")
            yield from self._in_menu("furnace", moves.idle(20))
        else:
            yield from self.random.choice((moves.look_around, moves.scroll))()
