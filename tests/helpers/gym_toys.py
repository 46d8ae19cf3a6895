"""Gymnasium envs that each need one feature of the trainers, as `tests.helpers.gym_toys:Name-v0`."""

import os
from pathlib import Path

import gymnasium
import numpy as np
from gymnasium import spaces


def one_hot(index, size):
    return np.eye(size, dtype=np.float32)[index]


class Recall(gymnasium.Env):
    """Shows a cue, then two or three blanks, then asks for the cue. Chance scores 0.5."""

    observation_space, action_space = spaces.Box(0, 1, (4,)), spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.cue, self.left = self.np_random.integers(2), self.np_random.integers(3, 5)
        return one_hot(self.cue, 4), {}

    def step(self, action):
        self.left -= 1
        ended = self.left < 0
        return one_hot(2 if self.left else 3, 4), float(ended and action == self.cue), ended, False, {}


class Lock(gymnasium.Env):
    """Pays only for twelve right choices of four in a row. A wrong one goes back to the start."""

    CODE = (1, 3, 0, 2, 2, 1, 0, 3, 1, 2, 0, 3)
    observation_space, action_space = spaces.Discrete(len(CODE) + 1), spaces.Discrete(4)

    def reset(self, *, seed=None, options=None):
        self.place = 0
        return 0, {}

    def step(self, action):
        self.place = self.place + 1 if action == self.CODE[self.place] else 0
        opened = self.place == len(self.CODE)
        return self.place, float(opened), opened, False, {}


class Errand(gymnasium.Env):
    """The first step picks a tool, and the right one is paid for 300 steps later.

    Each stretch of the way looks different with each tool, so a value must be carried back through them all.
    """

    STEPS = 300
    STRETCH = 5
    observation_space = spaces.Discrete(1 + 2 * STEPS // STRETCH)
    action_space = spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        self.tool = None
        self.walked = 0
        return 0, {}

    def step(self, action):
        if self.tool is None:
            self.tool = int(action)
        else:
            self.walked += 1
        if self.walked == self.STEPS:
            return 0, float(self.tool), True, False, {}
        return 1 + 2 * (self.walked // self.STRETCH) + self.tool, 0.0, False, False, {}


class Aim(gymnasium.Env):
    """Costs the squared distance of the action from the point shown: 2/3 a step if it is ignored."""

    observation_space = action_space = spaces.Box(-1, 1, (2,))
    metadata = {"render_modes": ["rgb_array"], "render_fps": 20}  # noqa: RUF012

    def __init__(self, render_mode=None):
        self.render_mode = render_mode

    def render(self):
        return np.full((24, 32, 3), 127 * (1 + self.point[0]), np.uint8)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return self._show(), {}

    def step(self, action):
        assert self.action_space.contains(action)
        reward = -float(np.square(action - self.point).sum())
        return self._show(), reward, False, False, {}

    def _show(self):
        self.point = self.np_random.uniform(-1, 1, 2).astype(np.float32)
        return self.point


class Throw(gymnasium.Env):
    """Pays 1 for the hand shown, less the error in a force of 100 to 200. The best of five steps is 5."""

    action_space = spaces.Tuple([spaces.Discrete(3, start=1), spaces.Box(100, 200, (1,))])
    observation_space = spaces.Box(0, 1, (4,))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return self._show()

    def step(self, action):
        assert self.action_space.contains(action) and action[0] - 1 != self.forbidden
        reward = (action[0] - 1 == self.hand) - abs(action[1][0] - self.force) / 50
        seen, info = self._show()
        return seen, float(reward), False, False, info

    def _show(self):
        self.hand, far = self.np_random.integers(3), self.np_random.integers(2)
        self.force = 120 + 60 * far
        self.forbidden = (self.hand + 1) % 3
        mask = (np.int8(np.arange(3) != self.forbidden), None)
        return np.float32([*one_hot(self.hand, 3), far]), {"action_mask": mask}


class Drip(gymnasium.Env):
    """Pays 1 a step. Its one step is the end, or else only a time limit."""

    observation_space, action_space = spaces.Box(0, 1, (1,)), spaces.Discrete(2)

    def __init__(self, ends):
        self.ends = ends

    def reset(self, *, seed=None, options=None):
        return np.ones(1, np.float32), {}

    def step(self, action):
        return np.ones(1, np.float32), 1.0, self.ends, False, {}


class Panel(gymnasium.Env):
    """An image, a vector and two branches. It pays for naming the lit half, and fails on a masked choice."""

    action_space = spaces.MultiDiscrete([2, 3])
    observation_space = spaces.Dict(
        screen=spaces.Box(0, 255, (3, 36, 36), np.uint8),
        dial=spaces.Box(0, 100, (2,)),
        action_mask=spaces.MultiBinary(5),
    )

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return self._show(), {}

    def step(self, action):
        assert action[1] != self.forbidden
        reward = 2.0 * (action[0] == self.half)
        return self._show(), reward, False, False, {}

    def _show(self):
        self.half, self.forbidden = self.np_random.integers(2), self.np_random.integers(3)
        screen = np.zeros((3, 36, 36), np.uint8)
        screen[:, 18 * self.half :][:, :18] = 200
        dial = self.np_random.uniform(0, 100, 2).astype(np.float32)
        return {"screen": screen, "dial": dial, "action_mask": np.int8(np.arange(5) != 2 + self.forbidden)}


class Counted(Drip):
    """Writes a byte for each tick into TICK_FOLDER, in a file named for its Ray node and its process."""

    def step(self, action):
        with Path(os.environ["TICK_FOLDER"], f"{os.environ['RAY_RAYLET_PID']}-{os.getpid()}").open(
            "a"
        ) as file:
            file.write(".")
        return super().step(action)


EXPERTS = {
    "Recall": lambda env: [env.cue],
    "Aim": lambda env: env.point,
    "Throw": lambda env: [env.force, env.hand],
    "Panel": lambda env: [env.half, (env.forbidden + 1) % 3],
}
for kind, limit in ((Recall, 10), (Lock, 24), (Errand, 400), (Aim, 5), (Throw, 5), (Panel, 5)):
    gymnasium.register(f"{kind.__name__}-v0", kind, max_episode_steps=limit)
for name, ends in (("DripEnds", True), ("DripGoesOn", False)):
    gymnasium.register(f"{name}-v0", Drip, max_episode_steps=1, kwargs={"ends": ends})
gymnasium.register("Counted-v0", Counted, max_episode_steps=50, kwargs={"ends": False})
