"""The base of the rewards that PPO maximises. Each has its own strength, discount and value head."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any

import numpy as np

from mlagents_wrapper.support.errors import UserError
from trainers.data.rollout import Rollout
from trainers.trainer import Trainer


class RewardSignal(ABC):
    stops_at_terminal = False
    """Whether its return is 0 after a terminal state. A bonus that stopped would teach avoiding the goal."""
    reads_frames = True
    """If no signal does, and the image encoder is frozen, a rollout keeps only the frames' features."""

    def __init__(self, name: str, settings: Any, trainer: Trainer) -> None:
        self.name = name
        self.settings = settings
        self.trainer = trainer

    @property
    def title(self) -> str:
        """As in its TensorBoard tags."""
        return self.name.capitalize()

    @abstractmethod
    def rewards(self, rollout: Rollout) -> np.ndarray:
        """One for each step, before `strength` is applied."""

    def scaled_rewards(self, rollout: Rollout) -> np.ndarray:
        rewards = np.asarray(self.rewards(rollout))
        if rewards.shape != (rollout.steps,):
            raise UserError(
                f"The reward signal {self.name} must give one reward for each of the {rollout.steps} steps, "
                f"and gave the shape {rewards.shape}."
            )
        return self.settings.strength * rewards

    def update(self, rollout: Rollout, rows: np.ndarray) -> Mapping[str, Any] | None:
        """Learn from the rows of one of PPO's minibatches, and return any statistics by TensorBoard tag."""
        return None
