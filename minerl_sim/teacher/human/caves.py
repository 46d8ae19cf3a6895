"""The way on through a cave, over floor that has been seen."""

import math
from collections import deque
from collections.abc import Iterator

from minerl_sim.blocks import AIR, TORCH
from minerl_sim.physics.geometry import Cell
from minerl_sim.teacher.skills.memory import Memory

SIDES = ((0, 1), (-1, 0), (0, -1), (1, 0))
"""By yaw, in quarter turns."""
_MOST_CELLS, _LEAST_STEPS, _MOST_STEPS = 500, 5, 45
_STEPS_A_LEVEL, _STEPS_A_BLOCK = 3, 10  # how far it will walk to get a level lower, or to dig a block less


def area_of(cell: Cell) -> Cell:
    return cell[0] // 4, cell[1] // 4, cell[2] // 4


def _steps_from(memory: Memory, cell: Cell) -> Iterator[Cell]:
    """Far floor is seen only in patches, so it hopes for the best of what lies around known air."""
    at_x, at_y, at_z = cell
    for dx, dz in SIDES:
        x, z = at_x + dx, at_z + dz
        for y in range(at_y + 1, at_y - 4, -1):
            on_floor = memory[x, y, z] in (AIR, TORCH) and memory.maybe_solid((x, y - 1, z))
            if on_floor and not any(memory.solid((x, above, z)) for above in range(y + 1, max(y, at_y) + 2)):
                yield x, y, z
                break


def _routes(memory: Memory, start: Cell, most_steps: int) -> dict[Cell, list[Cell]]:
    """The steps, last first, to each floor that can be walked to."""
    routes, queue = {start: list[Cell]()}, deque([start])
    while queue and len(routes) < _MOST_CELLS and len(routes[cell := queue.popleft()]) < most_steps:
        for step in _steps_from(memory, cell):
            if step not in routes:
                routes[step] = [step, *routes[cell]]
                queue.append(step)
    return routes


def route_onward(memory: Memory, start: Cell, been: set[Cell], heights: range) -> list[Cell]:
    """To the furthest and lowest floor in an area where it has not `been`."""
    new = [
        route
        for end, route in _routes(memory, start, _MOST_STEPS).items()
        if len(route) >= _LEAST_STEPS and end[1] in heights and area_of(end) not in been
    ]
    return max(new, key=lambda route: len(route) - _STEPS_A_LEVEL * route[0][1], default=[])


def route_toward(memory: Memory, start: Cell, goal: Cell) -> list[Cell]:
    routes = _routes(memory, start, _MOST_CELLS)
    return routes[
        min(routes, key=lambda end: _STEPS_A_BLOCK * max(math.dist(end, goal), 2) + len(routes[end]))
    ]
