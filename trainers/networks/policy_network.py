"""The policy network and its critic."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from mlagents_wrapper.brain import BrainParameters, FieldSpec
from trainers.data.observations import RUN_FLAGS, observation_layout
from trainers.networks.distributions import Distribution
from trainers.networks.encoders import image_encoders
from trainers.networks.heads import ActionHead, action_features, is_choice_of
from trainers.networks.layers import Batch, Block, Weights, dense, lstm, mlp, named_weights
from trainers.networks.normaliser import Normaliser
from trainers.runtime.backend import tf
from trainers.settings import NetworkSettings

ENCODED_IMAGES = "encoded_images"
"""A batch may hold `images_part` under this key, in place of its images."""


class PolicyOutput(NamedTuple):
    distribution: Distribution
    features: tf.Tensor
    """The encoded observation, which the critic and the auxiliary losses are given."""
    memory: tf.Tensor | None


def blank_batch(layout: Mapping[str, FieldSpec], rows: int = 1) -> Batch:
    return {key: tf.zeros((rows, *spec.shape), spec.dtype) for key, spec in layout.items()}


class PolicyNetwork(Block):
    def __init__(
        self, brain: BrainParameters, settings: NetworkSettings, rng: np.random.Generator, precision: str
    ) -> None:
        super().__init__()
        self.brain, self.settings = brain, settings
        self.layout = observation_layout(brain, settings)
        units = settings.hidden_units
        self.encoders = image_encoders(brain, settings, units, rng, precision)
        self.trunk = mlp("trunk", units, settings.num_layers, rng, settings.activation)
        self.lstm = lstm(units, settings.memory_size // 2, rng) if settings.use_recurrent else None
        self.head = ActionHead(brain, settings, rng)
        self.normaliser = Normaliser(self.layout["vector_obs"].shape[0], settings.normalize)
        self.feature_size = self(blank_batch(self.layout)).features.shape[1]

    @property
    def named_weights(self) -> Weights:
        return named_weights(self, self.encoders)

    def call(self, batch: Batch, training: bool = False) -> PolicyOutput:
        features = [batch[ENCODED_IMAGES]] if ENCODED_IMAGES in batch else self._encode(batch, training)
        vectors = self.normaliser(batch["vector_obs"])
        # Cloning's dropout spares the blind branches, which need exact counts.
        features.append(vectors * batch["vector_scale"] if "vector_scale" in batch else vectors)
        if self.settings.flag_extra_runs:  # in play they are 0, as in the curated runs
            flags = (
                batch["run_flags"] if "run_flags" in batch else tf.zeros((tf.shape(vectors)[0], RUN_FLAGS))
            )
            features.append(flags)
            vectors = tf.concat([vectors, flags], axis=1)
        if shown := self.settings.use_previous_action:
            previous = action_features(batch["prev_action"], self.brain)
            if shown is not True:
                previous = tf.gather(previous, np.flatnonzero(is_choice_of(shown, self.brain)), axis=1)
            features.append(previous)
        hidden, memory = self.trunk(tf.concat(features, axis=1)), None
        if self.lstm is not None:
            recurrent, memory = self._run_lstm(hidden, batch)
            hidden = tf.concat([hidden, recurrent], axis=1)
            features.append(recurrent)
        return PolicyOutput(self.head(hidden, vectors, batch), tf.concat(features, axis=1), memory)

    def _encode(self, batch: Batch, training: bool) -> list[tf.Tensor]:
        return [encode(batch[f"visual_obs{i}"], training=training) for i, encode in enumerate(self.encoders)]

    def images_part(self, features: tf.Tensor) -> tf.Tensor:
        return features[:, : len(self.encoders) * self.settings.hidden_units]

    def _run_lstm(self, hidden: tf.Tensor, batch: Batch) -> tuple[tf.Tensor, tf.Tensor]:
        assert self.lstm is not None
        shape = tf.shape(batch["memory"])[0], -1
        outputs, *memory = self.lstm(
            tf.reshape(hidden, (*shape, hidden.shape[1])),
            initial_state=tf.split(batch["memory"], 2, axis=1),
            mask=tf.reshape(batch["masks"] > 0, shape) if "masks" in batch else None,
        )
        return tf.reshape(outputs, (-1, self.lstm.units)), tf.concat(memory, axis=1)


class Critic(Block):
    """Its own hidden layers on the policy's features, and a value head for each reward signal.

    With a `state_size` it is centralised: it also sees the state of the whole env.
    """

    def __init__(
        self, inputs: int, signals: Sequence[str], settings: NetworkSettings, rng: np.random.Generator,
        state_size: int = 0,
    ) -> None:  # fmt: skip
        super().__init__()
        self.copy = lambda: Critic(inputs, signals, settings, np.random.default_rng(0), state_size)
        self.layout = {"state": FieldSpec((state_size,), np.float32)} if state_size else {}
        self.normaliser = Normaliser(state_size, settings.normalize and state_size > 0)
        self.trunk = mlp("trunk", settings.hidden_units, settings.num_layers, rng, settings.activation)
        self.heads = [dense(signal, 1, rng, gain=0.1) for signal in signals]
        self(tf.zeros((1, inputs)), {"state": tf.zeros((1, state_size))})

    def call(self, features: tf.Tensor, batch: Batch) -> tf.Tensor:
        """(rows, signals)."""
        if self.layout:
            features = tf.concat([features, self.normaliser(batch["state"])], axis=1)
        hidden = self.trunk(features)
        return tf.concat([head(hidden) for head in self.heads], axis=1)
