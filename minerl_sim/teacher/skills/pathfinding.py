"""Surface pathfinding over the teacher's map. Unseen ground is assumed to be walkable."""

import heapq
import math

import numpy as np

from minerl_sim.blocks import LEAVES, SOLID, WATER
from minerl_sim.grid import HEIGHT, WIDTH
from minerl_sim.jit import jit
from minerl_sim.physics.geometry import Cell, Vector
from minerl_sim.rules import BODY, HEALTH
from minerl_sim.teacher.skills.memory import UNKNOWN

_SUPPORTS = np.append(SOLID, False)
_SUPPORTS[WATER] = True  # The teacher swims.
_SUPPORTS[LEAVES] = False  # It breaks through leaves.
# Costs, in blocks walked.
_SWIM_COST, _JUMP_COST, _DIG_COST, _FALL_COST = 1.5, 0.5, 40.0, 4.0
_HEURISTIC_WEIGHT = 1.3  # weighted A*: a near-optimal route, found far sooner
_MAX_COLUMNS = 4000
_LOOK_AHEAD = 8


@jit
def _floor_height(known: np.ndarray, x: int, y: int, z: int) -> int:
    """Where the feet end up on entering a column at height `y`."""
    top = -1
    for level in range(y, HEIGHT):
        if _SUPPORTS[known[x, level, z]]:
            top = level
        elif known[x, level, z] != UNKNOWN and level > y:
            break
    if top >= 0:
        return top + 1
    while y > 0 and not (_SUPPORTS[known[x, y - 1, z]] or known[x, y - 1, z] in (UNKNOWN, LEAVES)):
        y -= 1
    return y


@jit
def _height_cost(rise: int) -> float:
    """The cost of a change in height, beyond that of a jump."""
    return _DIG_COST * max(rise - 1, 0) + _FALL_COST * max(-rise - HEALTH.safe_fall, 0) ** 2


@jit
def _route(known: np.ndarray, start: Cell, goal_x: int, goal_z: int) -> list[tuple[int, int]]:
    """The route's columns in reverse order, by A*. At the search limit, to the nearest column found."""
    came_from = np.full((WIDTH, WIDTH), -1, np.int32)
    queue = [(0.0, 0.0, start[0], start[1], start[2], 0)]
    end = (start[0], start[2])
    best_distance = math.inf
    columns = 0
    while queue and best_distance > 0 and columns < _MAX_COLUMNS:
        _, cost, x, y, z, source = heapq.heappop(queue)
        if came_from[x, z] >= 0:
            continue
        came_from[x, z] = source
        columns += 1
        if math.hypot(goal_x - x, goal_z - z) < best_distance:
            end, best_distance = (x, z), math.hypot(goal_x - x, goal_z - z)
        for to_x, to_z in ((x + 1, z), (x - 1, z), (x, z + 1), (x, z - 1)):
            if 0 < to_x < WIDTH - 1 and 0 < to_z < WIDTH - 1 and came_from[to_x, to_z] < 0:
                to_y = _floor_height(known, to_x, y, to_z)
                total = cost + 1 + _height_cost(to_y - y)
                if to_y > y:
                    total += _JUMP_COST
                if known[to_x, to_y - 1, to_z] == WATER:
                    total += _SWIM_COST
                estimate = total + _HEURISTIC_WEIGHT * math.hypot(goal_x - to_x, goal_z - to_z)
                heapq.heappush(queue, (estimate, total, to_x, to_y, to_z, x * WIDTH + z))
    route = [end]
    while route[-1] != (start[0], start[2]):
        route.append(divmod(int(came_from[route[-1]]), WIDTH))
    return route


@jit
def _straight_walkable(known: np.ndarray, feet: Vector, y: int, x: float, z: float) -> bool:
    """Whether the body's full width can go straight to (x, z) with no digging or fall damage."""
    distance = math.hypot(x - feet[0], z - feet[2])
    along_x, along_z = (x - feet[0]) / distance, (z - feet[2]) / distance
    for side in (-BODY.half_width, BODY.half_width):
        level = y
        for travelled in np.arange(0.3, distance, 0.3):
            at_x = feet[0] + travelled * along_x + side * along_z
            at_z = feet[2] + travelled * along_z - side * along_x
            before, level = level, _floor_height(known, int(at_x), level, int(at_z))
            if _height_cost(level - before):
                return False
    return True


@jit
def next_waypoint(known: np.ndarray, feet: Vector, cell: Cell, x: float, z: float) -> Vector:
    """The furthest of the next few steps toward (x, z) that can be walked to in a straight line."""
    route = _route(known, cell, int(x), int(z))
    for step_x, step_z in route[-1 - _LOOK_AHEAD : -2]:
        if _straight_walkable(known, feet, cell[1], step_x + 0.5, step_z + 0.5):
            return step_x + 0.5, feet[1], step_z + 0.5
    step_x, step_z = route[max(len(route) - 2, 0)]
    return step_x + 0.5, feet[1], step_z + 0.5
