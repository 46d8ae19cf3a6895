"""Small envs that report numbers in their last `info`. Importing this registers them."""

import gymnasium
import numpy as np

from tests.helpers.awkward_envs import Signpost
from tests.helpers.team_toys import Gifts

SLY_KEY = "=<script>[bold]\x1b[2J"


class Quest(Signpost):
    """Each of its ten steps pays `wage`. What it reports depends only on the seed."""

    def __init__(self, wage=1, debt=0):
        self.wage = wage
        self.debt = debt

    def reset(self, *, seed=None, options=None):
        self.world = seed or 0
        return super().reset(seed=seed)

    def step(self, action):
        observation, _, ended, _, _ = super().step(action)
        info = {"found": {"wood": self.world, "iron": 0}, "debt": -self.debt, "name": "x", "map": np.ones(4)}
        if self.world == 3:
            info |= {SLY_KEY: True, "items": 8}
        return observation, self.wage, ended, False, info


class CountedGifts(Gifts):
    """Each agent reports the steps so far: `a` leaves after two, and the others after three."""

    def step(self, actions):
        *rest, _ = super().step(actions)
        return *rest, {name: {"age": self.steps} for name in actions}


gymnasium.register("Quest-v0", Quest)
parallel_env = CountedGifts
