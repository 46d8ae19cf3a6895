"""What a person turns to next on the way from wood to diamonds."""

from collections import Counter

from minerl_sim.blocks import COAL_ORE, DIAMOND_ORE, IRON_ORE
from minerl_sim.grid import SEA_LEVEL
from minerl_sim.physics.geometry import Cell
from minerl_sim.teacher.habits import best_pickaxe
from minerl_sim.teacher.human.digging import HumanDigging
from minerl_sim.teacher.human.moves import HumanMoves
from minerl_sim.teacher.human.workshop import StepRequest, Workshop, wood
from minerl_sim.teacher.skills.digging import DIAMOND_LEVELS
from minerl_sim.teacher.skills.errands import Errands
from minerl_sim.teacher.skills.memory import kinds
from minerl_sim.teacher.skills.moves import Script
from minerl_sim.teacher.skills.senses import Senses

_WOOD_PATIENCE, _IRON_PATIENCE = 2600, 5000  # the ticks from which it makes do with less
_LEAST_LOGS = 7
_BREAK_PERIOD = 260  # ticks of work between breaks, on average
_ORE_SIGHT = 6
_SECOND_TRY_CHANCE = 0.15  # at a break, of the blocks that it had given up on


class HumanMiner:
    def __init__(self, me: Senses, moves: HumanMoves) -> None:
        self.me, self._moves, self._traits, self._random = me, moves, moves.traits, moves.random
        self._errands, self._digging = Errands(me, moves), HumanDigging(me, moves)
        self._workshop = Workshop(me, moves, self._errands)
        self._gained: Counter[str] = Counter()
        self._next_break = 0.0

    def play(self) -> Script:
        me, items = self.me, self.me.items
        for keys in self._moves.one_by_one(self._next_task):
            yield keys
            if me.items is not items:
                self._gained += Counter(me.items) - Counter(items)
                items = me.items
            if keys.get("attack") and me.held != (tool := self._tool() or me.held):
                yield from self._moves.use({"equip": tool})

    def _tool(self) -> str | None:
        me = self.me
        saving = self._traits.saves_iron_pickaxe and me.items["stone_pickaxe"] and me.items["iron_pickaxe"]
        if saving and not me.memory.nearest(kinds(DIAMOND_ORE), me.eye, _ORE_SIGHT, 4, 4):
            return "stone_pickaxe"
        return best_pickaxe(me.items)

    def _wants(self, item: str) -> bool:
        me, traits, gained = self.me, self._traits, self._gained
        if item == "log":
            logs = traits.logs if gained["wooden_pickaxe"] else traits.first_logs
            enough = min(logs, _LEAST_LOGS) if me.now > _WOOD_PATIENCE else logs
            return gained["log"] < enough and me.cell[1] >= SEA_LEVEL - 3
        if item == "iron_ore":
            return gained[item] < traits.iron_ore or me.items[item] + me.items["iron_ingot"] < 3
        return gained[item] < traits.coal if item == "coal" else item == "diamond"

    def _wanted_ore(self) -> Cell | None:
        me, pickaxe = self.me, best_pickaxe(self.me.items)
        if pickaxe and self._wants("coal") and (coal := me.memory.nearest(kinds(COAL_ORE), me.eye, 4, 3, 2)):
            return coal
        if pickaxe in ("stone_pickaxe", "iron_pickaxe") and self._wants("iron_ore"):
            return me.memory.nearest(kinds(IRON_ORE), me.eye, 12, 6, 3)
        return None

    def _ores_to_smelt(self) -> int:
        me, items = self.me, self.me.items
        if items["iron_pickaxe"] or items["iron_ingot"] >= 3 or not (wood(items) or items["coal"]):
            return 0
        in_a_hurry = me.now > _IRON_PATIENCE or me.memory.nearest(
            kinds(DIAMOND_ORE), me.eye, _ORE_SIGHT, 4, 4
        )
        due = items["iron_ore"] + items["iron_ingot"] >= (3 if in_a_hurry else self._traits.ore_to_smelt)
        return min(items["iron_ore"], self._traits.ore_to_smelt + 2) * due

    def _order(self) -> StepRequest | None:
        """What it would make at a table."""
        items, traits = self.me.items, self._traits
        handles, stone = items["stick"] // 2 + wood(items) // 2 * 2, items["cobblestone"]
        if handles and items["iron_ingot"] >= 3 and not items["iron_pickaxe"]:
            return "iron_pickaxe", 1
        mines_with_stone = traits.saves_iron_pickaxe or not items["iron_pickaxe"]
        enough = stone >= (traits.first_stone if best_pickaxe(items) else 3)
        if handles and mines_with_stone and enough and not items["stone_pickaxe"]:
            return "stone_pickaxe", min(traits.pickaxes_at_once, stone // 3, handles)
        if not best_pickaxe(items) and wood(items) >= 3 + 2 * (items["stick"] < 2):
            return "wooden_pickaxe", 1
        early = stone >= traits.furnace_stone and items["stone_pickaxe"] and not self._gained["furnace"]
        if stone >= 8 and not items["furnace"] and (early or self._ores_to_smelt()):
            return "furnace", 1
        return None

    def _next_task(self) -> Script | None:
        me, errands = self.me, self._errands
        if me.now > self._next_break and me.on_ground and not me.in_water:
            return self._take_a_break()
        for key, drop in me.drops.items():
            wanted = self._wants(drop.item) or drop.item in ("iron_ore", "coal")
            if wanted and key not in errands.abandoned_drops:
                return errands.collect(key)
        if me.items["log"] >= self._traits.early_planks and not self._gained["planks"]:
            return self._workshop.by_hand("planks", me.items["log"])
        if self._wants("log"):
            log = errands.trunk()
            return errands.fetch(log, within=2.5) if log else errands.search_for_trees()
        if me.in_water:
            return errands.leave_water()
        diamond = me.items["iron_pickaxe"] and me.memory.nearest(kinds(DIAMOND_ORE), me.eye, 64, 12, 5)
        if ore := diamond or self._wanted_ore():
            return (
                self._digging.walk_on() if self._digging.sees_way_to(ore) else errands.fetch(ore, within=2.8)
            )
        return self._work() or (self._dig() if best_pickaxe(me.items) else None)

    def _take_a_break(self) -> Script:
        moves = self._moves
        if self._random.random() < _SECOND_TRY_CHANCE:
            self.me.memory.shunned[:] = False
        breaks = (moves.dawdle(14), moves.glance_about(), moves.scroll(), self._workshop.sort_inventory())
        yield from self._random.choices(breaks, (10, 6, 2, 1))[0]
        self._next_break = self.me.now + self._random.expovariate(self._traits.slowness**0.5 / _BREAK_PERIOD)

    def _work(self) -> Script | None:
        items, workshop = self.me.items, self._workshop
        if self._order() and (items["crafting_table"] or wood(items) >= 4):
            return workshop.at_table(self._order)
        if items["furnace"] and (ores := self._ores_to_smelt()):
            return workshop.at_furnace(ores)
        torches = self._traits.torch_batches - self._gained["torch"] // 4 + (self.me.now > 12_000)
        if 0 < torches <= items["coal"] and not items["torch"] and wood(items) >= 12:
            return workshop.by_hand("torch", torches)
        return None

    def _dig(self) -> Script:
        digging, traits, height = self._digging, self._traits, self.me.cell[1]
        if traits.explores_caves and digging.sees_new_floor(wanders=self._gained["iron_ore"] < 3):
            return digging.walk_on()
        if height < DIAMOND_LEVELS[0]:
            return digging.stairs_up()
        if height <= (
            DIAMOND_LEVELS[1] if self._gained["iron_ingot"] else max(traits.iron_level, DIAMOND_LEVELS[1])
        ):
            return digging.search()
        if self._errands.water_near():
            return self._errands.roam(30) if height >= SEA_LEVEL - 3 else digging.search()
        return digging.descend()
