"""What every trainer has: a policy, statistics, and checkpoints."""

import logging
import math
from abc import ABC, abstractmethod
from collections import defaultdict, deque
from collections.abc import Hashable, Iterator, Mapping
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np

from mlagents_wrapper.brain import BrainInfo, BrainParameters
from trainers.data.buffer import Buffer
from trainers.data.minibatches import DemoBatches
from trainers.demonstrations import demo_to_buffer
from trainers.policy import Policy, assign_weights
from trainers.runtime.backend import tf
from trainers.runtime.model_file import (
    MODEL_NAME,
    DamagedFile,
    Stored,
    checkpoints_in,
    model_file,
    read_stored,
    write_stored,
)
from trainers.runtime.optimizer import Adam
from trainers.runtime.summaries import Summaries
from trainers.settings import TrainerSettings, parse_for_brain

log = logging.getLogger("minerl_agent")
Parameters = TrainerSettings | Mapping[str, Any]


class Trainer(ABC):
    _KIND: str

    def __init__(
        self, brain: BrainParameters, trainer_parameters: Parameters, training: bool, seed: int, run_id: str,
        reward_buff_cap: int = 100,
    ) -> None:  # fmt: skip
        self._settings = settings = parse_for_brain(trainer_parameters, brain)
        self._training = training
        self._rng = np.random.default_rng([seed, 1])
        self._model_path = settings.model_path or Path("models", str(run_id))
        self.policy = Policy(brain, settings.network, seed, settings.precision)
        self._network = self.policy._network
        self._optimizer = Adam(self._network.weights, settings.max_gradient_norm)
        self._sequence_length = settings.trained_sequence_length
        self.step = 0
        """Gradient steps for cloning; decisions for PPO."""
        self._time_used = 0.0
        """The share of its time that a run with a deadline has spent. Schedules keep up with it."""
        self.stats: defaultdict[str, list[float]] = defaultdict(list)
        """The values of each TensorBoard tag since the last summary."""
        self.reward_buffer: deque[float] = deque(maxlen=reward_buff_cap)
        """The latest episodes' total rewards, newest first."""
        self._episodes: defaultdict[Hashable, list[float]] = defaultdict(lambda: [0.0, 0])
        self._summarised = 0
        self._not_finite: set[str] = set()
        self._summaries = settings.summary_path and Summaries(settings.summary_path)

    @abstractmethod
    def is_ready_update(self) -> bool: ...

    @abstractmethod
    def update_policy(self) -> None: ...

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
                reward, length = self._episodes.pop(agent)
                self.reward_buffer.appendleft(reward)
                self.stats["Environment/Cumulative Reward"].append(reward)
                self.stats["Environment/Episode Length"].append(length)

    def end_episode(self) -> None:
        """Call this when the envs are reset in the middle of their episodes."""
        self.policy._memories.clear()
        for agent in list(self._episodes):
            self._abandon(agent)

    def _abandon(self, agent: Hashable) -> None:
        """The agent's episode, if it has one, was broken off by a reset or a crash."""
        self._episodes.pop(agent, None)

    @property
    def _progress(self) -> float:
        return self._progress_at(self.step)

    def _progress_at(self, step: int) -> float:
        return min(max(step / max(self._settings.max_steps, 1), self._time_used), 1.0)

    def _scheduled(self, learning_rate: float, progress: float | None = None) -> np.float32:
        decays = self._settings.learning_rate_schedule == "linear"
        return np.float32(
            learning_rate * max(1 - (self._progress if progress is None else progress) * decays, 0.01)
        )

    def _read_demonstrations(self, path: str | Path) -> Buffer:
        chosen = self._settings.demonstrations
        return demo_to_buffer(path, self._sequence_length, self.policy.brain, demonstrations=chosen)[1]

    def _shuffled(
        self, demos: DemoBatches, entries: np.ndarray, batch_size: int, skip: int = 0
    ) -> Iterator[dict[str, np.ndarray]]:
        return demos.shuffled(
            entries, batch_size, self._rng, self._settings.stage_balance, self._settings.mirror, skip
        )

    def _record(self, values: Mapping[str, Any]) -> None:
        for tag, value in values.items():
            if math.isfinite(value):
                self.stats[tag].append(float(value))
            elif tag not in self._not_finite:
                self._not_finite.add(tag)
                log.warning("%s is not finite at step %d. Such updates are left out.", tag, self.step)

    @property
    def _summary_due(self) -> bool:
        return self.step // self._settings.summary_freq > self._summarised // self._settings.summary_freq

    def write_summary(self) -> None:
        """Write each statistic's mean to TensorBoard and metrics.jsonl, if there is a summary_path."""
        self._summarised = self.step
        if self._summaries:
            means = {tag: float(np.mean(values)) for tag, values in self.stats.items() if values}
            self.stats.clear()
            self._summaries.write_means(self.step, means)

    def _write_videos(self, videos: list[np.ndarray]) -> None:
        if self._summaries:
            self._summaries.write_videos(self.step, videos)

    def _state(self) -> dict[str, Mapping[str, tf.Variable]]:
        """The groups of variables that a checkpoint holds beside the policy's."""
        return {"optimizer": self._optimizer.state}

    def _flat_state(self) -> dict[str, tf.Variable]:
        return {
            f"{group}:{name}": v
            for group, variables in self._state().items()
            for name, v in variables.items()
        }

    def save_model(self) -> None:
        """Write model.npz, which is all that acting needs, and a checkpoint that training can go on from."""
        self.policy.about |= {"trainer": self._KIND, "step": self.step}
        arrays = {
            name: variable.numpy() for name, variable in (self._network.weights | self._flat_state()).items()
        }
        earlier = checkpoints_in(self._model_path)
        number = int(earlier[0].stem) + 1 if earlier else 1
        header = self.policy._header() | {"random": [rng.bit_generator.state for rng in self._generators]}
        write_stored(self._model_path / "checkpoints" / f"{number:08}.npz", header, arrays)
        self.policy.save(self._model_path)
        for old in earlier[self._settings.keep_checkpoints - 1 :]:
            old.unlink()

    @property
    def _generators(self) -> list[np.random.Generator]:
        """Those whose states a checkpoint holds."""
        return [self._rng, self.policy._rng]

    def _starting_point(self, load: bool) -> Stored | None:
        """Give the policy its first weights: with `load` the newest that can be read, else init_path's."""
        if not load and self._settings.init_path is None:
            return None
        if load:
            paths = [*checkpoints_in(self._model_path), self._model_path / MODEL_NAME]
        else:
            paths = [model_file(self._settings.init_path or "")]
        for path in paths:
            try:
                stored = read_stored(path)
                break
            except DamagedFile as error:
                if path == paths[-1]:
                    raise
                log.warning("%s Trying the one before it.", error)
        self.policy._take_weights(stored, path)
        return stored

    def _start(self, load: bool) -> bool:
        """Take any first weights, and resume if they are this trainer's own. Returns whether it is new."""
        stored = self._starting_point(load)
        if stored and self._resumes(stored, load):
            self._resume(stored)
        return stored is None

    def _resumes(self, stored: Stored, load: bool) -> bool:
        return load and stored.header["about"].get("trainer") == self._KIND

    def _resume(self, stored: Stored) -> None:
        """Parts that the checkpoint lacks, such as a new reward signal's, start afresh."""
        assign_weights(self._flat_state(), stored.arrays)
        self.policy.about = stored.header["about"]
        self.step = self._summarised = self.policy.about["step"]
        states = stored.header.get("random")
        for index, rng in enumerate(self._generators):  # where none was stored, at least do not repeat
            rng.bit_generator.state = (
                states[index] if states else np.random.PCG64([self.step, rng.integers(2**31)]).state
            )


def transitions(current: BrainInfo, following: BrainInfo) -> Iterator[tuple[Hashable, int, int]]:
    """Each agent that acted, with its row in both. After an ending, a step is only a reset."""
    rows = {agent: row for row, agent in enumerate(current.agents) if not current.local_done[row]}
    starts = following.episode_start
    for row, agent in enumerate(following.agents):
        if agent in rows and (starts is None or not starts[row]):
            yield agent, rows[agent], row
