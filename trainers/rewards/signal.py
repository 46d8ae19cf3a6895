"""The rewards that PPO maximises. Each has its own strength, discount and value head."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping

import numpy as np

from mlagents_wrapper.brain import action_column
from trainers.data.rollout import INFERENCE_BATCH, Rollout, split
from trainers.networks.layers import Parts
from trainers.networks.policy_network import Batch, PolicyNetwork
from trainers.runtime.backend import tf
from trainers.settings import ExtrinsicSettings, LearnedSignalSettings, SignalSettings


class RewardSignal(ABC):
    title: str
    settings: SignalSettings
    stops_at_endings = True

    def __init__(self, settings: SignalSettings) -> None:
        self.settings = settings
        self.state: Mapping[str, tf.Variable] = {}

    @abstractmethod
    def rewards(self, rollout: Rollout) -> np.ndarray:
        """One for each step, with `strength` applied."""

    def update(self, rollout: Rollout, rows: np.ndarray) -> Mapping[str, np.ndarray]:
        """Learn from one of PPO's minibatches, and return statistics."""
        return {}


class Extrinsic(RewardSignal):
    title = "Extrinsic"
    settings: ExtrinsicSettings

    def rewards(self, rollout: Rollout) -> np.ndarray:
        rewards = rollout.buffer.update_buffer["rewards"][:]
        return self.settings.strength * np.sign(rewards) * np.abs(rewards) ** self.settings.exponent


class LearnedSignal(RewardSignal):
    """A reward from a network with its own encoder of observations."""

    MAX_GRADIENT_NORM = 10.0
    settings: LearnedSignalSettings
    # These rewards are all positive, so a return that stopped at the goal would teach the agent to avoid it.
    stops_at_endings = False
    _reward: Callable[[Mapping[str, np.ndarray]], Mapping[str, np.ndarray]]

    def __init__(self, settings: LearnedSignalSettings, network: PolicyNetwork, parts: Parts) -> None:
        super().__init__(settings)
        self._network, size = network, settings.encoding_size
        self._cameras = {
            f"visual_obs{i}": parts.visual_encoder(f"camera{i}", network.settings, camera, size)
            for i, camera in enumerate(network.brain.camera_resolutions)
        }
        self._trunk = parts.mlp("encoder", size, 2)
        self._observed = [*self._cameras, "vector_obs"]
        columns = {key: network.layout[key] for key in self._observed} | {
            "actions": action_column(network.brain)
        }
        self._blank = {key: tf.zeros((1, *shape), dtype) for key, (shape, dtype) in columns.items()}

    def _encode(self, batch: Batch) -> tf.Tensor:
        images = [encode(batch[key]) for key, encode in self._cameras.items()]
        return self._trunk(tf.concat([*images, self._network.normalised(batch["vector_obs"])], axis=1))

    def _batch(self, rollout: Rollout, rows: np.ndarray) -> dict[str, np.ndarray]:
        fields = rollout.buffer.update_buffer
        return fields.take(rows, self._observed) | {
            "actions": fields.get("taken", fields["actions"]).take(rows)
        }

    def rewards(self, rollout: Rollout) -> np.ndarray:
        parts = split(np.arange(rollout.steps), INFERENCE_BATCH)
        rewards = np.concatenate([self._reward(self._batch(rollout, rows))["rewards"] for rows in parts])
        return self.settings.strength * rewards
