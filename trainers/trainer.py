"""What every trainer has: a policy and its optimiser, schedules, statistics, callbacks and checkpoints."""

import logging
import math
import time
from abc import ABC, abstractmethod
from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from itertools import compress
from pathlib import Path
from typing import Any, Self

import numpy as np

from mlagents_wrapper.brain import BrainInfo, BrainParameters
from trainers.data.buffer import Buffer
from trainers.data.minibatches import DemoBatches
from trainers.data.rollout import transitions
from trainers.demonstrations import demo_to_buffer
from trainers.extensions import CALLBACKS
from trainers.networks.auxiliary import AuxiliaryLosses
from trainers.networks.distributions import Distribution
from trainers.networks.layers import Batch, Weights, as_arrays, assign_weights
from trainers.policy import Policy
from trainers.runtime.backend import tf
from trainers.runtime.callbacks import Callback
from trainers.runtime.checkpoints import add_checkpoint, read_newest
from trainers.runtime.compiled import compiled
from trainers.runtime.model_file import Stored, model_file, read_stored, write_stored
from trainers.runtime.optimizer import Adam, Muon
from trainers.runtime.summaries import Summaries
from trainers.settings import TrainerSettings, parse_for_brain

log = logging.getLogger("minerl_agent")
Parameters = TrainerSettings | Mapping[str, Any]
Loss = Callable[[Distribution, Batch], tuple[tf.Tensor, dict[str, tf.Tensor]]]
"""Returns the value to minimise, and statistics by TensorBoard tag."""
_MIN_RATE_FRACTION = 0.01  # of the initial learning rate, so that the last updates still count


