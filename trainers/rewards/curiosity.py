"""Curiosity (Pathak et al., arXiv:1705.05363): a reward for steps whose outcome is hard to predict."""

import numpy as np

from mlagents_wrapper.brain import is_discrete
from trainers.data.rollout import Rollout
from trainers.networks.distributions import Branches
from trainers.networks.heads import action_features
from trainers.networks.layers import Parts
from trainers.networks.losses import cloning_loss, masked_mean
from trainers.networks.policy_network import Batch, PolicyNetwork
from trainers.rewards.signal import LearnedSignal
from trainers.runtime.backend import tf
from trainers.runtime.compiled import compiled
from trainers.runtime.optimizer import Adam
from trainers.settings import CuriositySettings

_FORWARD_SHARE = 0.2
_HIDDEN_UNITS = 256
_NEXT = "next_"


class Curiosity(LearnedSignal):
    """The inverse model alone shapes the encoding, so it keeps only what actions can change."""

    title = "Curiosity"

    def __init__(self, settings: CuriositySettings, network: PolicyNetwork, parts: Parts) -> None:
        super().__init__(settings, network, parts)
        actions, size = sum(network.brain.vector_action_space_size), settings.encoding_size
        self._inverse = parts.mlp("inverse", _HIDDEN_UNITS, 1), parts.linear("action", actions, gain=0.1)
        self._forward = parts.mlp("forward", _HIDDEN_UNITS, 1), parts.linear("outcome", size, gain=0.1)
        self._errors(self._blank | {_NEXT + key: values for key, values in self._blank.items()})
        self._optimizer = Adam(weights := parts.weights(), self.MAX_GRADIENT_NORM)
        self.state = weights | self._optimizer.state
        self._reward = compiled(lambda batch: {"rewards": self._errors(batch)[0]})
        self._train = compiled(self._train_on)

    def _batch(self, rollout: Rollout, rows: np.ndarray) -> dict[str, np.ndarray]:
        following = rollout.following(rows, self._observed)
        return super()._batch(rollout, rows) | {_NEXT + key: values for key, values in following.items()}

    def _errors(self, batch: Batch) -> tuple[tf.Tensor, tf.Tensor]:
        """The forward model's error, and the inverse model's log-likelihood of each action."""
        brain, actions = self._network.brain, batch["actions"]
        before, after = self._encode(batch), self._encode({k: batch[_NEXT + k] for k in self._observed})
        guess = self._inverse[1](self._inverse[0](tf.concat([before, after], axis=1)))
        if is_discrete(brain):
            log_probs = Branches.from_logits(guess, brain.vector_action_space_size).log_probs(actions)
        else:
            log_probs = -tf.square(guess - actions)
        cause = tf.concat([tf.stop_gradient(before), action_features(actions, brain)], axis=1)
        error = self._forward[1](self._forward[0](cause)) - tf.stop_gradient(after)
        return 0.5 * tf.reduce_sum(tf.square(error), axis=1), log_probs

    def _train_on(self, batch: Batch) -> dict[str, tf.Tensor]:
        with tf.GradientTape() as tape:
            errors, log_probs = self._errors(batch)
            real = tf.ones_like(errors)
            forward, inverse = masked_mean(errors, real), cloning_loss(log_probs, real)
            loss = _FORWARD_SHARE * forward + (1 - _FORWARD_SHARE) * inverse
        self._optimizer.apply(
            tape.gradient(loss, self._optimizer.variables), self.settings.learning_rate, loss
        )
        return {"Losses/Forward Loss": forward, "Losses/Inverse Loss": inverse}

    def rewards(self, rollout: Rollout) -> np.ndarray:
        """As in ML-Agents, at most 1 a step, and none while the models are still untrained."""
        return super().rewards(rollout).clip(0, 1) * bool(self._optimizer.state["steps"].numpy())

    def update(self, rollout: Rollout, rows: np.ndarray) -> dict[str, np.ndarray]:
        return self._train(self._batch(rollout, rows))
