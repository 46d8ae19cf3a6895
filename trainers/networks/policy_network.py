"""The policy network and its critic."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from mlagents_wrapper.brain import BrainParameters, FieldSpec
from trainers.data.observations import observation_layout
from trainers.networks.distributions import Distribution
from trainers.networks.heads import ActionHead, action_features, is_choice_of
from trainers.networks.layers import Parts
from trainers.networks.normaliser import Normaliser
from trainers.runtime.backend import tf
from trainers.settings import NetworkSettings

Batch = Mapping[str, tf.Tensor]
"""Fields with one row a step. With memory, the rows are equal sequences laid end to end, `memory` has one
row for each sequence, and `masks` is 0 on padding."""


class PolicyOutput(NamedTuple):
    distribution: Distribution
    features: tf.Tensor
    """What the critic is given."""
    memory: tf.Tensor | None


class PolicyNetwork:
    def __init__(
        self, brain: BrainParameters, settings: NetworkSettings, rng: np.random.Generator, precision: str
    ) -> None:
        self.brain, self.settings = brain, settings
        self.layout = observation_layout(brain, settings)
        parts, units = Parts(rng, precision), settings.hidden_units
        self._encoders = [
            parts.visual_encoder(f"camera{i}", settings, camera, units)
            for i, camera in enumerate(brain.camera_resolutions)
        ]
        self._trunk = parts.mlp("trunk", units, settings.num_layers, settings.activation)
        self._lstm = parts.lstm("lstm", units, settings.memory_size // 2) if settings.use_recurrent else None
        self.head = ActionHead(brain, settings, parts)
        self.normalised = Normaliser(parts, self.layout["vector_obs"].shape[0], settings.normalize)
        blank = {key: tf.zeros((1, *spec.shape), spec.dtype) for key, spec in self.layout.items()}
        self.feature_size = self(blank).features.shape[1]
        self.weights = parts.weights()

    def __call__(self, batch: Batch) -> PolicyOutput:
        features = [encode(batch[f"visual_obs{i}"]) for i, encode in enumerate(self._encoders)]
        features.append(vectors := self.normalised(batch["vector_obs"]))
        if shown := self.settings.use_previous_action:
            previous = action_features(batch["prev_action"], self.brain)
            if shown is not True:
                previous = tf.gather(previous, np.flatnonzero(is_choice_of(shown, self.brain)), axis=1)
            features.append(previous)
        hidden, memory = self._trunk(tf.concat(features, axis=1)), None
        if self._lstm is not None:
            recalled, memory = self._recall(hidden, batch)
            hidden = tf.concat([hidden, recalled], axis=1)
            features.append(recalled)
        return PolicyOutput(self.head(hidden, vectors, batch), tf.concat(features, axis=1), memory)

    def _recall(self, hidden: tf.Tensor, batch: Batch) -> tuple[tf.Tensor, tf.Tensor]:
        assert self._lstm is not None
        count, rows = tf.shape(batch["memory"])[0], tf.range(tf.shape(hidden)[0])
        # Padding comes first in a sequence. Move it last, where it cannot reach a real step's memory.
        is_padding = tf.cast(batch["masks"] <= 0, tf.int32) if "masks" in batch else 0 * rows
        by_sequence = tf.argsort(tf.reshape(is_padding, (count, -1)), stable=True)
        by_step = tf.transpose(by_sequence + tf.reshape(rows, (count, -1))[:, :1])
        outputs, memory = self._lstm(tf.gather(hidden, by_step), batch["memory"])
        outputs = tf.reshape(outputs, (-1, self.settings.memory_size // 2))
        return tf.gather(outputs, tf.math.invert_permutation(tf.reshape(by_step, [-1]))), memory


class Critic:
    """Its own hidden layers on the policy's features, and a value head for each reward signal.

    With a `state_size` it is centralised: it also sees the state of the whole env.
    """

    def __init__(
        self, inputs: int, signals: Sequence[str], settings: NetworkSettings, rng: np.random.Generator,
        state_size: int = 0,
    ) -> None:  # fmt: skip
        parts = Parts(rng)
        self.layout = {"state": FieldSpec((state_size,), np.float32)} if state_size else {}
        self.normalised = Normaliser(parts, state_size, settings.normalize and state_size > 0)
        self._trunk = parts.mlp("trunk", settings.hidden_units, settings.num_layers, settings.activation)
        self._heads = [parts.linear(signal, 1, gain=0.1) for signal in signals]
        self(tf.zeros((1, inputs)), {"state": tf.zeros((1, state_size))})
        self.weights = parts.weights()

    def __call__(self, features: tf.Tensor, batch: Batch) -> tf.Tensor:
        """(rows, signals)."""
        if self.layout:
            features = tf.concat([features, self.normalised(batch["state"])], axis=1)
        hidden = self._trunk(features)
        return tf.concat([head(hidden) for head in self._heads], axis=1)
