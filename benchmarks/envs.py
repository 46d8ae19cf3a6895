"""Envs whose cost is known, so that a benchmark measures the rest."""

import time
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

TICK_SECONDS = 0.017
RESET_SECONDS = 20


class Free(gymnasium.Env):
    observation_space = spaces.Box(0, 255, (64, 64, 3), np.uint8)
    action_space = spaces.Discrete(8)
    frames = np.random.default_rng(0).integers(256, size=(64, 64, 64, 3), dtype=np.uint8)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[np.ndarray, dict]:
        self.steps = 0
        return self.frames[0], {}

    def step(self, action: int) -> tuple[np.ndarray, float, bool, bool, dict]:
        self.steps += 1
        return self.frames[self.steps % len(self.frames)], float(action == 0), False, False, {}


class Slow(Free):
    """Waits as long as Minecraft does."""

    def __init__(self, reset_seconds: float) -> None:
        self.reset_seconds = reset_seconds

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[np.ndarray, dict]:
        time.sleep(self.reset_seconds)
        # Episodes differ in length, so that one env resets while the others play.
        self.length = 1000 + 400 * (seed or 0) % 2000
        return super().reset()

    def step(self, action: int) -> tuple[np.ndarray, float, bool, bool, dict]:
        time.sleep(TICK_SECONDS)
        frame, reward, *_ = super().step(action)
        return frame, reward, self.steps == self.length, False, {}


gymnasium.register("Free-v0", Free, max_episode_steps=1000)
gymnasium.register("Slow-v0", Slow, max_episode_steps=18_000, kwargs={"reset_seconds": RESET_SECONDS})
gymnasium.register("SlowTicks-v0", Slow, max_episode_steps=18_000, kwargs={"reset_seconds": 0})
