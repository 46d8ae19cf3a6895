"""The env's own reward."""

import numpy as np

from trainers.data.rollout import Rollout
from trainers.rewards.signal import RewardSignal


class Extrinsic(RewardSignal):
    stops_at_terminal = True

    def rewards(self, rollout: Rollout) -> np.ndarray:
        rewards = rollout["rewards"]
        if self.settings.fade_repeats:
            rewards = rewards / rollout["times_paid"]
        return np.sign(rewards) * np.abs(rewards) ** self.settings.exponent
