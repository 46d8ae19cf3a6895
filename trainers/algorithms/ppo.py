"""Proximal policy optimisation (Schulman et al., arXiv:1707.06347), from scratch or from a clone."""

from collections import deque
from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any, Self

import numpy as np

from mlagents_wrapper.brain import BrainParameters
from trainers.algorithms.cloning import Pretraining
from trainers.algorithms.on_policy import OnPolicyTrainer
from trainers.algorithms.returns import explained_variance, gae
from trainers.data.buffer import AgentBuffer, Buffer
from trainers.data.fields import PADDING
from trainers.data.rollout import INFERENCE_BATCH, split
from trainers.extensions import REWARD_SIGNALS, resolve
from trainers.networks.layers import Batch, assign_weights, named_weights
from trainers.networks.losses import (
    approximate_kl,
    clip_fraction,
    clipped_policy_loss,
    masked_mean,
    value_loss,
)
from trainers.networks.policy_network import ENCODED_IMAGES, Critic, PolicyNetwork
from trainers.rewards.signal import RewardSignal
from trainers.runtime.backend import resolve_precision, tf
from trainers.runtime.compiled import compiled, read_ahead
from trainers.settings import ExtrinsicSettings, TrainerSettings
from trainers.trainer import Parameters, log

_VALUE_WEIGHT = 0.5
_FINAL_BETA, _FINAL_EPSILON = 1e-5, 0.1  # as in ML-Agents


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
        settings, network, random_state = self.settings, self.policy.network, self.rng.bit_generator.state

        signals = settings.ppo.active_signals if training else {"extrinsic": ExtrinsicSettings()}
        self._signals: dict[str, RewardSignal] = {
            name: resolve(REWARD_SIGNALS[name].code)(name, each, self) for name, each in signals.items()
        }
        self._pretraining = None
        if training and settings.ppo.pretraining:
            self._pretraining = Pretraining(
                settings.ppo.pretraining, self, self._new_optimizer("pretraining")
            )

        state_size = brain.state_size if settings.trainer == "mappo" else 0
        self._critic = Critic(network.feature_size, list(signals), settings.network, self.rng, state_size)
        self.keep_in_checkpoints("critic", named_weights(self._critic))
        self._critic_optimizer = self._new_optimizer("critic_optimizer", named_weights(self._critic))
        self._layout |= self._critic.layout
        self._clone = self._frozen_clone()
        parts = {
            "image_encoder": [weight for encoder in network.encoders for weight in encoder.weights],
            "blind_branches": network.head.blind_weights,
        }
        frozen = settings.ppo.frozen_parts if self._clone is not None else ()
        self._frozen = {id(weight) for part in frozen for weight in parts[part]}
        # A frozen encoder need see a frame only once, in play, unless another loss trains it or reads frames.
        self._reuses_encoding = "image_encoder" in frozen and bool(network.encoders)
        self._reuses_encoding &= not (self._pretraining or self._auxiliary.layout)
        self.policy.attach_critic(self._critic, self._reuses_encoding)
        if self._resumed:  # initialising those networks drew from the restored generator
            self.rng.bit_generator.state = random_state

        self._train = compiled(partial(self._train_on, critic_only=False))
        self._train_critic = compiled(partial(self._train_on, critic_only=True))
        self._values = compiled(lambda batch: {"values": self._critic(network(batch).features, batch)})
        self._clone_distribution = compiled(self._clone_parameters)
        self._update_batch_norm = compiled(lambda batch: {"_": network(batch, training=True).features[:0]})
        if training:
            log.info("PPO's objectives: %s.", "; ".join(self._objectives()))

    @classmethod
    def for_run(
        cls, brain: BrainParameters, settings: TrainerSettings, load: bool, seed: int,
        demonstrations: Mapping[str, Buffer],
    ) -> Self:  # fmt: skip
        return cls(brain, 50, settings, load=load, seed=seed, demonstrations=demonstrations)

    def _frozen_clone(self) -> PolicyNetwork | None:
        """The policy that PPO began from, if it began from one."""
        if not self._loaded or (
            self._resumed and not any(n.startswith("clone:") for n in self._loaded.arrays)
        ):
            return None
        precision = resolve_precision(self.settings.optimization.precision)
        clone = PolicyNetwork(self.policy.brain, self.settings.network, self.rng, precision)
        assign_weights(clone.named_weights, self._loaded.arrays)
        self.keep_in_checkpoints("clone", clone.named_weights)
        return clone

    def _objectives(self) -> Iterator[str]:
        settings = self.settings.ppo
        for name, signal in self._signals.items():
            yield f"{name} reward (strength {signal.settings.strength:g}, gamma {signal.settings.gamma:g})"
        if own := settings.pretraining:
            over = ", which are over" * (0 < own.steps <= self.step)
            yield f"pretraining (strength {own.strength:g}, steps {own.steps:,}{over})"
        if self._follows_clone:
            yield f"KL to the clone (strength {settings.clone_kl_strength:g})"
        for name, strength in self.settings.optimization.auxiliary_losses.items():
            yield f"auxiliary loss {name} (strength {strength:g})"
        if settings.beta:
            yield f"entropy (beta {settings.beta:g})"

    @property
    def _follows_clone(self) -> bool:
        settings = self.settings.ppo
        return self._clone is not None and bool(
            settings.clone_kl_strength or settings.clone_kl_final_strength
        )

    @property
    def _updates_normalisation(self) -> bool:
        return self._clone is None

    def learn(self) -> None:
        rollout, keys = self.rollout, ["log_prob", "advantages", "returns"]
        self._estimate_advantages()
        warming_up = rollout.first_step + rollout.steps <= self.settings.ppo.critic_warmup_steps
        sequences = rollout.sequences(self.settings.trained_sequence_length)
        if self._follows_clone and not warming_up:
            parts = [
                self._clone_distribution(self._batch(part))["clone"]
                for part in split(sequences, INFERENCE_BATCH)
            ]
            rollout["clone"] = np.concatenate(parts)[sequences.ravel() != PADDING]
            keys.append("clone")

        train, scalars = self._train_critic if warming_up else self._train, self._scheduled_scalars()
        minibatches = list(self._shuffled_sequences())
        batches = read_ahead((self._batch(part, *keys) | scalars for part in minibatches), len(minibatches))
        for part, batch in zip(minibatches, batches, strict=True):
            self.record(train(batch))
            for signal in self._signals.values():
                self.record(signal.update(rollout, part[part != PADDING]) or {})
        if self._pretraining and not warming_up:
            self._pretraining.update(rollout.first_step)
        self.record({"Policy/Learning Rate": scalars["rate"]})

        if self._critic.layout:
            self._critic.normaliser.update(rollout["state"])
        if self._updates_normalisation and any(
            each.non_trainable_weights for each in self.policy.network.encoders
        ):
            for part in split(self.rng.permutation(sequences), self.settings.optimization.batch_size):
                self._update_batch_norm(self._batch(part))

    def _batch(self, sequences: np.ndarray, *keys: str) -> dict[str, np.ndarray]:
        if not self._reuses_encoding:
            return super()._batch(sequences, *keys)
        observed = [key for key in self._observed if not key.startswith("visual_obs")]
        return self.rollout.batch(sequences, [*observed, ENCODED_IMAGES, "actions", *keys])

    def _train_on(self, batch: Batch, critic_only: bool) -> dict[str, tf.Tensor]:
        mask, old_log_prob, epsilon = batch["masks"], batch["log_prob"], batch["epsilon"]
        with tf.GradientTape() as tape:
            # In the mode that it acted in. Dropout would move the ratio from 1 before any learning.
            distribution, features, _ = self.policy.network(batch, training=False)
            detached = self._clone is not None and not self.settings.ppo.critic_trains_encoder
            values = self._critic(tf.stop_gradient(features) if detached else features, batch)
            log_prob = tf.reduce_sum(distribution.log_probs(batch["actions"]), axis=-1)
            auxiliary, terms = self._auxiliary(features, batch)
            terms |= {
                "Losses/Value Loss": value_loss(values, batch["returns"], mask),
                "Losses/Policy Loss": clipped_policy_loss(
                    log_prob, old_log_prob, batch["advantages"], epsilon, mask
                ),
                "Policy/Entropy": masked_mean(distribution.entropy(), mask),
            }
            loss = terms["Losses/Policy Loss"] + _VALUE_WEIGHT * terms["Losses/Value Loss"]
            loss += auxiliary + sum(self.policy.network.losses) - batch["beta"] * terms["Policy/Entropy"]
            if "clone" in batch:
                terms["Losses/Clone KL"] = masked_mean(distribution.kl_from(batch["clone"]), mask)
                loss += batch["clone_strength"] * terms["Losses/Clone KL"]
        trained = self._critic_optimizer.trained, [] if critic_only else self._optimizer.trained
        critic_gradients, policy_gradients = tape.gradient(loss, trained)
        terms["Policy/Critic Gradient Norm"] = self._critic_optimizer.step(
            critic_gradients, batch["critic_rate"], loss
        )
        if not critic_only:
            policy_gradients = [
                None if id(weight) in self._frozen else gradient
                for weight, gradient in zip(trained[1], policy_gradients, strict=True)
            ]
            terms["Policy/Gradient Norm"] = self._optimizer.step(policy_gradients, batch["rate"], loss)
            terms["Policy/Clip Fraction"] = clip_fraction(log_prob, old_log_prob, epsilon, mask)
            terms["Policy/Approximate KL"] = approximate_kl(log_prob, old_log_prob, mask)
        return terms

    def _scheduled_scalars(self) -> dict[str, Any]:
        """The schedules' values where this rollout began, so that the first update has the whole rate."""
        settings, progress = self.settings.ppo, self.progress(self.rollout.first_step)

        def linear(initial: float, final: float | None, schedule: str = "linear") -> np.float32:
            is_constant = final is None or schedule == "constant"
            return np.float32(initial if is_constant else initial + ((final or 0) - initial) * progress)

        return {
            "rate": self.learning_rate(progress),
            "critic_rate": self.learning_rate(progress, settings.critic_learning_rate),
            "clone_strength": linear(settings.clone_kl_strength, settings.clone_kl_final_strength),
            "beta": linear(settings.beta, min(settings.beta, _FINAL_BETA), settings.beta_schedule),
            "epsilon": linear(
                settings.epsilon, min(settings.epsilon, _FINAL_EPSILON), settings.epsilon_schedule
            ),
        }

    def _estimate_advantages(self) -> None:
        """Each signal has its own return. The policy follows the mean of their advantages."""
        rollout, ends = self.rollout, self.rollout.ends
        values, last_rows = rollout["values"], ends["stop"][:] - 1

        def estimate(steps: AgentBuffer, rows: np.ndarray) -> np.ndarray:
            parts = (steps.take(part, self._observed) for part in split(rows, INFERENCE_BATCH))
            return np.concatenate([self._values(part)["values"] for part in parts])

        # A trajectory's first step may have been decided before the last update, by an older critic.
        first_rows = np.append(0, last_rows[:-1] + 1)
        values[first_rows] = estimate(rollout.buffer.update_buffer, first_rows)
        final_values = estimate(ends, np.arange(len(last_rows)))
        next_values = np.roll(values, -1, axis=0)
        stops = [signal.stops_at_terminal for signal in self._signals.values()]
        next_values[last_rows] = np.where(np.outer(ends["terminal"][:], stops), 0, final_values)

        lambd, critic_lambd = self.settings.ppo.lambd, self.settings.ppo.critic_lambd
        advantages, returns = np.empty_like(values), values.copy()
        for i, signal in enumerate(self._signals.values()):
            rewards, gamma = signal.scaled_rewards(rollout), signal.settings.gamma
            self.record({f"Policy/{signal.title} Reward": rewards.mean()})
            self.record({f"Policy/{signal.title} Value Estimate": values[:, i].mean()})
            with_lambd = partial(gae, rewards, values[:, i], next_values[:, i], rollout.is_last, gamma)
            advantages[:, i] = with_lambd(lambd)
            returns[:, i] += advantages[:, i] if critic_lambd is None else with_lambd(critic_lambd)
        rollout["returns"] = returns
        self.record({"Policy/Value Estimate": values.sum(axis=1).mean()})
        self.record(
            {"Policy/Explained Variance": explained_variance(values.sum(axis=1), returns.sum(axis=1))}
        )
        combined = advantages.mean(axis=1)
        rollout["advantages"] = (combined - combined.mean()) / (combined.std() + 1e-8)

    def _clone_parameters(self, batch: Batch) -> dict[str, tf.Tensor]:
        assert self._clone is not None
        return {"clone": self._clone(batch).distribution.parameters}
