"""What a player really did, read from the world's own state. It is for measuring, and never for training."""

import math
from dataclasses import dataclass, field
from itertools import product
from typing import Any, NamedTuple

import numba
import numpy as np

import minerl_sim
from minerl_sim.blocks import AIR, DIAMOND_ORE, IRON_ORE, OPAQUE
from minerl_sim.env import WorldEnv
from minerl_sim.physics.geometry import Cell, eye_of, first_crossing, view_axes
from minerl_sim.physics.state import boxed
from minerl_sim.rules import ITEM_IDS
from minerl_sim.teacher import Teacher
from minerl_sim.worldgen.terrain import Terrain, block_at
from mlagents_wrapper.brain import BrainInfo
from mlagents_wrapper.tasks import BUTTONS, DEFAULT_ENV, FIELD_OF_VIEW
from mlagents_wrapper.wrapper import MineRLToMLAgentWrapper

_TICKS_A_LOOK = 4
_SIGHT = 5
_RAYS_ACROSS = 16
_RAYS_TO_SEE = 2
_SLOPES = math.tan(math.radians(FIELD_OF_VIEW / 2)) * ((np.arange(_RAYS_ACROSS) + 0.5) * 2 / _RAYS_ACROSS - 1)
_NEIGHBOURS = list(product((-1, 0, 1), repeat=3))


class Sighting(NamedTuple):
    row: int
    block: int


@dataclass
class Trace:
    """A row for each look at the world."""

    ticks: list[int] = field(default_factory=list)
    positions: list[list[float]] = field(default_factory=list)
    inventories: list[np.ndarray] = field(default_factory=list)
    dug: list[bool] = field(default_factory=list)
    sightings: list[Sighting] = field(default_factory=list)
    """The first of each vein that the player needed, and could mine."""
    died: bool = False


class Tracer:
    def __init__(self, world: WorldEnv) -> None:
        self.trace = Trace()
        self._world = world
        self._seen: set[Cell] = set()
        self._cracked: Cell | None = None

    def look(self, tick: int) -> None:
        game = self._world.game
        blocks = self._world.terrain.blocks
        trace = self.trace
        trace.ticks.append(tick)
        trace.positions.append(game["position"].tolist())
        trace.inventories.append(game["totals"].astype(np.int16))
        trace.dug.append(self._cracked is not None and blocks[self._cracked] == AIR)
        trace.died = bool(game["health"] <= 0)
        x, y, z, progress = game["crack"].tolist()
        self._cracked = (int(x), int(y), int(z)) if progress else None
        ore = _wanted_ore(trace.inventories[-1])
        if ore:
            self._look_for(ore)

    def _look_for(self, ore: int) -> None:
        terrain = self._world.terrain
        hits = _rays_on(boxed(self._world.game), terrain, ore)
        new = [cell for cell in hits if cell not in self._seen]
        if len(new) >= _RAYS_TO_SEE:
            self._seen |= _vein_of(new[0], terrain)
            self.trace.sightings.append(Sighting(len(self.trace.ticks) - 1, ore))


def _wanted_ore(inventory: np.ndarray) -> int | None:
    if inventory[ITEM_IDS["iron_pickaxe"]]:
        return DIAMOND_ORE
    iron = inventory[ITEM_IDS["iron_ore"]] + inventory[ITEM_IDS["iron_ingot"]]
    return IRON_ORE if inventory[ITEM_IDS["stone_pickaxe"]] and iron < 3 else None


def _vein_of(first: Cell, terrain: Terrain) -> set[Cell]:
    ore = terrain.blocks[first]
    vein = {first}
    unexplored = [first]
    while unexplored:
        x, y, z = unexplored.pop()
        for dx, dy, dz in _NEIGHBOURS:
            cell = (x + dx, y + dy, z + dz)
            inside = all(0 <= place < size for place, size in zip(cell, terrain.blocks.shape, strict=True))
            if inside and cell not in vein and terrain.blocks[cell] == ore:
                vein.add(cell)
                unexplored.append(cell)
    return vein


@numba.njit
def _rays_on(boxed_game: np.ndarray, terrain: Terrain, ore: int) -> list[Cell]:
    """The cell that each ray of a grid ends in, where that is of this ore."""
    eye = eye_of(boxed_game[0])
    ahead, right, up = view_axes(boxed_game[0])
    hits = []
    for v in _SLOPES:
        for u in _SLOPES:
            x, y, z = math.floor(eye[0]), math.floor(eye[1]), math.floor(eye[2])
            step_x, next_x, stride_x = first_crossing(eye[0], ahead[0] + u * right[0] + v * up[0])
            step_y, next_y, stride_y = first_crossing(eye[1], ahead[1] + u * right[1] + v * up[1])
            step_z, next_z, stride_z = first_crossing(eye[2], ahead[2] + u * right[2] + v * up[2])
            reach = _SIGHT / math.sqrt(1 + u * u + v * v)
            block = AIR
            while not OPAQUE[block] and min(next_x, next_y, next_z) <= reach:
                if next_x <= next_y and next_x <= next_z:
                    x, next_x = x + step_x, next_x + stride_x
                elif next_y <= next_z:
                    y, next_y = y + step_y, next_y + stride_y
                else:
                    z, next_z = z + step_z, next_z + stride_z
                block = block_at(terrain, x, y, z)
            if block == ore:
                hits.append((x, y, z))
    return hits


class TracedWrapper(MineRLToMLAgentWrapper):
    """Gives each episode's record a `trace`, which the policy never sees."""

    def reset(self, seed: int | None = None) -> BrainInfo:
        info = super().reset(seed)
        self._tracer = Tracer(self.env)
        self.episode.trace = self._tracer.trace
        self._tracer.look(0)
        return info

    def step(self, actions: Any) -> BrainInfo:
        info = super().step(actions)
        self._tracer.look(self.episode.steps)
        return info


def trace_teacher(world: int, style: str) -> Trace:
    """Up to the task's time limit. Its clock stands still in a pause, since a clone makes none."""
    env = minerl_sim.make(DEFAULT_ENV)
    env.reset(seed=world)
    teacher = Teacher(env, world, style)
    tracer = Tracer(env)
    tracer.look(0)
    clock = 0
    ended = False
    while not ended:
        action = teacher.act()
        if action is None:
            break
        _, _, terminated, truncated, _ = env.step_unseen(action)
        ended = terminated or truncated
        moves = any(action.get(button) for button in BUTTONS) or np.any(action.get("camera", 0))
        if moves:
            clock += 1
        if ended or (moves and clock % _TICKS_A_LOOK == 0):
            tracer.look(clock)
    return tracer.trace
