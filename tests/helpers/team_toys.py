"""PettingZoo envs. Their ids are `tests.helpers.team_toys:name_parallel_env`."""

import numpy as np
from gymnasium import spaces
from pettingzoo import ParallelEnv


class Gifts(ParallelEnv):
    """Each sees its own coin. It is paid 1 for naming that, and 10 times another's, which it cannot see.

    Agent `a` leaves after two steps, and the others run out of time after three.
    """

    possible_agents = ["a", "b", "c"]  # noqa: RUF012

    def observation_space(self, agent):
        return spaces.Discrete(2)

    def action_space(self, agent):
        return spaces.Discrete(2)

    def reset(self, seed=None, options=None):
        self.rng, self.agents, self.steps = np.random.default_rng(seed), list(self.possible_agents), 0
        return self._toss(), {}

    def step(self, actions):
        assert list(actions) == self.agents
        gifts = dict(zip(self.agents, np.roll([self.coins[name] for name in self.agents], 1), strict=True))
        rewards = {name: float(actions[name] == self.coins[name]) + 10 * gifts[name] for name in self.agents}
        self.steps += 1
        left = {name: name == "a" and self.steps == 2 for name in self.agents}
        late, coins = dict.fromkeys(self.agents, self.steps == 3), self._toss()
        self.agents = [name for name in self.agents if not left[name] and not late[name]]
        return coins, rewards, left, late, {}

    def _toss(self):
        self.coins = {name: int(self.rng.integers(2)) for name in self.agents}
        return self.coins


class StatedGifts(Gifts):
    state_space = spaces.Box(0, 3, (1,))

    def state(self):
        return np.float32([self.steps])


class UnequalGifts(Gifts):
    def action_space(self, agent):
        return spaces.Discrete(2 + (agent == "c"))


parallel_env, stated_parallel_env, unequal_parallel_env = Gifts, StatedGifts, UnequalGifts
