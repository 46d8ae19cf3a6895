"""The Obtain tasks in the human style: chooses the next subtask, from wood to diamonds."""

from collections import Counter

from minerl_sim.blocks import COAL_ORE, DIAMOND_ORE, IRON_ORE
from minerl_sim.grid import SEA_LEVEL
from minerl_sim.physics.geometry import Cell
from minerl_sim.teacher.human.crafting import CraftRequest, MenuCrafting, wood
from minerl_sim.teacher.human.digging import HumanDigging
from minerl_sim.teacher.human.moves import HumanMoves
from minerl_sim.teacher.priorities import best_pickaxe
from minerl_sim.teacher.skills.digging import DIAMOND_LEVELS
from minerl_sim.teacher.skills.gathering import Gathering
from minerl_sim.teacher.skills.memory import block_mask
from minerl_sim.teacher.skills.moves import Script
from minerl_sim.teacher.skills.perception import Perception

_WOOD_TIMEOUT, _IRON_TIMEOUT = 2600, 5000  # the ticks after which it settles for less
_MIN_LOGS = 7
_BREAK_PERIOD = 260  # ticks of work between breaks, on average
_ORE_SIGHT = 6
_RETRY_PROB = 0.15  # at each break, of retrying the blocks that it gave up on


class HumanMiner:
    def __init__(self, bot: Perception, moves: HumanMoves) -> None:
        self.bot = bot
        self._moves, self._profile, self._random = moves, moves.profile, moves.random
        self._gathering = Gathering(bot, moves)
        self._digging = HumanDigging(bot, moves)
        self._crafting = MenuCrafting(bot, moves, self._gathering)
        self._gained: Counter[str] = Counter()
        self._next_break = 0.0

    def play(self) -> Script:
        bot, items = self.bot, self.bot.items
        for keys in self._moves.run_tasks(self._next_task):
            yield keys
            if bot.items is not items:
                self._gained += Counter(bot.items) - Counter(items)
                items = bot.items
            if keys.get("attack"):
                tool = self._tool()
                if tool and tool != bot.held:
                    yield from self._moves.use({"equip": tool})

    def _diamond_near(self) -> bool:
        return self.bot.memory.nearest(block_mask(DIAMOND_ORE), self.bot.eye, _ORE_SIGHT, 4, 4) is not None

    def _tool(self) -> str | None:
        bot = self.bot
        saving = self._profile.saves_iron_pickaxe and bot.items["stone_pickaxe"] and bot.items["iron_pickaxe"]
        if saving and not self._diamond_near():
            return "stone_pickaxe"
        return best_pickaxe(bot.items)

    def _wants(self, item: str) -> bool:
        bot, profile, gained = self.bot, self._profile, self._gained
        if item == "log":
            logs = profile.logs if gained["wooden_pickaxe"] else profile.first_logs
            enough = min(logs, _MIN_LOGS) if bot.now > _WOOD_TIMEOUT else logs
            return gained["log"] < enough and bot.cell[1] >= SEA_LEVEL - 3
        if item == "iron_ore":
            return gained[item] < profile.iron_ore or bot.items[item] + bot.items["iron_ingot"] < 3
        if item == "coal":
            return gained[item] < profile.coal
        return item == "diamond"

    def _wanted_ore(self) -> Cell | None:
        bot = self.bot
        pickaxe = best_pickaxe(bot.items)
        if pickaxe and self._wants("coal"):
            coal = bot.memory.nearest(block_mask(COAL_ORE), bot.eye, 4, 3, 2)
            if coal:
                return coal
        if pickaxe in ("stone_pickaxe", "iron_pickaxe") and self._wants("iron_ore"):
            return bot.memory.nearest(block_mask(IRON_ORE), bot.eye, 12, 6, 3)
        return None

    def _ores_to_smelt(self) -> int:
        bot, items = self.bot, self.bot.items
        if items["iron_pickaxe"] or items["iron_ingot"] >= 3 or not (wood(items) or items["coal"]):
            return 0
        in_a_hurry = bot.now > _IRON_TIMEOUT or self._diamond_near()
        enough = 3 if in_a_hurry else self._profile.ore_to_smelt
        if items["iron_ore"] + items["iron_ingot"] < enough:
            return 0
        return min(items["iron_ore"], self._profile.ore_to_smelt + 2)

    def _next_craft(self) -> CraftRequest | None:
        """What to craft next at a table."""
        items, profile = self.bot.items, self._profile
        stick_pairs = items["stick"] // 2 + wood(items) // 2 * 2
        stone = items["cobblestone"]
        if stick_pairs and items["iron_ingot"] >= 3 and not items["iron_pickaxe"]:
            return "iron_pickaxe", 1
        mines_with_stone = profile.saves_iron_pickaxe or not items["iron_pickaxe"]
        enough = stone >= (profile.first_stone if best_pickaxe(items) else 3)
        if stick_pairs and mines_with_stone and enough and not items["stone_pickaxe"]:
            return "stone_pickaxe", min(profile.pickaxes_at_once, stone // 3, stick_pairs)
        planks_needed = 3 if items["stick"] >= 2 else 5
        if not best_pickaxe(items) and wood(items) >= planks_needed:
            return "wooden_pickaxe", 1
        early = stone >= profile.furnace_stone and items["stone_pickaxe"] and not self._gained["furnace"]
        if stone >= 8 and not items["furnace"] and (early or self._ores_to_smelt()):
            return "furnace", 1
        return None

    def _next_task(self) -> Script | None:
        bot, gathering = self.bot, self._gathering
        if bot.now > self._next_break and bot.on_ground and not bot.in_water:
            return self._take_a_break()
        for key, drop in bot.drops.items():
            wanted = self._wants(drop.item) or drop.item in ("iron_ore", "coal")
            if wanted and key not in gathering.abandoned_drops:
                return gathering.collect(key)
        if bot.items["log"] >= self._profile.early_planks and not self._gained["planks"]:
            return self._crafting.by_hand("planks", bot.items["log"])
        if self._wants("log"):
            log = gathering.nearest_log()
            return gathering.fetch(log, within=2.5) if log else gathering.search_for_trees()
        if bot.in_water:
            return gathering.leave_water()
        if ore := self._seen_diamond() or self._wanted_ore():
            if self._digging.plan_route_to(ore):
                return self._digging.follow_route()
            return gathering.fetch(ore, within=2.8)
        if work := self._work():
            return work
        return self._dig() if best_pickaxe(bot.items) else None

    def _seen_diamond(self) -> Cell | None:
        if not self.bot.items["iron_pickaxe"]:
            return None
        return self.bot.memory.nearest(block_mask(DIAMOND_ORE), self.bot.eye, 64, 12, 5)

    def _take_a_break(self) -> Script:
        moves = self._moves
        if self._random.random() < _RETRY_PROB:
            self.bot.memory.ignored[:] = False
        breaks = (moves.idle(14), moves.look_around(), moves.scroll(), self._crafting.sort_inventory())
        yield from self._random.choices(breaks, (10, 6, 2, 1))[0]
        self._next_break = self.bot.now + self._random.expovariate(
            self._profile.slowness**0.5 / _BREAK_PERIOD
        )

    def _work(self) -> Script | None:
        items, crafting = self.bot.items, self._crafting
        if self._next_craft() and (items["crafting_table"] or wood(items) >= 4):
            return crafting.at_table(self._next_craft)
        ores = self._ores_to_smelt() if items["furnace"] else 0
        if ores:
            return crafting.at_furnace(ores)
        torches = self._profile.torch_batches - self._gained["torch"] // 4
        if self.bot.now > 12_000:
            torches += 1
        if 0 < torches <= items["coal"] and not items["torch"] and wood(items) >= 12:
            return crafting.by_hand("torch", torches)
        return None

    def _dig(self) -> Script:
        digging, profile, height = self._digging, self._profile, self.bot.cell[1]
        if profile.explores_caves and digging.plan_exploration(wanders=self._gained["iron_ore"] < 3):
            return digging.follow_route()
        if height < DIAMOND_LEVELS[0]:
            return digging.stairs_up()
        level = DIAMOND_LEVELS[1]
        if not self._gained["iron_ingot"]:
            level = max(level, profile.iron_level)
        if height <= level:
            return digging.search()
        if self._gathering.water_near():
            return self._gathering.roam(30) if height >= SEA_LEVEL - 3 else digging.search()
        return digging.descend()
