"""Curiosity (Pathak et al., arXiv:1705.05363): a reward for steps whose outcome is hard to predict."""

import numpy as np

from mlagents_wrapper.brain import branch_sizes, continuous_size
from trainers.data.rollout import Rollout
from trainers.networks.distributions import Branches
from trainers.networks.heads import action_features
from trainers.networks.layers import Batch, Stack, dense, mlp
from trainers.networks.losses import cloning_loss, masked_mean
from trainers.rewards.learned import LearnedSignal, SignalNetwork
from trainers.runtime.backend import tf
from trainers.signal_settings import CuriositySettings
from trainers.trainer import Trainer

_FORWARD_WEIGHT = 0.2
_HIDDEN_UNITS = 256


class _Dynamics(SignalNetwork):
    """The inverse model alone trains the encoding, so that it keeps only what actions can change."""

    def __init__(self, size: int, trainer: Trainer) -> None:
        super().__init__(size, trainer)
        actions = sum(self.brain.vector_action_space_size)
        rng = trainer.rng
        self.inverse = Stack([mlp("inverse", _HIDDEN_UNITS, 1, rng), dense("action", actions, rng, gain=0.1)])
        self.forward = Stack([mlp("forward", _HIDDEN_UNITS, 1, rng), dense("outcome", size, rng, gain=0.1)])

    def call(self, batch: Batch, training: bool = False) -> tuple[tf.Tensor, tf.Tensor]:
        """The forward model's error, and the inverse model's log-likelihood of each action."""
        brain = self.brain
        actions = batch["actions"]
        before = self.encode(batch)
        after = self.encode(batch, "next_")
        predicted = self.inverse(tf.concat([before, after], axis=1))
        features = action_features(actions, brain)
        count = continuous_size(brain)
        log_probs = -tf.square(predicted[:, :count] - features[:, :count])
        if branch_sizes(brain):
            branches = Branches.from_logits(predicted[:, count:], branch_sizes(brain))
            choices = tf.cast(actions[:, count:], tf.int32)
            log_probs = tf.concat([log_probs, branches.log_probs(choices)], axis=1)
        inputs = tf.concat([tf.stop_gradient(before), features], axis=1)
        error = self.forward(inputs) - tf.stop_gradient(after)
        return 0.5 * tf.reduce_sum(tf.square(error), axis=1), log_probs


class Curiosity(LearnedSignal):
    def __init__(self, name: str, settings: CuriositySettings, trainer: Trainer) -> None:
        super().__init__(name, settings, trainer, _Dynamics(settings.encoding_size, trainer))

    def _batch(self, rollout: Rollout, rows: np.ndarray) -> dict[str, np.ndarray]:
        following = rollout.following(rows, self._observed)
        return super()._batch(rollout, rows) | {f"next_{key}": values for key, values in following.items()}

    def _rewards_of(self, batch: Batch) -> tf.Tensor:
        return self._network(batch)[0]

    def _train_on(self, batch: Batch) -> dict[str, tf.Tensor]:
        with tf.GradientTape() as tape:
            errors, log_probs = self._network(batch, training=True)
            real = tf.ones_like(errors)
            forward = masked_mean(errors, real)
            inverse = cloning_loss(log_probs, real)
            loss = _FORWARD_WEIGHT * forward + (1 - _FORWARD_WEIGHT) * inverse + sum(self._network.losses)
        self._minimise(tape, loss)
        return {"Losses/Forward Loss": forward, "Losses/Inverse Loss": inverse}

    def scaled_rewards(self, rollout: Rollout) -> np.ndarray:
        """As in ML-Agents, at most 1 a step, and none while the models are still untrained."""
        if self._optimizer.steps.numpy() == 0:
            return np.zeros(rollout.steps, np.float32)
        return super().scaled_rewards(rollout).clip(0, 1)

    def update(self, rollout: Rollout, rows: np.ndarray) -> dict[str, np.ndarray]:
        return self._train(self._batch(rollout, rows))
