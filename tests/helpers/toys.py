"""Small envs with MineRL's dicts."""

import os
import signal
import subprocess
import time
from functools import partial
from pathlib import Path

import gymnasium
import numpy as np

from mlagents_wrapper.tasks import BUTTONS, DEFAULT_ENV, ITEM_ACTIONS, ITEMS

NOOP = {**dict.fromkeys(BUTTONS, 0), **dict.fromkeys(ITEM_ACTIONS, "none"), "camera": np.zeros(2, np.float32)}


def observation(pov=None, **counts):
    pov = np.zeros((64, 64, 3), np.uint8) if pov is None else pov
    return {"pov": pov, "inventory": {item: counts.get(item, 0) for item in ITEMS}}


class CueEnv(gymnasium.Env):
    """Pays 1 for attacking on the ticks that show the cue, and for not attacking on the others."""

    STEPS = 10

    def __init__(self, env_id=DEFAULT_ENV, cue_in="image", blanked=False):
        self.env_id, self.cue_in, self.blanked = env_id, cue_in, blanked

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.steps = 0
        return self._show(), {}

    def step(self, action):
        reward = float(action["attack"] == self.cue)
        self.steps += 1
        return self._show(), reward, self.steps == self.STEPS, False, {}

    def expert_action(self):
        return NOOP | {"attack": self.cue}

    def _show(self):
        self.cue = int(self.np_random.integers(2))
        pov = np.full((64, 64, 3), 60, np.uint8)
        if self.blanked:
            return observation(pov)
        if self.cue_in == "image":
            pov[:, 32 * self.cue :][:, :32] = 200
            return observation(pov)
        return observation(pov, log=1 + 7 * self.cue)


image = partial(CueEnv, cue_in="image")
image_blanked = partial(CueEnv, cue_in="image", blanked=True)
inventory = partial(CueEnv, cue_in="inventory")
inventory_blanked = partial(CueEnv, cue_in="inventory", blanked=True)


class ScriptedEnv:
    """An old-style gym env that returns the given steps, and notes what it was sent."""

    env_id = DEFAULT_ENV

    def __init__(self, steps=(), first=None):
        self.steps, self.first = iter(steps), first or observation()
        self.actions, self.seeds = [], []

    def seed(self, seed):
        self.seeds.append(seed)

    def reset(self):
        return self.first

    def step(self, action):
        self.actions.append(action)
        return next(self.steps, (self.first, 0.0, False, {}))


class FaultyEnv(CueEnv):
    """Suffers each fault that a test puts, as a file, in the folder TOY_FAULTS. It keeps a log there."""

    def __init__(self, env_id):
        super().__init__(env_id)
        self.folder, self.broken = Path(os.environ["TOY_FAULTS"]), False
        self.game = subprocess.Popen(["sleep", "300"])
        self._log(f"launch {os.getpid()} {self.game.pid}")

    def reset(self, *, seed=None, options=None):
        if self.broken:
            raise ConnectionRefusedError("the game is gone")
        if self._struck_by("slow reset"):
            time.sleep(60)
        return super().reset(seed=seed)

    def step(self, action):
        self._log("tick")
        if self.steps == 3:
            self.broken = self._struck_by("gone")
            if self.broken or self._struck_by("error"):
                return (
                    observation(np.full((64, 64, 3), 255, np.uint8)),
                    0,
                    True,
                    False,
                    {"error": "timed out"},
                )
            if self._struck_by("hang"):
                time.sleep(60)
            for fault, number in (("die", signal.SIGKILL), ("freeze", signal.SIGSTOP)):
                if self._struck_by(fault):
                    os.kill(os.getpid(), number)
        return super().step(action)

    def close(self):
        raise RuntimeError("no exposed attribute or method 'running'")

    def _struck_by(self, fault):
        try:
            (self.folder / fault).unlink()
        except FileNotFoundError:
            return False
        return True

    def _log(self, line):
        with (self.folder / "log").open("a") as file:
            file.write(line + "\n")
