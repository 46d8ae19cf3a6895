"""GAIL (Ho and Ermon, arXiv:1606.03476): a reward for steps that pass for the demonstrator's.

`use_vail` puts a variational bottleneck in the discriminator (Peng et al., arXiv:1810.00821).
"""

import numpy as np

from trainers.data.rollout import Rollout
from trainers.networks.heads import action_features
from trainers.networks.layers import Batch, dense, mlp
from trainers.networks.losses import bottleneck_kl, discriminator_loss, masked_mean
from trainers.rewards.learned import LearnedSignal, SignalNetwork
from trainers.runtime.backend import tf
from trainers.signal_settings import GailSettings
from trainers.trainer import Trainer

_CODE_SIZE = 128
_INFORMATION_LIMIT = 0.5
_BETA_RATE = 5e-4
_LARGEST_REWARD = 16.0


class _Discriminator(SignalNetwork):
    def __init__(self, settings: GailSettings, trainer: Trainer) -> None:
        super().__init__(settings.encoding_size, trainer)
        self._settings = settings
        self.hidden = mlp("judge", settings.encoding_size, 1, trainer.rng)  # checkpoints fix these names
        self.logit = dense("verdict", 1, trainer.rng, gain=0.1)
        if settings.use_vail:
            self.code = dense("code", _CODE_SIZE, trainer.rng, gain=0.1)
            self.log_std = self.add_weight((_CODE_SIZE,), "zeros", name="log_std")
            self.beta = self.add_weight((), "ones", trainable=False, name="beta")

    def call(self, batch: Batch, training: bool = False) -> tuple[tf.Tensor, tf.Tensor]:
        """The logit of being the demonstrator's, and the code that it was read from."""
        features = self.encode(batch)
        if self._settings.use_actions:
            features = tf.concat([features, action_features(batch["actions"], self.brain)], axis=1)
        hidden = self.hidden(features)
        if not self._settings.use_vail:
            return self.logit(hidden)[:, 0], hidden
        code = self.code(hidden)
        noisy = code + tf.exp(self.log_std) * batch.get("noise", 0.0)
        return self.logit(noisy)[:, 0], code


class Gail(LearnedSignal):
    title = "GAIL"

    def __init__(self, name: str, settings: GailSettings, trainer: Trainer) -> None:
        demos = trainer.demo_batches(trainer.read_demonstrations(settings.demo_path))
        # A transplant's seam would give the demonstrator away.
        sampling = trainer.settings.imitation.model_copy(update={"transplant_share": 0})
        size = trainer.settings.optimization.batch_size
        self._expert_batches = demos.shuffled(np.arange(demos.entries), size, trainer.rng, sampling)
        super().__init__(name, settings, trainer, _Discriminator(settings, trainer))

    def _rewards_of(self, batch: Batch) -> tf.Tensor:
        return tf.minimum(tf.nn.softplus(self._network(batch)[0]), _LARGEST_REWARD)  # -log(1 - D)

    def _train_on(self, batch: Batch) -> dict[str, tf.Tensor]:
        network = self._network
        expert = batch["expert"]
        agent = batch["agent"]
        with tf.GradientTape() as tape:
            logits, code = network(batch, training=True)
            loss = discriminator_loss(logits, expert, agent)
            terms = {
                "Losses/GAIL Loss": loss,
                "Policy/GAIL Expert Estimate": masked_mean(tf.sigmoid(logits), expert),
                "Policy/GAIL Policy Estimate": masked_mean(tf.sigmoid(logits), agent),
            }
            loss += sum(network.losses)
            if self.settings.use_vail:
                kl = masked_mean(bottleneck_kl(code, network.log_std.value), expert + agent)
                terms["Losses/GAIL KL"] = kl
                loss += network.beta * kl
        self._minimise(tape, loss)
        if self.settings.use_vail:
            excess = tf.where(tf.math.is_finite(kl), kl - _INFORMATION_LIMIT, 0.0)
            network.beta.assign(tf.maximum(network.beta + _BETA_RATE * excess, 0))
        return terms

    def update(self, rollout: Rollout, rows: np.ndarray) -> dict[str, np.ndarray]:
        played = self._batch(rollout, rows)
        shown = next(self._expert_batches)
        batch = {key: np.concatenate([played[key], shown[key]]) for key in played}
        batch["expert"] = np.pad(shown["masks"], (len(rows), 0))
        batch["agent"] = np.pad(np.ones(len(rows), np.float32), (0, len(shown["masks"])))
        if self.settings.use_vail:
            batch["noise"] = self.trainer.rng.standard_normal((len(batch["agent"]), _CODE_SIZE), np.float32)
        return self._train(batch)
