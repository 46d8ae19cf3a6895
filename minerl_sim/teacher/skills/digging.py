"""Digging for diamonds: a shaft straight down, then a level tunnel."""

from minerl_sim.blocks import AIR, BEDROCK, DIAMOND_ORE, TORCH, WATER
from minerl_sim.physics.compass import wrap_degrees
from minerl_sim.teacher.skills.memory import block_mask, cell_of, centre_of
from minerl_sim.teacher.skills.moves import Moves, Script
from minerl_sim.teacher.skills.perception import SCAN_PERIOD, Perception

DIAMOND_LEVELS = range(10, 13)
"""Heights for the feet: among the diamonds and above the lava."""
_TUNNEL_PITCH = 41  # breaks the block at head height, then the one at the feet, but not the floor
_TORCH_PITCH = 65  # a torch needs a floor, and this is too near for tunnelling to break it
_TORCH_RANGE = 12
_TORCH_PROB = 0.15
_OPEN_WALK_PROB = 0.2
_LEAVE_EDGE_PROB = 0.05


class Digging:
    def __init__(self, bot: Perception, moves: Moves) -> None:
        self.bot, self.memory = bot, bot.memory
        self.moves, self.random = moves, moves.random

    def _snapped_yaw(self) -> float:
        return round(self.bot.yaw / 90) * 90.0

    def shaft(self) -> Script:
        bot, moves = self.bot, self.moves
        for _ in range(SCAN_PERIOD):
            keys = moves.aim(91, bot.yaw, 6, attack=int(bot.pitch > 70))
            x, y, z = bot.cell_before_target
            if bot.pitch > 80 and bot.on_ground and y < bot.cell[1]:  # standing on the hole's rim
                if self.memory.dangerous((x, bot.cell[1], z)):
                    yield from self.turn_away()
                    yield from self.tunnel(80)
                    return
                keys |= moves.strafe_toward(x + 0.5, z + 0.5)
            yield keys

    def turn_away(self) -> Script:
        side = 90 if self.random.random() < 0.8 else -90
        yield from self.moves.look(_TUNNEL_PITCH, self._snapped_yaw() + side)

    def _must_turn(self, yaw: float) -> bool:
        bot, memory = self.bot, self.memory
        x, y, z = cell_of(self.moves.ahead(1.0, yaw))
        if bot.target == BEDROCK or (bot.target == DIAMOND_ORE and not bot.items["iron_pickaxe"]):
            return True
        too_deep = y <= DIAMOND_LEVELS[0] and memory[x, y - 1, z] == AIR
        return too_deep or WATER in (memory[x, y, z], memory[x, y + 1, z]) or self.moves.unsafe(yaw)

    def tunnel(self, ticks: int = SCAN_PERIOD) -> Script:
        bot, moves = self.bot, self.moves
        for _ in range(ticks):
            yaw = self._snapped_yaw()
            if abs(bot.pitch - _TUNNEL_PITCH) > 25 or abs(wrap_degrees(yaw - bot.yaw)) > 25:
                yield moves.aim(_TUNNEL_PITCH, yaw, 7)
            elif self._must_turn(yaw):
                if moves.unsafe(yaw):
                    yield from moves.back_away()
                yield from self.turn_away()
            else:
                keys = moves.aim(_TUNNEL_PITCH, yaw, 7, forward=1, attack=1)
                x, _, z = centre_of(bot.cell)
                off_centre = abs(bot.feet[0] - x if yaw % 180 == 0 else bot.feet[2] - z)
                if bot.against_wall and off_centre > 0.201:  # stuck on a corner
                    keys |= {key: 1 for key in moves.strafe_toward(x, z) if key in ("left", "right")}
                yield keys

    def explore_tunnel(self) -> Script:
        """Keep tunnelling, but tend to turn off open passages, which expose no new rock."""
        bot, moves = self.bot, self.moves
        yaw = self._snapped_yaw()
        yield from self.tunnel()
        open_ahead = all(self.memory[cell_of(moves.ahead(distance, yaw))] == AIR for distance in (1, 2, 3))
        along_edge = [
            side for side in (90, -90) if self.memory[cell_of(moves.ahead(1, yaw + side))] == BEDROCK
        ]
        if along_edge and self.random.random() < _LEAVE_EDGE_PROB:
            yield from moves.look(_TUNNEL_PITCH, yaw - along_edge[0])
        elif open_ahead and self.random.random() < _OPEN_WALK_PROB:
            yield from self.turn_away()
        elif bot.items["torch"] and self.random.random() < _TORCH_PROB and self._in_the_dark():
            yield from moves.look(_TORCH_PITCH, yaw + 40)
            yield from moves.use({"place": "torch"})
            yield from moves.look(_TUNNEL_PITCH, yaw)

    def _in_the_dark(self) -> bool:
        return self.memory.nearest(block_mask(TORCH), self.bot.eye, _TORCH_RANGE, 3, 3) is None

    def stairs_up(self) -> Script:
        yaw = self._snapped_yaw()
        if self._impassable(yaw):
            yield from self.turn_away()
        else:
            yield from self.moves.walk(20, yaw)

    def _impassable(self, yaw: float) -> bool:
        x, y, z = cell_of(self.moves.ahead(1.0, yaw))
        return self.memory[x, y + 1, z] == BEDROCK or self.moves.unsafe(yaw)
