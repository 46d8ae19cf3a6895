"""A reward signal of your own: a bonus for states that have seldom been visited.

Run it with any flags of `minerl-agent run`, or pass it to a command as --plugin.
"""

import sys
from collections import Counter
from typing import Any

import numpy as np

import minerl_agent
import trainers


class NoveltySettings(trainers.SignalSettings):
    cell_size: float = 0.1


class Novelty(trainers.RewardSignal):
    def __init__(self, name: str, settings: NoveltySettings, trainer: trainers.Trainer) -> None:
        super().__init__(name, settings, trainer)
        self.visits: Counter[bytes] = Counter()

    def rewards(self, rollout: Any) -> np.ndarray:
        cells = [row.tobytes() for row in (rollout["vector_obs"] // self.settings.cell_size).astype(int)]
        self.visits.update(cells)
        return np.array([self.visits[cell] for cell in cells]) ** -0.5


trainers.register_reward_signal("novelty", Novelty, NoveltySettings)

if __name__ == "__main__":
    minerl_agent.main(
        ["run", "--env", "CartPole-v1", "--set", "reward_signals.novelty.strength=0.1", *sys.argv[1:]]
    )
