"""A flat stone world with a player in it, to try the rules on."""

import numpy as np

import minerl_sim
from minerl_sim import blocks
from minerl_sim.grid import HEIGHT, WIDTH
from minerl_sim.physics import inventory
from minerl_sim.physics.state import new_game
from minerl_sim.rules import ITEM_IDS
from minerl_sim.worldgen.terrain import Terrain, block_at, from_blocks, set_block
from mlagents_wrapper.tasks import DEFAULT_ENV

ORIGIN = np.array([50, 40, 50])
_ground = np.zeros((WIDTH, HEIGHT, WIDTH), np.uint8)
_ground[:, : ORIGIN[1]] = blocks.STONE
_FLAT = from_blocks(_ground)


class Sandbox:
    """Coordinates are relative to the cell of the player's feet. The player starts facing +z."""

    def __init__(self, env_id=DEFAULT_ENV, **items):
        self.env = minerl_sim.make(env_id)
        self.game = new_game(tuple(ORIGIN + np.array([0.5, 0, 0.5])), 0.0, 1)
        self.env.start(Terrain(*(array.copy() for array in _FLAT)), self.game)
        self.score, self.ended = 0.0, False
        self.give(**items)
        self.do(2)

    def give(self, **items):
        for item, count in items.items():
            for _ in range(count):
                inventory.give(self.game, ITEM_IDS[item])

    def count(self, item):
        return self.game["totals"][ITEM_IDS[item]]

    def put(self, block, *cells):
        for cell in cells:
            set_block(self.env.terrain, *(ORIGIN + cell), block)

    def block(self, *cell):
        return block_at(self.env.terrain, *(ORIGIN + cell))

    @property
    def position(self):
        return self.game["position"] - ORIGIN

    def do(self, ticks=1, **action):
        for _ in range(ticks):
            if not self.ended:
                _, reward, self.ended, _, _ = self.env.step_unseen(self.env.action_space.noop() | action)
                self.score += reward

    def ticks_to_break(self, *cell):
        block = self.block(*cell)
        for ticks in range(1, 1000):
            self.do(attack=1)
            if self.block(*cell) != block:
                return ticks
        return None
