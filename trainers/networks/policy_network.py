"""The policy network, from observations to a distribution of actions."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from mlagents_wrapper.brain import BrainParameters, FieldSpec
from trainers.data.observations import RUN_FLAGS, observation_layout
from trainers.networks.distributions import Distribution
from trainers.networks.encoders import image_encoders
from trainers.networks.heads import ActionHead, action_features, is_choice_of
from trainers.networks.layers import Batch, Block, Weights, lstm, mlp, named_weights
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


def blank_batch(layout: Mapping[str, FieldSpec], rows: int = 2) -> Batch:
    """To build a network with. Two rows are convolved faster than one."""
    return {key: tf.zeros((rows, *spec.shape), spec.dtype) for key, spec in layout.items()}


class PolicyNetwork(Block):
    def __init__(
        self, brain: BrainParameters, settings: NetworkSettings, rng: np.random.Generator, precision: str
    ) -> None:
        super().__init__()
        self.brain = brain
        self.settings = settings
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
            if "run_flags" in batch:
                flags = batch["run_flags"]
            else:
                flags = tf.zeros((tf.shape(vectors)[0], RUN_FLAGS))
            features.append(flags)
            vectors = tf.concat([vectors, flags], axis=1)
        if self.settings.use_previous_action:
            features.append(self._previous_action(batch))
        hidden = self.trunk(tf.concat(features, axis=1))
        memory = None
        if self.lstm is not None:
            recurrent, memory = self._run_lstm(hidden, batch)
            hidden = tf.concat([hidden, recurrent], axis=1)
            features.append(recurrent)
        return PolicyOutput(self.head(hidden, vectors, batch), tf.concat(features, axis=1), memory)

    def _encode(self, batch: Batch, training: bool) -> list[tf.Tensor]:
        return [encode(batch[f"visual_obs{i}"], training=training) for i, encode in enumerate(self.encoders)]

    def _previous_action(self, batch: Batch) -> tf.Tensor:
        previous = action_features(batch["prev_action"], self.brain)
        shown = self.settings.use_previous_action
        if isinstance(shown, bool):
            return previous
        return tf.gather(previous, np.flatnonzero(is_choice_of(shown, self.brain)), axis=1)

    def fit_backgrounds(self, draw_batch: Callable[[], Any]) -> None:
        """Only once, since the layers after a background learn with it. `draw_batch` gives frames by key."""
        for i, encoder in enumerate(self.encoders):
            if encoder.background is not None and not encoder.background.is_fitted:
                encoder.background.fit(draw_batch()[f"visual_obs{i}"])

    def images_part(self, features: tf.Tensor) -> tf.Tensor:
        return features[:, : len(self.encoders) * self.settings.hidden_units]

    def _run_lstm(self, hidden: tf.Tensor, batch: Batch) -> tuple[tf.Tensor, tf.Tensor]:
        assert self.lstm is not None
        sequences = tf.shape(batch["memory"])[0]
        outputs, *memory = self.lstm(
            tf.reshape(hidden, (sequences, -1, hidden.shape[1])),
            initial_state=tf.split(batch["memory"], 2, axis=1),
            mask=tf.reshape(batch["masks"] > 0, (sequences, -1)) if "masks" in batch else None,
        )
        return tf.reshape(outputs, (-1, self.lstm.units)), tf.concat(memory, axis=1)
