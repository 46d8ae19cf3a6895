"""GAIL (Ho and Ermon, arXiv:1606.03476): a reward for steps that pass for the demonstrator's.

`use_vail` puts a variational bottleneck in the discriminator (Peng et al., arXiv:1810.00821).
"""

from collections.abc import Iterator

import numpy as np

from trainers.data.rollout import Rollout
from trainers.networks.heads import action_features
from trainers.networks.layers import Parts
from trainers.networks.losses import bottleneck_kl, discriminator_loss, masked_mean
from trainers.networks.policy_network import Batch, PolicyNetwork
from trainers.rewards.signal import LearnedSignal
from trainers.runtime.backend import tf
from trainers.runtime.compiled import compiled
from trainers.runtime.optimizer import Adam
from trainers.settings import GailSettings

_CODE_SIZE = 128
_INFORMATION_LIMIT = 0.5
_BETA_RATE = 5e-4
_LARGEST_REWARD = 16.0


class Gail(LearnedSignal):
    title = "GAIL"
    settings: GailSettings

    def __init__(
        self, settings: GailSettings, network: PolicyNetwork, parts: Parts,
        demonstrations: Iterator[dict[str, np.ndarray]], rng: np.random.Generator,
    ) -> None:  # fmt: skip
        super().__init__(settings, network, parts)
        self._demonstrations, self._rng = demonstrations, rng
        self._keys = [*self._observed, "actions"]
        self._judge, self._verdict = (
            parts.mlp("judge", settings.encoding_size, 1),
            parts.linear("verdict", 1, 0.1),
        )
        if settings.use_vail:
            self._code = parts.linear("code", _CODE_SIZE, gain=0.1)
            self._log_std = parts.variable("log_std", np.zeros(_CODE_SIZE, np.float32))
            self._beta = parts.variable("beta", np.array(1, np.float32), trainable=False)
        self._discriminate(self._blank)
        self._optimizer = Adam(weights := parts.weights(), self.MAX_GRADIENT_NORM)
        self.state = weights | self._optimizer.state
        # softplus(logit) is -log(1 - D).
        self._reward = compiled(
            lambda batch: {
                "rewards": tf.minimum(tf.nn.softplus(self._discriminate(batch)[0]), _LARGEST_REWARD)
            }
        )
        self._train = compiled(self._train_on)

    def _discriminate(self, batch: Batch) -> tuple[tf.Tensor, tf.Tensor]:
        """The logit of being the demonstrator's, and the code that it was read from."""
        features = self._encode(batch)
        if self.settings.use_actions:
            features = tf.concat([features, action_features(batch["actions"], self._network.brain)], axis=1)
        code = noisy = self._judge(features)
        if self.settings.use_vail:
            code = self._code(code)
            noisy = code + tf.exp(self._log_std) * batch.get("noise", 0.0)
        return self._verdict(noisy)[:, 0], code

    def _train_on(self, batch: Batch) -> dict[str, tf.Tensor]:
        expert, agent = batch["expert"], batch["agent"]
        with tf.GradientTape() as tape:
            logits, code = self._discriminate(batch)
            loss = discriminator_loss(logits, expert, agent)
            terms = {
                "Losses/GAIL Loss": loss,
                "Policy/GAIL Expert Estimate": masked_mean(tf.sigmoid(logits), expert),
                "Policy/GAIL Policy Estimate": masked_mean(tf.sigmoid(logits), agent),
            }
            if self.settings.use_vail:
                kl = terms["Losses/GAIL KL"] = masked_mean(bottleneck_kl(code, self._log_std), expert + agent)
                loss += self._beta * kl
        self._optimizer.apply(
            tape.gradient(loss, self._optimizer.variables), self.settings.learning_rate, loss
        )
        if self.settings.use_vail:
            excess = tf.where(tf.math.is_finite(kl), kl - _INFORMATION_LIMIT, 0.0)
            self._beta.assign(tf.maximum(self._beta + _BETA_RATE * excess, 0))
        return terms

    def update(self, rollout: Rollout, rows: np.ndarray) -> dict[str, np.ndarray]:
        played, shown = self._batch(rollout, rows), next(self._demonstrations)
        batch = {key: np.concatenate([played[key], shown[key]]) for key in self._keys}
        batch["expert"] = np.pad(shown["masks"], (len(rows), 0))
        batch["agent"] = np.pad(np.ones(len(rows), np.float32), (0, len(shown["masks"])))
        if self.settings.use_vail:
            batch["noise"] = self._rng.standard_normal((len(batch["agent"]), _CODE_SIZE), np.float32)
        return self._train(batch)
