"""A callback that logs each update, and stops training once the task is solved.

Run it with any flags of `minerl-agent run`, or pass it to a command as --plugin.
"""

import sys
from collections.abc import Mapping
from statistics import fmean
from typing import Any

import minerl_agent
import trainers

SOLVED = 150


class StopWhenSolved(trainers.Callback):
    def __init__(self) -> None:
        self.scores: list[float] = []

    def on_update(self, trainer: trainers.Trainer, statistics: Mapping[str, float]) -> None:
        # For Weights & Biases, this would be wandb.log(statistics, trainer.step).
        speed = statistics["Performance/Steps per Second"]
        print(f"step {trainer.step}: {speed:.0f} a second", file=sys.stderr)

    def on_episode(self, trainer: trainers.Trainer, score: float, steps: int) -> None:
        self.scores.append(score)
        if len(self.scores) >= 20 and fmean(self.scores[-20:]) >= SOLVED:
            trainer.stop_training = True

    def on_validation(self, trainer: trainers.Trainer, result: Mapping[str, Any]) -> None:
        print(f"step {trainer.step}: validated at {result['mean_score']:.0f}", file=sys.stderr)


trainers.register_callback(StopWhenSolved())

if __name__ == "__main__":
    minerl_agent.main(["run", "--env", "CartPole-v1", "--set", "validation.episodes=4", *sys.argv[1:]])
