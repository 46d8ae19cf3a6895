"""Running statistics, which PPO holds still during an update and fits to the rollout after it."""

from collections.abc import Iterator

from trainers.data.rollout import Rollout
from trainers.networks.critic import Critic
from trainers.networks.layers import Batch
from trainers.networks.policy_network import PolicyNetwork
from trainers.runtime.backend import tf
from trainers.runtime.compiled import Arrays, compiled


class Refits:
    def __init__(self, network: PolicyNetwork, critic: Critic, from_clone: bool) -> None:
        self._network = network
        self._critic = critic
        self._from_clone = from_clone
        self._update_batch_norm = compiled(self._run_in_training_mode)

    def update(self, rollout: Rollout, batches: Iterator[Arrays]) -> None:
        """`batches` is one pass over the rollout. It is read only for an encoder with batch norm."""
        if "state" in self._critic.layout:
            self._critic.normaliser.update(rollout["state"])
        if self._from_clone:  # its inputs keep the scale that it learned with
            return
        self._network.fit_backgrounds(lambda: rollout)
        if any(encoder.body.non_trainable_weights for encoder in self._network.encoders):
            for batch in batches:
                self._update_batch_norm(batch)
        self._network.normaliser.update(rollout["vector_obs"])

    def _run_in_training_mode(self, batch: Batch) -> dict[str, tf.Tensor]:
        self._network(batch, training=True)
        return {}
