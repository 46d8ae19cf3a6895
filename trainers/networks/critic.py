"""PPO's critic, and MAPPO's, which sees the state of the whole env."""

from collections.abc import Sequence

import numpy as np

from mlagents_wrapper.brain import FieldSpec
from trainers.networks.layers import Batch, Block, dense, mlp
from trainers.networks.normaliser import Normaliser
from trainers.networks.policy_network import PolicyNetwork
from trainers.runtime.backend import tf
from trainers.settings import NetworkSettings, TrainerSettings


class Critic(Block):
    """Its own hidden layers on the policy's features and any state, and a value head for each signal."""

    def __init__(
        self,
        inputs: int,
        signals: Sequence[str],
        settings: NetworkSettings,
        rng: np.random.Generator,
        state_size: int = 0,
    ) -> None:
        super().__init__()
        self.copy = lambda: Critic(inputs, signals, settings, np.random.default_rng(0), state_size)
        self.layout = {"state": FieldSpec((state_size,), np.float32)} if state_size else {}
        """What a batch must hold for it, beside the policy's inputs."""
        self.normaliser = Normaliser(state_size, settings.normalize and state_size > 0)
        self.trunk = mlp("trunk", settings.hidden_units, settings.num_layers, rng, settings.activation)
        self.heads = [dense(signal, 1, rng, gain=0.1) for signal in signals]
        self(tf.zeros((1, inputs)), {"state": tf.zeros((1, state_size))})

    def call(self, features: tf.Tensor, batch: Batch) -> tf.Tensor:
        """(rows, signals)."""
        if "state" in self.layout:
            features = tf.concat([features, self.normaliser(batch["state"])], axis=1)
        hidden = self.trunk(features)
        return tf.concat([head(hidden) for head in self.heads], axis=1)


def new_critic(
    network: PolicyNetwork, signals: Sequence[str], settings: TrainerSettings, rng: np.random.Generator
) -> Critic:
    state_size = network.brain.state_size if settings.trainer == "mappo" else 0
    return Critic(network.feature_size, signals, settings.network, rng, state_size)
