"""The env's own reward."""

import numpy as np

from trainers.data.rollout import Rollout
from trainers.rewards.signal import RewardSignal


class Extrinsic(RewardSignal):
    stops_at_terminal = True
    reads_frames = False

    def rewards(self, rollout: Rollout) -> np.ndarray:
        return np.sign(rollout["rewards"]) * np.abs(rollout["rewards"]) ** self.settings.exponent
