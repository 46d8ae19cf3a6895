"""Proximal policy optimisation (Schulman et al., arXiv:1707.06347), from scratch or from a clone.

An update reads downward from `learn`: returns and advantages, epochs of minibatches, the loss, the step.
"""

from collections import deque
from collections.abc import Mapping
from functools import partial
from typing import Self

import numpy as np

from mlagents_wrapper.brain import BrainParameters
from trainers.algorithms.cloning import Pretraining
from trainers.algorithms.fine_tuning import frozen_clone, frozen_weights, reuses_encoding
from trainers.algorithms.objectives import describe_objectives, reward_signals, scheduled_values
from trainers.algorithms.on_policy import OnPolicyTrainer
from trainers.algorithms.refits import Refits
from trainers.data.buffer import AgentBuffer, Buffer
from trainers.data.fields import PADDING
from trainers.data.returns import explained_variance, gae
from trainers.data.rollout import INFERENCE_BATCH, split
from trainers.networks.critic import Critic
from trainers.networks.layers import Batch
from trainers.networks.losses import (
    approximate_kl,
    clip_fraction,
    clipped_policy_loss,
    masked_mean,
    per_branch_policy_loss,
    value_loss,
)
from trainers.networks.policy_network import ENCODED_IMAGES
from trainers.runtime.backend import tf
from trainers.runtime.compiled import compiled, read_ahead
from trainers.settings import TrainerSettings
from trainers.trainer import Parameters, log

_VALUE_WEIGHT = 0.5
_SHOWN_EPISODES = 50  # the progress bar gives their mean score


