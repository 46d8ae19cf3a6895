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
"""The most along each axis."""
_TOUCH = 0.001
_NEEDLE_PULL, _NEEDLE_DAMPING = 0.1, 0.8


def wrap(degrees: float) -> float:
    return (degrees + 180) % 360 - 180


def _plant_goal(terrain: Terrain, start: list[float], dice: np.random.Generator) -> Cell:
    """It replaces the top block other than foliage, so it may float in a lake or hide in a tree."""
    x = z = -1
    while not COMPASS_ERROR <= min(x, z) <= max(x, z) < WIDTH - COMPASS_ERROR:
        dx = dice.uniform(-GOAL_DISTANCE, GOAL_DISTANCE)
        dz = dice.choice((-1, 1)) * math.sqrt(GOAL_DISTANCE**2 - dx**2)
        x, z = math.floor(start[0] + dx), math.floor(start[2] + dz)
    y = int(np.flatnonzero(~np.isin(terrain.blocks[x, :, z], (AIR, LEAVES, TALL_GRASS)))[-1])
    set_block(terrain, x, y, z, DIAMOND_BLOCK)
    if terrain.blocks[x, y + 1, z] == TALL_GRASS:
        set_block(terrain, x, y + 1, z, AIR)
    return x, y, z


def _compass_target(goal: Cell, dice: np.random.Generator) -> Cell:
    # Malmo's test is inverted: it keeps the square's corners, not the circle inside it.
    dx = dz = 0.0
    while math.hypot(dx, dz) <= COMPASS_ERROR:
        dx, dz = dice.uniform(-COMPASS_ERROR, COMPASS_ERROR, 2)
    return math.floor(goal[0] + 0.5 + dx), goal[1], math.floor(goal[2] + 0.5 + dz)


class Needle:
    """An angle that swings toward where it is pulled, and overshoots."""

    def __init__(self) -> None:
        self.angle = self._swing = 0.0

    def pull(self, toward: float) -> None:
        self._swing = (self._swing + _NEEDLE_PULL * wrap(toward - self.angle)) * _NEEDLE_DAMPING
        self.angle = wrap(self.angle + self._swing)


class Navigation:
    def __init__(self, terrain: Terrain, game: Game) -> None:
        self._blocks, self._game = terrain.blocks, game
        start, dice = game["position"].tolist(), np.random.default_rng(int(game["dice"]))
        self.goal = _plant_goal(terrain, start, dice)
        self.target = _compass_target(self.goal, dice)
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
        (goal_x, goal_y, goal_z), reach = self.goal, 0.5 + BODY.half_width + _TOUCH
        beside = max(abs(goal_x + 0.5 - x), abs(goal_z + 0.5 - z)) < reach
        level = -BODY.height - _TOUCH < y - goal_y < 1 + _TOUCH
        return beside and level and self._blocks.item(self.goal) == DIAMOND_BLOCK
