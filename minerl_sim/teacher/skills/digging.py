"""The way to diamonds: a shaft straight down, then a level tunnel."""

from minerl_sim.blocks import AIR, BEDROCK, DIAMOND_ORE, TORCH, WATER
from minerl_sim.physics.navigation import wrap
from minerl_sim.teacher.skills.memory import cell_of, centre_of, kinds
from minerl_sim.teacher.skills.moves import Moves, Script
from minerl_sim.teacher.skills.senses import GLANCE_PERIOD, Senses

DIAMOND_LEVELS = range(10, 13)
"""Heights for the feet: among the diamonds and above the lava."""
_TUNNEL_PITCH = 41  # takes the block at head height, then the one at the feet, and spares the floor
_TORCH_RANGE = 12
_TORCH_CHANCE = 0.15
_OPEN_WALK_CHANCE = 0.2
_LEAVE_EDGE_CHANCE = 0.05


class Digging:
    def __init__(self, me: Senses, moves: Moves) -> None:
        self.me, self.memory, self.moves, self.random = me, me.memory, moves, moves.random

    def _straight_on(self) -> float:
        return round(self.me.yaw / 90) * 90.0

    def shaft(self) -> Script:
        me, moves = self.me, self.moves
        for _ in range(GLANCE_PERIOD):
            keys = moves.aim(91, me.yaw, 6, attack=int(me.pitch > 70))
            x, y, z = me.cell_before_target
            if me.pitch > 80 and me.on_ground and y < me.cell[1]:  # standing on the hole's rim
                if self.memory.dangerous((x, me.cell[1], z)):
                    yield from self.turn_away()
                    yield from self.tunnel(80)
                    return
                keys |= moves.sidle(x + 0.5, z + 0.5)
            yield keys

    def turn_away(self) -> Script:
        side = 90 if self.random.random() < 0.8 else -90
        yield from self.moves.look(_TUNNEL_PITCH, self._straight_on() + side)

    def _must_turn(self, yaw: float) -> bool:
        me, memory = self.me, self.memory
        x, y, z = cell_of(self.moves.ahead(1.0, yaw))
        if me.target == BEDROCK or (me.target == DIAMOND_ORE and not me.items["iron_pickaxe"]):
            return True
        too_deep = y <= DIAMOND_LEVELS[0] and memory[x, y - 1, z] == AIR
        return too_deep or WATER in (memory[x, y, z], memory[x, y + 1, z]) or self.moves.unsafe(yaw)

    def tunnel(self, ticks: int = GLANCE_PERIOD) -> Script:
        me, moves = self.me, self.moves
        for _ in range(ticks):
            yaw = self._straight_on()
            if abs(me.pitch - _TUNNEL_PITCH) > 25 or abs(wrap(yaw - me.yaw)) > 25:
                yield moves.aim(_TUNNEL_PITCH, yaw, 7)
            elif self._must_turn(yaw):
                if moves.unsafe(yaw):
                    yield from moves.recoil()
                yield from self.turn_away()
            else:
                keys = moves.aim(_TUNNEL_PITCH, yaw, 7, forward=1, attack=1)
                x, _, z = centre_of(me.cell)
                off_centre = abs(me.feet[0] - x if yaw % 180 == 0 else me.feet[2] - z)
                if me.against_wall and off_centre > 0.201:  # a shoulder is caught
                    keys |= {key: 1 for key in moves.sidle(x, z) if key in ("left", "right")}
                yield keys

    def prospect(self) -> Script:
        """Tunnel on. An open way ahead shows no new rock, so before long turn off it."""
        me, moves, yaw = self.me, self.moves, self._straight_on()
        yield from self.tunnel()
        open_ahead = all(self.memory[cell_of(moves.ahead(distance, yaw))] == AIR for distance in (1, 2, 3))
        along_edge = [
            side for side in (90, -90) if self.memory[cell_of(moves.ahead(1, yaw + side))] == BEDROCK
        ]
        if along_edge and self.random.random() < _LEAVE_EDGE_CHANCE:
            yield from moves.look(_TUNNEL_PITCH, yaw - along_edge[0])
        elif open_ahead and self.random.random() < _OPEN_WALK_CHANCE:
            yield from self.turn_away()
        elif me.items["torch"] and self.random.random() < _TORCH_CHANCE and self._in_the_dark():
            yield from moves.look(20, yaw + 40)
            yield from moves.use({"place": "torch"})
            yield from moves.look(_TUNNEL_PITCH, yaw)

    def _in_the_dark(self) -> bool:
        return self.memory.nearest(kinds(TORCH), self.me.eye, _TORCH_RANGE, 3, 3) is None

    def stairs_up(self) -> Script:
        yaw = self._straight_on()
        if self._blocked_for_good(yaw):
            yield from self.turn_away()
        else:
            yield from self.moves.walk(20, yaw)

    def _blocked_for_good(self, yaw: float) -> bool:
        x, y, z = cell_of(self.moves.ahead(1.0, yaw))
        return self.memory[x, y + 1, z] == BEDROCK or self.moves.unsafe(yaw)