class PPOTrainer(OnPolicyTrainer):
    """To start from a clone, name its model as `init_path`, or pass `load` with BC's `model_path`.

    Three things then keep the clone's skill: the critic's gradient stays out of the policy (unless
    `critic_trains_encoder`), the critic trains alone for `critic_warmup_steps`, and a KL penalty ties the
    policy to the frozen clone. With `trainer: mappo`, the critic also sees the env's state.
    """

    KIND = "ppo"

    def __init__(
        self,
        brain: BrainParameters,
        reward_buff_cap: int,
        trainer_parameters: Parameters,
        training: bool = True,
        load: bool = False,
        seed: int = 0,
        run_id: str = "run",
        *,
        demonstrations: Mapping[str, Buffer] | None = None,
    ) -> None:
        """`demonstrations` gives the Buffer for a `demo_path`, which is then not read."""
        super().__init__(brain, trainer_parameters, training, load, seed, run_id)
        self.reward_buffer = deque(maxlen=reward_buff_cap)
        self._demonstrations |= demonstrations or {}
        settings = self.settings
        network = self.policy.network
        random_state = self.rng.bit_generator.state  # a resumed run goes back to it, once all is built

        self._signals = reward_signals(self)
        self._pretraining = None
        if training and settings.ppo.pretraining:
            optimizer = self._new_optimizer("pretraining")
            self._pretraining = Pretraining(settings.ppo.pretraining, self, optimizer)

        self._critic = Critic(network, list(self._signals), settings, self.rng)
        self.keep_in_checkpoints("critic", self._critic.named_weights)
        self._critic_optimizer = self._new_optimizer("critic_optimizer", self._critic.named_weights)
        self._layout |= self._critic.layout

        self._clone = frozen_clone(self, self._loaded, self._resumed)
        self._follows_clone = False
        self._reuses_encoding = False
        self._frozen: set[int] = set()
        if self._clone is not None:
            self._follows_clone = bool(settings.ppo.clone_kl_strength or settings.ppo.clone_kl_final_strength)
            self._reuses_encoding = reuses_encoding(network, settings)
            self._frozen = {id(weight) for weight in frozen_weights(network, settings)}
        if self._reuses_encoding and type(self) is PPOTrainer:  # a user's subclass may read them
            self._keeps_frames = any(signal.reads_frames for signal in self._signals.values())
        self.policy.attach_critic(self._critic, self._reuses_encoding)
        if self._resumed:  # initialising those networks drew from the restored generator
            self.rng.bit_generator.state = random_state

        self._train = compiled(partial(self._gradient_step, critic_only=False))
        self._train_critic = compiled(partial(self._gradient_step, critic_only=True))
        self._values = compiled(lambda batch: {"values": self._critic(network(batch).features, batch)})
        self._refits = Refits(network, self._critic, from_clone=self._clone is not None)
        if training:
            log.info("PPO's objectives: %s.", describe_objectives(self, self._follows_clone))

    @classmethod
    def for_run(
        cls,
        brain: BrainParameters,
        settings: TrainerSettings,
        load: bool,
        seed: int,
        demonstrations: Mapping[str, Buffer],
    ) -> Self:
        return cls(brain, _SHOWN_EPISODES, settings, load=load, seed=seed, demonstrations=demonstrations)

    def learn(self) -> None:
        """`update_policy` calls it, on a thread with `async_updates`, and then `_refit`.

        The rollout's `values` and `log_probs` are what the policy gave as it acted.
        """
        settings = self.settings
        rollout = self.rollout
        sequences = rollout.sequences(settings.trained_sequence_length)
        warming_up = self._is_warming_up()

        self._estimate_advantages()
        fields = ["log_probs", "advantages", "returns"]
        if self._clone is not None and self._follows_clone and not warming_up:
            rollout["clone"] = self._clone.distributions(sequences, self._batch)
            fields.append("clone")

        minibatches = []
        for _ in range(settings.ppo.num_epoch):
            minibatches += split(self.rng.permutation(sequences), settings.optimization.batch_size)

        scheduled = scheduled_values(self, rollout.first_step)
        train = self._train_critic if warming_up else self._train
        batches = (self._batch(rows, *fields) | scheduled for rows in minibatches)
        for rows, batch in zip(minibatches, read_ahead(batches, len(minibatches)), strict=True):
            self.record(train(batch))
            for signal in self._signals.values():
                self.record(signal.update(rollout, rows[rows != PADDING]) or {})

        if self._pretraining and not warming_up:
            self._pretraining.update(rollout.first_step)
        self.record({"Policy/Learning Rate": scheduled["rate"]})

    def _is_warming_up(self) -> bool:
        """A warm-up lasts for one update at least, however large the buffer is."""
        warmup_steps = self.settings.ppo.critic_warmup_steps
        if warmup_steps and not int(self._critic_optimizer.steps):
            return True
        return self.rollout.first_step + self.rollout.steps <= warmup_steps

    def _estimate_advantages(self) -> None:
        """Each reward signal has its own return. The policy follows the mean of their advantages."""
        rollout = self.rollout
        lambd = self.settings.ppo.lambd
        critic_lambd = self.settings.ppo.critic_lambd
        values, next_values = self._values_before_and_after()

        advantages = np.empty_like(values)
        returns = np.empty_like(values)
        for i, signal in enumerate(self._signals.values()):
            rewards = signal.scaled_rewards(rollout)
            gamma = signal.settings.gamma
            advantage = partial(gae, rewards, values[:, i], next_values[:, i], rollout.is_last, gamma)
            advantages[:, i] = advantage(lambd)
            returns[:, i] = values[:, i] + advantage(lambd if critic_lambd is None else critic_lambd)
            self.record({f"Policy/{signal.title} Reward": rewards.mean()})
            self.record({f"Policy/{signal.title} Value Estimate": values[:, i].mean()})

        combined = advantages.mean(axis=1)
        rollout["advantages"] = (combined - combined.mean()) / (combined.std() + 1e-8)
        rollout["returns"] = returns

        total_values = values.sum(axis=1)
        self.record({"Policy/Value Estimate": total_values.mean()})
        self.record({"Policy/Explained Variance": explained_variance(total_values, returns.sum(axis=1))})

    def _values_before_and_after(self) -> tuple[np.ndarray, np.ndarray]:
        """The critic's estimates around each step, as (steps, signals)."""
        rollout = self.rollout
        last_rows = np.flatnonzero(rollout.is_last)
        first_rows = np.append(0, last_rows[:-1] + 1)

        values = rollout["values"]
        # A trajectory's first step may have been decided before the last update, by an older critic.
        values[first_rows] = self._values_at(rollout.buffer.update_buffer, first_rows)

        next_values = np.roll(values, -1, axis=0)
        next_values[last_rows] = self._values_at(rollout.ends, np.arange(len(last_rows)))
        for i, signal in enumerate(self._signals.values()):
            if signal.stops_at_terminal:
                next_values[rollout.is_terminal, i] = 0
        return values, next_values

    def values_of_rollout(self) -> np.ndarray:
        """The present critic's, to learn again from steps that an older one judged."""
        return self._values_at(self.rollout.buffer.update_buffer, np.arange(self.rollout.steps))

    def _values_at(self, steps: AgentBuffer, rows: np.ndarray) -> np.ndarray:
        keys = [key for key in (*self._layout, "action_mask", ENCODED_IMAGES) if key in steps]
        batches = (steps.take(part, keys) for part in split(rows, INFERENCE_BATCH))
        return np.concatenate([self._values(batch)["values"] for batch in batches])

    def _loss(self, batch: Batch) -> tuple[tf.Tensor, dict[str, tf.Tensor], dict[str, tf.Tensor]]:
        """A minibatch's loss, its terms, and how far the policy has moved. Both are by TensorBoard tag.

        The batch also carries the `scheduled_values`, such as `epsilon`, `beta` and the learning rates.
        """
        mask = batch["masks"]
        epsilon = batch["epsilon"]
        advantages = batch["advantages"]
        per_branch = self.settings.ppo.per_branch_loss
        old_log_prob = tf.reduce_sum(batch["log_probs"], axis=-1)

        # Dropout stays off, as it was in play. Otherwise the ratio would differ from 1 before any learning.
        distribution, features, _ = self.policy.network(batch, training=False)
        critic_input = features
        if self._clone is not None and not self.settings.ppo.critic_trains_encoder:
            critic_input = tf.stop_gradient(features)
        values = self._critic(critic_input, batch)
        log_probs = distribution.log_probs(batch["actions"])
        log_prob = tf.reduce_sum(log_probs, axis=-1)

        auxiliary_loss, terms = self._auxiliary(features, batch)
        critic_loss = value_loss(values, batch["returns"], mask)
        if per_branch:
            policy_loss = per_branch_policy_loss(log_probs, batch["log_probs"], advantages, epsilon, mask)
        else:
            policy_loss = clipped_policy_loss(log_prob, old_log_prob, advantages, epsilon, mask)
        entropy = masked_mean(distribution.entropy(mean_of_values=per_branch), mask)
        loss = policy_loss + _VALUE_WEIGHT * critic_loss
        loss += auxiliary_loss + sum(self.policy.network.losses) - batch["beta"] * entropy
        terms["Losses/Value Loss"] = critic_loss
        terms["Losses/Policy Loss"] = policy_loss
        terms["Policy/Entropy"] = entropy

        if "clone" in batch:
            clone_kl = masked_mean(distribution.kl_from(batch["clone"]), mask)
            loss += batch["clone_strength"] * clone_kl
            terms["Losses/Clone KL"] = clone_kl

        movement = {
            "Policy/Clip Fraction": clip_fraction(log_prob, old_log_prob, epsilon, mask),
            "Policy/Approximate KL": approximate_kl(log_prob, old_log_prob, mask),
        }
        return loss, terms, movement

    def _gradient_step(self, batch: Batch, critic_only: bool) -> dict[str, tf.Tensor]:
        """Returns its statistics."""
        with tf.GradientTape() as tape:
            loss, terms, movement = self._loss(batch)
        critic_weights = self._critic_optimizer.trained
        policy_weights = [] if critic_only else self._optimizer.trained
        critic_gradients, policy_gradients = tape.gradient(loss, (critic_weights, policy_weights))

        critic_norm = self._critic_optimizer.step(critic_gradients, batch["critic_rate"], loss)
        terms["Policy/Critic Gradient Norm"] = critic_norm
        if critic_only:
            return terms

        for i, weight in enumerate(policy_weights):
            if id(weight) in self._frozen:
                policy_gradients[i] = None
        terms["Policy/Gradient Norm"] = self._optimizer.step(policy_gradients, batch["rate"], loss)
        return terms | movement

    def _batch(self, sequences: np.ndarray, *keys: str) -> dict[str, np.ndarray]:
        if not self._reuses_encoding:
            return super()._batch(sequences, *keys)
        # No auxiliary fields are needed: with an auxiliary loss, the encoding is never reused.
        observed = [key for key in self._observed if not key.startswith("visual_obs")]
        return self.rollout.batch(sequences, [*observed, ENCODED_IMAGES, "actions", *keys])

    def _refit(self) -> None:
        self._refits.update(self.rollout, self._shuffled_pass())
