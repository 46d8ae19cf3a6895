"""Proximal policy optimisation (Schulman et al., arXiv:1707.06347), from scratch or from a clone."""

from collections.abc import Hashable, Iterator, Mapping
from functools import partial
from typing import Any

import numpy as np

from mlagents_wrapper.brain import BrainInfo, BrainParameters, is_discrete
from trainers.algorithms.cloning import Pretraining
from trainers.algorithms.returns import gae
from trainers.data.buffer import AgentBuffer, Buffer
from trainers.data.fields import PADDING, ArrayField
from trainers.data.minibatches import DemoBatches
from trainers.data.observations import observe
from trainers.data.rollout import INFERENCE_BATCH, Rollout, split
from trainers.networks.layers import Parts
from trainers.networks.losses import clipped_policy_loss, masked_mean, value_loss
from trainers.networks.policy_network import Batch, Critic, PolicyNetwork
from trainers.policy import assign_weights
from trainers.rewards.curiosity import Curiosity
from trainers.rewards.gail import Gail
from trainers.rewards.signal import Extrinsic, RewardSignal
from trainers.runtime.backend import resolve_precision, tf
from trainers.runtime.compiled import compiled
from trainers.runtime.optimizer import Adam
from trainers.settings import ExtrinsicSettings, UnityTrainerException
from trainers.trainer import Parameters, Trainer, log, transitions

_VALUE_WEIGHT = 0.5
_FINAL_BETA, _FINAL_EPSILON = 1e-5, 0.1  # as in ML-Agents