class Trainer(ABC):
    KIND = ""
    """What checkpoints call it. A trainer resumes only from its own kind. By default, `settings.trainer`."""

    def __init__(
        self, brain: BrainParameters, trainer_parameters: Parameters, training: bool = True,
        load: bool = False, seed: int = 0, run_id: str = "run",
    ) -> None:  # fmt: skip
        self.settings = settings = parse_for_brain(trainer_parameters, brain)
        self.training = training
        self.policy = Policy(brain, settings.network, seed, settings.optimization.precision)
        self.rng = np.random.default_rng([seed, 1])
        self.step = 0
        """Gradient steps for cloning; decisions for a trainer that plays."""
        self.time_used = 0.0
        """The fraction of its time that a run with a deadline has spent. Schedules keep up with it."""
        self.stop_training = False
        self.callbacks: list[Callback] = list(CALLBACKS)
        self.stats: defaultdict[str, list[float]] = defaultdict(list)
        """The values of each TensorBoard tag since the last summary."""
        self.reward_buffer: deque[float] = deque(maxlen=100)
        """The latest episodes' total rewards, newest first."""
        self._kind = self.KIND or settings.trainer
        self._model_path = settings.output.model_path or Path("models", str(run_id))
        self._summaries = settings.output.summary_path and Summaries(settings.output.summary_path)
        self._update_stats: defaultdict[str, list[float]] = defaultdict(list)
        self._not_finite: set[str] = set()
        self._episodes: defaultdict[Hashable, list[float]] = defaultdict(lambda: [0.0, 0])
        self._demonstrations: dict[str, Buffer] = {}

        self._auxiliary = AuxiliaryLosses(
            settings.optimization.auxiliary_losses, self.policy.network, self.rng
        )
        self._weights = self.policy.network.named_weights | self._auxiliary.weights
        self._checkpointed: Weights = {}
        self._loaded = self._load_first_weights(load)
        self._resumed = bool(
            load and self._loaded and self._loaded.header["about"].get("trainer") == self._kind
        )
        if self._loaded and self._resumed:
            self._resume(self._loaded)
        self._summarised, self._last_update = self.step, (self.step, time.monotonic())
        self._optimizer = self._new_optimizer("optimizer")

    @classmethod
    def for_run(
        cls, brain: BrainParameters, settings: TrainerSettings, load: bool, seed: int,
        demonstrations: Mapping[str, Buffer],
    ) -> Self:  # fmt: skip
        """The constructor that `minerl-agent train` calls, with the Buffer of each `demo_path`."""
        return cls(brain, settings, load=load, seed=seed)

    # Learning

    @abstractmethod
    def is_ready_update(self) -> bool: ...

    @abstractmethod
    def learn(self) -> None:
        """The body of `update_policy`."""

    def update_policy(self) -> None:
        self.learn()
        self._report_update()

    def acting(self) -> AbstractContextManager[Policy]:
        """Gives the policy that the play loop acts with."""
        return nullcontext(self.policy)

    def finish_update(self, wait: bool = True) -> None:  # noqa: B027
        """Let the acting policy take up an update that ran in the background, if there is one."""

    def _report_update(self) -> None:
        (step, then), now = self._last_update, time.monotonic()
        self._last_update = self.step, now
        self.record({"Performance/Steps per Second": (self.step - step) / (now - then)})
        frequency = self.settings.output.summary_freq
        if self.step // frequency > self._summarised // frequency:
            self.write_summary()
        for callback in self.callbacks:
            callback.on_update(self, _means(self._update_stats))
        self._update_stats.clear()

    def gradient_step(self, loss: Loss, optimizer: Adam | None = None) -> Callable[..., None]:
        """Compiles `loss` into a function of a batch that takes one step on it, auxiliary losses included."""
        network, adam = self.policy.network, optimizer or self._optimizer

        def graph(batch: Batch) -> dict[str, tf.Tensor]:
            with tf.GradientTape() as tape:
                output = network(batch, training=True)
                objective, terms = loss(output.distribution, batch)
                auxiliary, auxiliary_terms = self._auxiliary(output.features, batch)
                objective += auxiliary + sum(network.losses)
            norm = adam.step(tape.gradient(objective, adam.trained), batch["rate"], objective)
            return terms | auxiliary_terms | ({} if optimizer else {"Policy/Gradient Norm": norm})

        run = compiled(graph)

        def step(batch: Mapping[str, Any], rate: np.float32 | None = None) -> None:
            rate = self.learning_rate() if rate is None else rate
            self.record(run({**batch, "rate": rate}) | ({} if optimizer else {"Policy/Learning Rate": rate}))

        return step

    def _new_optimizer(self, name: str, weights: Weights | None = None) -> Adam:
        settings = self.settings.optimization
        kind = Muon if settings.optimizer == "muon" else Adam
        optimizer = kind(weights or self._weights, settings.max_gradient_norm)
        self.keep_in_checkpoints(name, optimizer.state())
        return optimizer

    def progress(self, step: int | None = None) -> float:
        """From 0 to 1, by steps or by the clock, whichever is further."""
        by_steps = (self.step if step is None else step) / max(self.settings.optimization.max_steps, 1)
        return min(max(by_steps, self.time_used), 1.0)

    def learning_rate(self, progress: float | None = None, initial: float | None = None) -> np.float32:
        settings = self.settings.optimization
        decay = (self.progress() if progress is None else progress) * (
            settings.learning_rate_schedule == "linear"
        )
        return np.float32((initial or settings.learning_rate) * max(1 - decay, _MIN_RATE_FRACTION))

    # Demonstrations

    def read_demonstrations(self, path: str | Path) -> Buffer:
        if str(path) not in self._demonstrations:
            length, chosen = self.settings.trained_sequence_length, self.settings.imitation.demonstrations
            _, buffer = demo_to_buffer(path, length, self.policy.brain, demonstrations=chosen)
            self._demonstrations[str(path)] = buffer
        return self._demonstrations[str(path)]

    def demo_batches(self, buffer: Buffer) -> DemoBatches:
        return DemoBatches(buffer, self.policy.brain, self.policy.network.layout | self._auxiliary.layout)

    def sample(
        self, demos: DemoBatches, batch_size: int, entries: np.ndarray | None = None, skip: int = 0
    ) -> Iterator[dict[str, np.ndarray]]:
        entries, settings = np.arange(demos.entries) if entries is None else entries, self.settings.imitation
        return demos.shuffled(entries, batch_size, self.rng, settings, skip)

    # Episodes

    def add_experiences(self, curr_info: BrainInfo, next_info: BrainInfo, take_action_outputs: Any) -> None:
        if next_info.episode_start is not None:
            for agent in compress(next_info.agents, next_info.episode_start):
                self._abandon(agent)
        for agent, _, row in transitions(curr_info, next_info):
            episode = self._episodes[agent]
            episode[0] += float(next_info.rewards[row])
            episode[1] += 1

    def process_experiences(self, current_info: BrainInfo, next_info: BrainInfo) -> None:
        for row, agent in enumerate(next_info.agents):
            if next_info.local_done[row] and agent in self._episodes:
                score, steps = self._episodes.pop(agent)
                self.reward_buffer.appendleft(score)
                self.record({"Environment/Cumulative Reward": score, "Environment/Episode Length": steps})
                self.record({"Environment/Truncated Episodes": next_info.max_reached[row]})
                for callback in self.callbacks:
                    callback.on_episode(self, score, int(steps))

    def end_episode(self) -> None:
        """Call this when the envs are reset in the middle of their episodes."""
        self.policy.reset_memories()
        self._last_update = self.step, time.monotonic()
        for agent in list(self._episodes):
            self._abandon(agent)

    def _abandon(self, agent: Hashable) -> None:
        """The agent's episode, if it has one, was broken off by a reset or a crash."""
        self._episodes.pop(agent, None)

    # Statistics

    def record(self, values: Mapping[str, Any]) -> None:
        """Add a value to each TensorBoard tag."""
        for tag, value in values.items():
            if math.isfinite(value):
                self.stats[tag].append(float(value))
                self._update_stats[tag].append(float(value))
            elif tag not in self._not_finite:
                self._not_finite.add(tag)
                log.warning("%s is not finite at step %d. Such updates are left out.", tag, self.step)

    def write_summary(self) -> None:
        """Write each statistic's mean to TensorBoard and metrics.jsonl, if there is a summary_path."""
        self._summarised = self.step
        if self._summaries:
            self._summaries.write_means(self.step, _means(self.stats))
            self.stats.clear()

    def write_videos(self, videos: list[np.ndarray]) -> None:
        if self._summaries:
            self._summaries.write_videos(self.step, videos)

    # Checkpoints

    def keep_in_checkpoints(self, name: str, variables: Weights | Sequence[Any]) -> None:
        """Save these Keras variables with each checkpoint. In a resumed run, they are restored now.

        Those that the checkpoint lacks, such as a new reward signal's, stay as they are.
        """
        items = variables.items() if isinstance(variables, Mapping) else enumerate(variables)
        named = {f"{name}:{key}": variable for key, variable in items}
        self._checkpointed |= named
        if self._loaded and self._resumed:
            assign_weights(named, self._loaded.arrays)

    def save_model(self) -> None:
        """Write model.npz, which is all that acting needs, and a checkpoint that training can go on from."""
        self.policy.about |= {"trainer": self._kind, "step": self.step}
        random = {"random": [rng.bit_generator.state for rng in self._generators]}
        header, everything = self.policy.header() | random, as_arrays(self._weights | self._checkpointed)
        add_checkpoint(self._model_path, header, everything, self.settings.output.keep_checkpoints)
        self.export_model(self._model_path)

    def export_model(self, path: Path) -> None:
        """The policy, and its auxiliary heads for a later run to start from."""
        write_stored(model_file(path), self.policy.header(), as_arrays(self._weights))

    @property
    def _generators(self) -> list[np.random.Generator]:
        """The random generators that a checkpoint saves."""
        return [self.rng, self.policy.rng]

    def _load_first_weights(self, load: bool) -> Stored | None:
        """With `load`, the newest checkpoint's. Otherwise those at init_path, if there is one."""
        if load:
            stored, path = read_newest(self._model_path)
        elif self.settings.init_policy:
            stored = read_stored(path := model_file(self.settings.init_policy))
        else:
            if self.settings.init_path:
                self.policy.load_image_encoders(model_file(self.settings.init_path))
            return None
        self.policy.load_weights(stored, path)
        if changed := set(assign_weights(self._auxiliary.weights, stored.arrays)) & stored.arrays.keys():
            log.warning("%s has another shape for %s, which starts untrained.", path, min(changed))
        return stored

    def _resume(self, stored: Stored) -> None:
        self.policy.about = stored.header["about"]
        self.step = self.policy.about["step"]
        states = stored.header.get("random")
        for index, rng in enumerate(self._generators):  # an older checkpoint has none; avoid repeating draws
            rng.bit_generator.state = (
                states[index] if states else np.random.PCG64([self.step, rng.integers(2**31)]).state
            )


def _means(values: Mapping[str, list[float]]) -> dict[str, float]:
    return {tag: float(np.mean(each)) for tag, each in values.items() if each}
