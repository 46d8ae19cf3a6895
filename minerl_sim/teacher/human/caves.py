"""Pathfinding in caves, over floor that the teacher has seen."""

import math
from collections import deque
from collections.abc import Iterator

from minerl_sim.blocks import AIR, TORCH
from minerl_sim.physics.geometry import Cell
from minerl_sim.teacher.skills.memory import Memory

SIDES = ((0, 1), (-1, 0), (0, -1), (1, 0))
"""(dx, dz), indexed by yaw in quarter turns."""
_MAX_CELLS, _MIN_STEPS, _MAX_STEPS = 500, 5, 45
_STEPS_PER_LEVEL = 3  # It walks this much further to get one level lower.
_STEPS_PER_BLOCK = 10  # It walks this much further to dig one block less.


def area_of(cell: Cell) -> Cell:
    return cell[0] // 4, cell[1] // 4, cell[2] // 4


def _steps_from(memory: Memory, cell: Cell) -> Iterator[Cell]:
    """Distant floor is seen only in patches, so unseen blocks around known air are assumed walkable."""
    at_x, at_y, at_z = cell
    for dx, dz in SIDES:
        x, z = at_x + dx, at_z + dz
        for y in range(at_y + 1, at_y - 4, -1):
            on_floor = memory[x, y, z] in (AIR, TORCH) and memory.maybe_solid((x, y - 1, z))
            if on_floor and not any(memory.solid((x, above, z)) for above in range(y + 1, max(y, at_y) + 2)):
                yield x, y, z
                break


def _routes(memory: Memory, start: Cell, max_steps: int) -> dict[Cell, list[Cell]]:
    """The route, in reverse order, to each reachable floor cell."""
    routes: dict[Cell, list[Cell]] = {start: []}
    queue = deque([start])
    while queue and len(routes) < _MAX_CELLS:
        cell = queue.popleft()
        if len(routes[cell]) >= max_steps:
            break
        for step in _steps_from(memory, cell):
            if step not in routes:
                routes[step] = [step, *routes[cell]]
                queue.append(step)
    return routes


def route_onward(memory: Memory, start: Cell, visited: set[Cell], heights: range) -> list[Cell]:
    """The route to the furthest and lowest floor cell outside the `visited` areas."""
    new = [
        route
        for end, route in _routes(memory, start, _MAX_STEPS).items()
        if len(route) >= _MIN_STEPS and end[1] in heights and area_of(end) not in visited
    ]
    return max(new, key=lambda route: len(route) - _STEPS_PER_LEVEL * route[0][1], default=[])


def route_toward(memory: Memory, start: Cell, goal: Cell) -> list[Cell]:
    routes = _routes(memory, start, _MAX_CELLS)
    best = min(routes, key=lambda end: _STEPS_PER_BLOCK * max(math.dist(end, goal), 2) + len(routes[end]))
    return routes[best]
