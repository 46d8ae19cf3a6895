"""The rewards that PPO maximises. Each has its own strength, discount and value head."""

from typing import Protocol

import numpy as np

from trainers.rollout import Rollout
from trainers.settings import ExtrinsicSettings, SignalSettings, TrainerSettings


class RewardSignal(Protocol):
    @property
    def settings(self) -> SignalSettings: ...

    def rewards(self, rollout: Rollout) -> np.ndarray:
        """One for each step, before `strength`."""


class Extrinsic:
    def __init__(self, settings: ExtrinsicSettings) -> None:
        self.settings = settings

    def rewards(self, rollout: Rollout) -> np.ndarray:
        rewards = rollout.buffer.update_buffer["rewards"][:]
        return np.sign(rewards) * np.log2(1 + np.abs(rewards)) if self.settings.log_scale else rewards


def make_signals(settings: TrainerSettings) -> dict[str, RewardSignal]:
    extrinsic = settings.reward_signals.extrinsic
    return {"extrinsic": Extrinsic(extrinsic)} if extrinsic else {}