class PPOTrainer(Trainer):
    """To start from a clone, name its model as `init_path`, or pass `load` with BC's `model_path`.

    Three things then keep the clone's skill: the critic's gradient stays out of the policy (unless
    `critic_trains_encoder`), the critic trains alone for `critic_warmup_steps`, and a KL penalty ties the
    policy to the frozen clone. With `trainer: mappo`, the critic also sees the env's state.
    """

    _KIND = "ppo"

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
        super().__init__(brain, trainer_parameters, training, seed, run_id, reward_buff_cap)
        settings = self._settings
        self._rollout = Rollout()
        self.training_buffer = self._rollout.buffer
        self._signals: dict[str, RewardSignal] = {}
        self._pretraining: Pretraining | None = None
        self._add_objectives(dict(demonstrations or {}))
        state_size = brain.state_size if settings.trainer == "mappo" else 0
        self._critic = Critic(
            self._network.feature_size, list(self._signals), settings.network, self._rng, state_size
        )
        self._layout = self._network.layout | self._critic.layout
        self._critic_optimizer = Adam(self._critic.weights, settings.max_gradient_norm)
        self.policy._critic = self._critic

        self._clone: PolicyNetwork | None = None
        if stored := self._starting_point(load):
            resumes = self._resumes(stored, load)
            if not resumes or any(name.startswith("clone:") for name in stored.arrays):
                self._clone = PolicyNetwork(
                    brain, settings.network, self._rng, resolve_precision(settings.precision)
                )
                assign_weights(self._clone.weights, stored.arrays)
            if resumes:
                self._resume(stored)

        self._train = compiled(partial(self._train_on, critic_only=False))
        self._train_critic = compiled(partial(self._train_on, critic_only=True))
        self._values = compiled(lambda batch: {"values": self._critic(self._network(batch).features, batch)})
        self._ask_clone = compiled(self._clone_parameters)
        if training:
            log.info("PPO's objectives: %s.", "; ".join(self._objectives()))

    def _add_objectives(self, buffers: dict[str, Buffer]) -> None:
        settings, network, signals = self._settings, self._network, self._settings.reward_signals

        def opened(path: object) -> DemoBatches:
            if str(path) not in buffers:
                buffers[str(path)] = self._read_demonstrations(str(path))
            return DemoBatches(buffers[str(path)], network.brain, network.layout)

        def shown(path: object, batch_size: int) -> tuple[Iterator[dict[str, np.ndarray]], int]:
            demos = opened(path)
            batches = self._shuffled(demos, np.arange(demos.entries), batch_size)
            return batches, demos.entries * self._sequence_length

        def parts() -> Parts:
            return Parts(self._rng, resolve_precision(settings.precision))

        if signals.extrinsic or not self._training:
            self._signals["extrinsic"] = Extrinsic(signals.extrinsic or ExtrinsicSettings())
        if not self._training:
            return
        if signals.curiosity:
            self._signals["curiosity"] = Curiosity(signals.curiosity, network, parts())
        if gail := signals.gail:
            batches, _ = shown(gail.demo_path, settings.batch_size)
            self._signals["gail"] = Gail(gail, network, parts(), batches, self._rng)
        if own := settings.pretraining:
            self._pretraining = Pretraining(
                own, settings, network, *shown(own.demo_path, own.batch_size or settings.batch_size)
            )

    def _objectives(self) -> Iterator[str]:
        settings = self._settings
        for name, signal in self._signals.items():
            yield f"{name} reward (strength {signal.settings.strength:g}, gamma {signal.settings.gamma:g})"
        if own := settings.pretraining:
            over = ", which are over" * (0 < own.steps <= self.step)
            yield f"pretraining (strength {own.strength:g}, steps {own.steps:,}{over})"
        if self._follows_clone:
            yield f"KL to the clone (strength {settings.clone_kl_strength:g})"
        if settings.beta:
            yield f"entropy (beta {settings.beta:g})"

    @property
    def _follows_clone(self) -> bool:
        return bool(
            self._clone and (self._settings.clone_kl_strength or self._settings.clone_kl_final_strength)
        )

    def _state(self) -> dict[str, Mapping[str, tf.Variable]]:
        return super()._state() | {
            **{name: signal.state for name, signal in self._signals.items()},
            "pretraining": self._pretraining.optimizer.state if self._pretraining else {},
            "critic": self._critic.weights,
            "critic_optimizer": self._critic_optimizer.state,
            "clone": self._clone.weights if self._clone else {},
        }

    def add_experiences(self, curr_info: BrainInfo, next_info: BrainInfo, take_action_outputs: Any) -> None:
        super().add_experiences(curr_info, next_info, take_action_outputs)
        if not self._training:
            return
        outputs = dict(take_action_outputs)
        memory = outputs.pop("next_memory", None)
        step = observe(curr_info, self._layout) | outputs
        following = observe(next_info, self._layout)
        step["rewards"] = np.zeros(len(curr_info.agents), np.float32)
        # An env clips continuous actions, and the reward signals should judge what it really did.
        reported = None if is_discrete(self.policy.brain) else next_info.previous_vector_actions
        if reported is not None:
            step["taken"] = step["actions"].copy()
        if memory is not None:
            following["memory"] = np.zeros((len(next_info.agents), memory.shape[1]), np.float32)
        for agent, row, next_row in transitions(curr_info, next_info):
            step["rewards"][row] = next_info.rewards[next_row]
            if reported is not None:
                step["taken"][row] = reported[next_row]
            if memory is not None:
                following["memory"][next_row] = memory[row]
            self._rollout.add(agent, step, row, following, next_row)
            self.training_buffer[agent].last_brain_info = next_info
            self.step += 1

    def process_experiences(self, current_info: BrainInfo, next_info: BrainInfo) -> None:
        super().process_experiences(current_info, next_info)
        for row, agent in enumerate(next_info.agents):
            if next_info.local_done[row] or self._rollout.open_length(agent) >= self._settings.time_horizon:
                self._rollout.close(
                    agent, ending=bool(next_info.local_done[row] and not next_info.max_reached[row])
                )

    def _abandon(self, agent: Hashable) -> None:
        super()._abandon(agent)
        self._rollout.close(agent)

    def is_ready_update(self) -> bool:
        return self._rollout.steps >= self._settings.buffer_size

    def update_policy(self) -> None:
        if not self._rollout.steps:
            raise UnityTrainerException("There is no experience to learn from; call add_experiences first.")
        settings, rollout = self._settings, self._rollout
        rollout.close_all()
        fields, sequences = self.training_buffer.update_buffer, rollout.sequences(self._sequence_length)
        observed = [key for key in (*self._layout, "action_mask") if key in fields]
        self._estimate_advantages(observed)
        warming_up = self.step <= settings.critic_warmup_steps
        keys = [*observed, "actions", "log_prob", "advantages", "returns"]
        if self._follows_clone and not warming_up:
            parts = [
                self._ask_clone(rollout.batch(part, [*observed, "actions"]))["clone"]
                for part in split(sequences, INFERENCE_BATCH)
            ]
            fields["clone"] = ArrayField(np.concatenate(parts)[sequences.ravel() != PADDING])
            keys.append("clone")

        train, scalars = self._train_critic if warming_up else self._train, self._scalars()
        for _ in range(settings.num_epoch):
            for part in split(self._rng.permutation(sequences), settings.batch_size):
                self._record(train(rollout.batch(part, keys) | scalars))
                for signal in self._signals.values():
                    self._record(signal.update(rollout, part[part != PADDING]))
        if self._pretraining and not warming_up:
            for statistics in self._pretraining.update(self.step - rollout.steps):
                self._record(statistics)
        self._record({"Policy/Learning Rate": scalars["rate"]})
        if self._clone is None:  # a clone's inputs keep the scale that it learned with
            self._network.normalised.update(fields["vector_obs"][:])
        if self._critic.layout:
            self._critic.normalised.update(fields["state"][:])
        rollout.clear()
        if self._summary_due:
            self.write_summary()

    def _scalars(self) -> dict[str, np.float32]:
        """The schedules' values where this rollout began, so that the first update has the whole rate."""
        settings, progress = self._settings, self._progress_at(self.step - self._rollout.steps)

        def moving(first: float, final: float | None, schedule: str = "linear") -> np.float32:
            return np.float32(
                first if final is None or schedule == "constant" else first + (final - first) * progress
            )

        return {
            "rate": self._scheduled(settings.learning_rate, progress),
            "critic_rate": self._scheduled(settings.critic_learning_rate or settings.learning_rate, progress),
            "clone_strength": moving(settings.clone_kl_strength, settings.clone_kl_final_strength),
            "beta": moving(settings.beta, min(settings.beta, _FINAL_BETA), settings.beta_schedule),
            "epsilon": moving(
                settings.epsilon, min(settings.epsilon, _FINAL_EPSILON), settings.epsilon_schedule
            ),
        }

    def _estimate_advantages(self, observed: list[str]) -> None:
        """Each signal has its own return. The policy follows the mean of their advantages."""
        fields, ends = self.training_buffer.update_buffer, self._rollout.ends
        values, last_rows = fields["values"][:], ends["stop"][:] - 1

        def estimate(steps: AgentBuffer, rows: np.ndarray) -> np.ndarray:
            parts = split(rows, INFERENCE_BATCH)
            return np.concatenate([self._values(steps.take(part, observed))["values"] for part in parts])

        # A trajectory's first step may have been decided before the last update, by an older critic.
        first_rows = np.append(0, last_rows[:-1] + 1)
        values[first_rows] = estimate(fields, first_rows)
        final_values = estimate(ends, np.arange(len(last_rows)))
        next_values = np.roll(values, -1, axis=0)
        stops = [signal.stops_at_endings for signal in self._signals.values()]
        next_values[last_rows] = np.where(np.outer(ends["ending"][:], stops), 0, final_values)
        is_last = np.isin(np.arange(len(values)), last_rows)

        advantages = np.empty_like(values)
        for i, signal in enumerate(self._signals.values()):
            rewards = signal.rewards(self._rollout)
            self._record(
                {
                    f"Policy/{signal.title} Reward": rewards.mean(),
                    f"Policy/{signal.title} Value Estimate": values[:, i].mean(),
                }
            )
            advantages[:, i] = gae(
                rewards, values[:, i], next_values[:, i], is_last, signal.settings.gamma, self._settings.lambd
            )
        self._record({"Policy/Value Estimate": values.sum(axis=1).mean()})
        combined = advantages.mean(axis=1)
        fields["returns"] = ArrayField(advantages + values)
        fields["advantages"] = ArrayField((combined - combined.mean()) / (combined.std() + 1e-8))

    def _clone_parameters(self, batch: Batch) -> dict[str, tf.Tensor]:
        assert self._clone is not None
        return {"clone": self._clone(batch).distribution.parameters}

    def _train_on(self, batch: Batch, critic_only: bool) -> dict[str, tf.Tensor]:
        settings, mask = self._settings, batch["masks"]
        with tf.GradientTape() as tape:
            distribution, features, _ = self._network(batch)
            shielded = self._clone and not settings.critic_trains_encoder
            values = self._critic(tf.stop_gradient(features) if shielded else features, batch)
            log_prob = tf.reduce_sum(distribution.log_probs(batch["actions"]), axis=-1)
            terms = {
                "Losses/Value Loss": value_loss(values, batch["returns"], mask),
                "Losses/Policy Loss": clipped_policy_loss(
                    log_prob, batch["log_prob"], batch["advantages"], batch["epsilon"], mask
                ),
                "Policy/Entropy": masked_mean(distribution.entropy(), mask),
                "Policy/Step KL": masked_mean(batch["log_prob"] - log_prob, mask),
            }
            loss = terms["Losses/Policy Loss"] + _VALUE_WEIGHT * terms["Losses/Value Loss"]
            loss -= batch["beta"] * terms["Policy/Entropy"]
            if "clone" in batch:
                terms["Losses/Clone KL"] = masked_mean(distribution.kl_from(batch["clone"]), mask)
                loss += batch["clone_strength"] * terms["Losses/Clone KL"]
        trained = [] if critic_only else self._optimizer.variables
        critic_gradients, policy_gradients = tape.gradient(loss, (self._critic_optimizer.variables, trained))
        self._critic_optimizer.apply(critic_gradients, batch["critic_rate"], loss)
        if not critic_only:
            self._optimizer.apply(policy_gradients, batch["rate"], loss)
        return terms
