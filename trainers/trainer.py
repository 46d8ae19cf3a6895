"""What every trainer has: a policy and its optimiser, schedules, statistics, callbacks and checkpoints."""

import logging
import math
import time
from abc import ABC, abstractmethod
from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np

from mlagents_wrapper.brain import BrainInfo, BrainParameters, continuous_size
from trainers.data.buffer import Buffer
from trainers.data.minibatches import DemoBatches
from trainers.data.outcomes import next_observations, outcome_layout
from trainers.data.rollout import transitions
from trainers.demonstrations import demo_to_buffer
from trainers.extensions import CALLBACKS
from trainers.networks.auxiliary import AuxiliaryLosses
from trainers.networks.distributions import Distribution
from trainers.networks.layers import Batch, Weights, as_arrays, assign_weights, seeded_keras
from trainers.networks.policy_network import ENCODED_IMAGES
from trainers.policy import Policy
from trainers.runtime.backend import tf
from trainers.runtime.callbacks import Callback
from trainers.runtime.checkpoints import add_checkpoint, read_newest
from trainers.runtime.compiled import compiled
from trainers.runtime.model_file import Stored, model_file, place_for_model, read_stored, write_stored
from trainers.runtime.optimizer import Adam, Muon
from trainers.runtime.summaries import Summaries
from trainers.settings import TrainerSettings, UnityTrainerException, parse_for_brain
from trainers.signal_settings import SignalSettings

log = logging.getLogger("minerl_agent")
Parameters = TrainerSettings | Mapping[str, Any]
Loss = Callable[[Distribution, Batch], tuple[tf.Tensor, dict[str, tf.Tensor]]]
"""Returns the value to minimise, and statistics by TensorBoard tag."""
_MIN_RATE_FRACTION = 0.01  # of the initial learning rate, so that the last updates still count


@dataclass
class _OpenEpisode:
    score: float = 0.0
    steps: int = 0


