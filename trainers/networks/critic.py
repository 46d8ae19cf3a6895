"""PPO's critic, and MAPPO's, which sees the state of the whole env."""

from collections.abc import Sequence

import numpy as np

from mlagents_wrapper.brain import FieldSpec
from trainers.networks.encoders import image_encoders
from trainers.networks.layers import Batch, Block, Weights, dense, mlp, named_weights
from trainers.networks.normaliser import Normaliser
from trainers.networks.policy_network import PolicyNetwork, blank_batch
from trainers.runtime.backend import resolve_precision, tf
from trainers.settings import TrainerSettings


class Critic(Block):
    """Its own hidden layers on the policy's features and any state, and a value head for each signal.

    Without `shared_critic`, it encodes the images itself, and none of its gradient reaches the policy.
    """

    def __init__(
        self,
        policy: PolicyNetwork,
        signals: Sequence[str],
        settings: TrainerSettings,
        rng: np.random.Generator,
    ) -> None:
        super().__init__()
        self.copy = lambda: Critic(policy, signals, settings, np.random.default_rng(0))
        network = settings.network
        self._units = network.hidden_units
        self._is_shared = settings.ppo.shared_critic
        state_size = policy.brain.state_size if settings.trainer == "mappo" else 0
        self.layout = {"state": FieldSpec((state_size,), np.float32)} if state_size else {}
        """What a batch must hold for it, beside the policy's inputs."""
        self.normaliser = Normaliser(state_size, network.normalize and state_size > 0)
        self.encoders = []
        if not self._is_shared:
            precision = resolve_precision(settings.optimization.precision)
            self.encoders = image_encoders(policy.brain, network, self._units, rng, precision)
        self.trunk = mlp("trunk", self._units, network.num_layers, rng, network.activation)
        self.heads = [dense(signal, 1, rng, gain=0.1) for signal in signals]
        self(tf.zeros((2, policy.feature_size)), blank_batch(policy.layout | self.layout))

    @property
    def named_weights(self) -> Weights:
        return named_weights(self, self.encoders)

    def call(self, features: tf.Tensor, batch: Batch) -> tf.Tensor:
        """(rows, signals)."""
        if not self._is_shared:
            images = [encode(batch[f"visual_obs{i}"]) for i, encode in enumerate(self.encoders)]
            others = tf.stop_gradient(features[:, len(images) * self._units :])
            features = tf.concat([*images, others], axis=1)
        if "state" in self.layout:
            features = tf.concat([features, self.normaliser(batch["state"])], axis=1)
        hidden = self.trunk(features)
        return tf.concat([head(hidden) for head in self.heads], axis=1)
