"""Navigate's diamond block, and the compass that points near it, as Malmo makes them."""

import math

import numpy as np

from minerl_sim.blocks import AIR, DIAMOND_BLOCK, LEAVES, TALL_GRASS
from minerl_sim.grid import WIDTH
from minerl_sim.physics.geometry import Cell
from minerl_sim.physics.state import Game
from minerl_sim.rules import BODY
from minerl_sim.worldgen.terrain import Terrain, set_block

GOAL_DISTANCE = 64
COMPASS_ERROR = 8
"""The largest offset of the compass target from the goal, on each axis."""
_TOUCH_MARGIN = 0.001
_NEEDLE_STIFFNESS, _NEEDLE_DAMPING = 0.1, 0.8


def wrap_degrees(degrees: float) -> float:
    return (degrees + 180) % 360 - 180


def _place_goal(terrain: Terrain, start: list[float], rng: np.random.Generator) -> Cell:
    """The goal replaces the top block other than foliage, so it may lie in a lake or a tree."""
    x = z = -1
    while not COMPASS_ERROR <= min(x, z) <= max(x, z) < WIDTH - COMPASS_ERROR:
        dx = rng.uniform(-GOAL_DISTANCE, GOAL_DISTANCE)
        dz = rng.choice((-1, 1)) * math.sqrt(GOAL_DISTANCE**2 - dx**2)
        x, z = math.floor(start[0] + dx), math.floor(start[2] + dz)
    y = int(np.flatnonzero(~np.isin(terrain.blocks[x, :, z], (AIR, LEAVES, TALL_GRASS)))[-1])
    set_block(terrain, x, y, z, DIAMOND_BLOCK)
    if terrain.blocks[x, y + 1, z] == TALL_GRASS:
        set_block(terrain, x, y + 1, z, AIR)
    return x, y, z


def _compass_target(goal: Cell, rng: np.random.Generator) -> Cell:
    # Malmo's rejection test is inverted: it keeps offsets outside the circle, not inside.
    dx = dz = 0.0
    while math.hypot(dx, dz) <= COMPASS_ERROR:
        dx, dz = rng.uniform(-COMPASS_ERROR, COMPASS_ERROR, 2)
    return math.floor(goal[0] + 0.5 + dx), goal[1], math.floor(goal[2] + 0.5 + dz)


class Needle:
    """The compass needle: a damped spring, so it lags and overshoots."""

    def __init__(self) -> None:
        self.angle = self._velocity = 0.0

    def pull(self, toward: float) -> None:
        force = _NEEDLE_STIFFNESS * wrap_degrees(toward - self.angle)
        self._velocity = (self._velocity + force) * _NEEDLE_DAMPING
        self.angle = wrap_degrees(self.angle + self._velocity)


class Navigation:
    def __init__(self, terrain: Terrain, game: Game) -> None:
        self._blocks = terrain.blocks
        self._game = game
        start = game["position"].tolist()
        rng = np.random.default_rng(int(game["rng_state"]))
        self.goal = _place_goal(terrain, start, rng)
        self.target = _compass_target(self.goal, rng)
        self.distance = math.dist(start, self.target)
        self.needle = Needle()
        """In degrees to the right of straight ahead."""

    def update(self) -> tuple[float, bool]:
        """Swing the needle. Returns this tick's progress to its target, and whether the goal is touched."""
        x, _, z = position = self._game["position"].tolist()
        bearing = math.degrees(math.atan2(x - self.target[0], self.target[2] - z))
        self.needle.pull(bearing - float(self._game["yaw"]))
        before, self.distance = self.distance, math.dist(position, self.target)
        return before - self.distance, self._touches_goal(*position)

    def _touches_goal(self, x: float, y: float, z: float) -> bool:
        goal_x, goal_y, goal_z = self.goal
        reach = 0.5 + BODY.half_width + _TOUCH_MARGIN
        beside = max(abs(goal_x + 0.5 - x), abs(goal_z + 0.5 - z)) < reach
        level = -BODY.height - _TOUCH_MARGIN < y - goal_y < 1 + _TOUCH_MARGIN
        return beside and level and self._blocks.item(self.goal) == DIAMOND_BLOCK