class Trainer(ABC):
    KIND = ""
    """What checkpoints call it. A trainer resumes only from its own kind. By default, `settings.trainer`."""

    def __init__(
        self,
        brain: BrainParameters,
        trainer_parameters: Parameters,
        training: bool = True,
        load: bool = False,
        seed: int = 0,
        run_id: str = "run",
    ) -> None:
        settings = parse_for_brain(trainer_parameters, brain)
        self.settings = settings
        self.training = training
        self._model_path = settings.output.model_path or Path("models", str(run_id))
        first_model = self._read_first_model(load)
        if first_model:  # its weights mean what they do only at the scale that it learned with
            brain = _scaled_as(first_model[0].brain, brain)
        self.policy = Policy(brain, settings.network, seed, settings.optimization.precision)
        self.rng = np.random.default_rng([seed, 1])
        self.step = 0
        """Gradient steps for cloning; decisions for a trainer that plays."""
        self.updates = 0
        """Those made since it was built, so none of a run before its resume."""
        self.time_used = 0.0
        """The fraction of its time that a run with a deadline has spent. Schedules keep up with it."""
        self.stop_training = False
        self.callbacks: list[Callback] = list(CALLBACKS)
        self.stats: defaultdict[str, list[float]] = defaultdict(list)
        """The values of each TensorBoard tag since the last summary."""
        self.reward_buffer: deque[float] = deque(maxlen=100)
        """The latest episodes' total rewards, newest first."""
        self._kind = self.KIND or settings.trainer
        self._summaries = Summaries(settings.output.summary_path) if settings.output.summary_path else None
        self._update_stats: defaultdict[str, list[float]] = defaultdict(list)
        self._not_finite: set[str] = set()
        self._episodes: defaultdict[Hashable, _OpenEpisode] = defaultdict(_OpenEpisode)

        self._auxiliary = AuxiliaryLosses(
            settings.optimization.auxiliary_losses, self.policy.network, self.rng
        )
        self._weights = self.policy.network.named_weights | self._auxiliary.weights
        self._checkpointed: Weights = {}
        self._loaded = self._load_weights(*first_model) if first_model else None
        if settings.init_path and not first_model:
            self.policy.load_image_encoders(model_file(settings.init_path))
        self._resumed = False
        if load and self._loaded and self._loaded.header["about"].get("trainer") == self._kind:
            self._resume(self._loaded)
        self._summarised = self.step
        self._restart_speed_clock()
        self._optimizer = self._new_optimizer("optimizer")

    @classmethod
    def for_run(
        cls,
        brain: BrainParameters,
        settings: TrainerSettings,
        load: bool,
        seed: int,
        demonstrations: Mapping[str, Buffer],
    ) -> Self:
        """The constructor that `minerl-agent train` calls, with the Buffer of each `demo_path`."""
        # A user's `__init__` takes no demonstrations and may read them, so they go in before it runs.
        trainer = cls.__new__(cls)
        trainer._demonstrations.update(demonstrations)
        cls.__init__(trainer, brain, settings, load=load, seed=seed)
        return trainer

    # Learning

    @abstractmethod
    def is_ready_update(self) -> bool: ...

    @abstractmethod
    def learn(self) -> None:
        """The body of `update_policy`."""

    def update_policy(self) -> None:
        self.learn()
        self._report_update()

    def learn_from_remainder(self) -> None:  # noqa: B027
        """The commands call it when play has ended, for the steps that no update has used."""

    def acting(self) -> AbstractContextManager[Policy]:
        """Gives the policy that the play loop acts with."""
        return nullcontext(self.policy)

    def finish_update(self, wait: bool = True) -> None:  # noqa: B027
        """Let the acting policy take up an update that ran in the background, if there is one."""

    def _report_update(self) -> None:
        self.updates += 1
        steps_per_second = (self.step - self._timed_from_step) / (time.monotonic() - self._timed_from)
        self.record({"Performance/Steps per Second": steps_per_second})
        self._restart_speed_clock()
        frequency = self.settings.output.summary_freq
        if self.step // frequency > self._summarised // frequency:
            self.write_summary()
        for callback in self.callbacks:
            callback.on_update(self, _means(self._update_stats))
        self._update_stats.clear()

    def _restart_speed_clock(self) -> None:
        self._timed_from_step = self.step
        self._timed_from = time.monotonic()

    def gradient_step(self, loss: Loss, optimizer: Adam | None = None) -> Callable[..., None]:
        """Compiles `loss` into a function of a batch that takes one step on it, auxiliary losses included.

        The gradient's norm and the learning rate are logged only for the trainer's own optimiser.
        """
        network = self.policy.network

        def graph(batch: Batch) -> dict[str, tf.Tensor]:
            stepper = optimizer or self._optimizer  # only now, since `add_head` replaces it
            with tf.GradientTape() as tape:
                output = network(batch, training=True)
                objective, terms = loss(output.distribution, {"features": output.features, **batch})
                auxiliary, auxiliary_terms = self._auxiliary(output.features, batch)
                objective += auxiliary + sum(network.losses)
            norm = stepper.step(tape.gradient(objective, stepper.trained), batch["rate"], objective)
            statistics = terms | auxiliary_terms
            if optimizer is None:
                statistics["Policy/Gradient Norm"] = norm
            return statistics

        run = compiled(graph)

        def step(batch: Mapping[str, Any], rate: np.float32 | None = None) -> None:
            if rate is None:
                rate = self.learning_rate()
            self.record(run({**batch, "rate": rate}))
            if optimizer is None:
                self.record({"Policy/Learning Rate": rate})

        return step

    def add_head(self, name: str, build: Callable[[], Any]) -> Any:
        """Makes a Keras layer on the features, which is trained and saved with the policy."""
        with seeded_keras(self.rng):
            head = build()
            head(tf.zeros((2, self.policy.network.feature_size)))
        weights = {f"heads/{name}/{i}": variable for i, variable in enumerate(head.variables)}
        if self._loaded:
            assign_weights(weights, self._loaded.arrays)
        self._weights |= weights
        self._optimizer = self._new_optimizer("optimizer")
        return head

    def next_features(self, batch: Batch) -> tf.Tensor:
        """Of a batch that has `next_observation`."""
        of_this_step = (ENCODED_IMAGES, "vector_scale")
        others = {key: values for key, values in batch.items() if key not in of_this_step}
        return self.policy.network(others | next_observations(batch)).features

    @cached_property
    def gamma(self) -> float:
        """The discount of the task's own rewards. A subclass may set another."""
        return (self.settings.ppo.active_signals.get("extrinsic") or SignalSettings()).gamma

    def _new_optimizer(self, name: str, weights: Weights | None = None) -> Adam:
        settings = self.settings.optimization
        kind = Muon if settings.optimizer == "muon" else Adam
        optimizer = kind(weights or self._weights, settings.max_gradient_norm)
        self.keep_in_checkpoints(name, optimizer.state())
        return optimizer

    def progress(self, step: int | None = None) -> float:
        """From 0 to 1, by steps or by the clock, whichever is further."""
        if step is None:
            step = self.step
        by_steps = step / max(self.settings.optimization.max_steps, 1)
        return min(max(by_steps, self.time_used), 1.0)

    def learning_rate(self, progress: float | None = None, initial: float | None = None) -> np.float32:
        settings = self.settings.optimization
        rate = initial or settings.learning_rate
        if progress is None:
            progress = self.progress()
        if settings.learning_rate_schedule == "linear":
            rate *= max(1 - progress, _MIN_RATE_FRACTION)
        return np.float32(rate)

    # Demonstrations

    @cached_property
    def _demonstrations(self) -> dict[str, Buffer]:
        """By `demo_path`."""
        return {}

    def read_demonstrations(self, path: str | Path) -> Buffer:
        if str(path) not in self._demonstrations:
            length = self.settings.trained_sequence_length
            chosen = self.settings.imitation.demonstrations
            _, buffer = demo_to_buffer(path, length, self.policy.brain, demonstrations=chosen)
            self._demonstrations[str(path)] = buffer
        return self._demonstrations[str(path)]

    def demo_batches(self, buffer: Buffer, outcomes: Iterable[str] = ()) -> DemoBatches:
        observed = self.policy.network.layout
        layout = observed | self._auxiliary.layout | outcome_layout(outcomes, observed)
        return DemoBatches(buffer, self.policy.brain, layout, self.gamma)

    def demonstration_batches(self, *outcomes: str) -> Iterator[dict[str, np.ndarray]]:
        """Augmented batches without end, of the demonstrations that cloning would read."""
        path = self.settings.imitation.demo_path
        task = self.policy.brain.brain_name
        if not path and task not in self._demonstrations:
            raise UnityTrainerException(
                "This trainer reads demonstrations, and none are cloned. Name some as demo_path."
            )
        buffer = self.read_demonstrations(path or task)
        yield from self.sample(self.demo_batches(buffer, outcomes), self.settings.optimization.batch_size)

    def sample(
        self, demos: DemoBatches, batch_size: int, entries: np.ndarray | None = None, skip: int = 0
    ) -> Iterator[dict[str, np.ndarray]]:
        if entries is None:
            entries = np.arange(demos.entries)
        return demos.shuffled(entries, batch_size, self.rng, self.settings.imitation, skip)

    # Episodes

    def add_experiences(self, curr_info: BrainInfo, next_info: BrainInfo, take_action_outputs: Any) -> None:
        if next_info.episode_start is not None:
            for agent, starts in zip(next_info.agents, next_info.episode_start, strict=True):
                if starts:
                    self._abandon(agent)
        for agent, _, row in transitions(curr_info, next_info):
            episode = self._episodes[agent]
            episode.score += float(next_info.rewards[row])
            episode.steps += 1

    def process_experiences(self, current_info: BrainInfo, next_info: BrainInfo) -> None:
        for row, agent in enumerate(next_info.agents):
            if next_info.local_done[row] and agent in self._episodes:
                episode = self._episodes.pop(agent)
                self.reward_buffer.appendleft(episode.score)
                self.record({"Environment/Cumulative Reward": episode.score})
                self.record({"Environment/Episode Length": episode.steps})
                self.record({"Environment/Truncated Episodes": next_info.max_reached[row]})
                for callback in self.callbacks:
                    callback.on_episode(self, episode.score, episode.steps)

    def end_episode(self) -> None:
        """Call this when the envs are reset in the middle of their episodes."""
        self.policy.reset_memories()
        self._restart_speed_clock()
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
            figures = _means(self.stats)
            if scores := self.stats.get("Environment/Cumulative Reward"):
                figures["Environment/Episodes"] = len(scores)
            self._summaries.write_means(self.step, figures)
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
        header = self.policy.header()
        header["random"] = [rng.bit_generator.state for rng in self._generators]
        everything = as_arrays(self._weights | self._checkpointed)
        add_checkpoint(self._model_path, header, everything, self.settings.output.keep_checkpoints)
        self.export_model(self._model_path)

    def export_model(self, path: Path) -> None:
        """The policy, and its auxiliary heads for a later run to start from."""
        write_stored(place_for_model(path), self.policy.header(), as_arrays(self._weights))

    @property
    def _generators(self) -> list[np.random.Generator]:
        """The random generators that a checkpoint saves."""
        return [self.rng, self.policy.rng]

    def _read_first_model(self, load: bool) -> tuple[Stored, Path] | None:
        """With `load`, the newest checkpoint. Otherwise the model at init_path, if all of it is wanted."""
        if load:
            return read_newest(self._model_path)
        if self.settings.init_policy:
            path = model_file(self.settings.init_policy)
            return read_stored(path), path
        return None

    def _load_weights(self, stored: Stored, path: Path) -> Stored:
        self.policy.load_weights(stored, path)
        unassigned = assign_weights(self._auxiliary.weights, stored.arrays)
        changed = [name for name in unassigned if name in stored.arrays]
        if changed:
            log.warning("%s has another shape for %s, which starts untrained.", path, min(changed))
        return stored

    def _resume(self, stored: Stored) -> None:
        self._resumed = True
        self.policy.about = stored.header["about"]
        self.step = self.policy.about["step"]
        states = stored.header.get("random")
        for index, rng in enumerate(self._generators):
            if states:
                rng.bit_generator.state = states[index]
            else:  # a model file has none, so seed by the step, or the run's first draws would repeat
                rng.bit_generator.state = np.random.PCG64([self.step, rng.integers(2**31)]).state


def _scaled_as(stored: BrainParameters, brain: BrainParameters) -> BrainParameters:
    if continuous_size(stored) != continuous_size(brain):
        return brain  # loading the weights will name the mismatch
    return replace(brain, action_bounds=stored.action_bounds)


def _means(values: Mapping[str, list[float]]) -> dict[str, float]:
    return {tag: float(np.mean(each)) for tag, each in values.items() if each}
