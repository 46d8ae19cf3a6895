"""The policy's last layers: from hidden features to a distribution of actions."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from mlagents_wrapper.brain import BrainParameters, branch_sizes, continuous_size, is_discrete
from trainers.networks.action_scale import gaussian_in_env_units, in_network_units
from trainers.networks.distributions import Branches, Distribution, Hybrid, masked_logits
from trainers.networks.layers import Batch, Block, dense, mlp
from trainers.runtime.backend import keras, tf
from trainers.settings import NetworkSettings

_SIDE_UNITS = 128
_SPARSITY = 2e-4


def action_features(actions: tf.Tensor, brain: BrainParameters) -> tf.Tensor:
    """The scaled continuous values, then each branch's choice as one-hot."""
    sizes = branch_sizes(brain)
    if is_discrete(brain):
        return _one_hot(actions, sizes)
    count = continuous_size(brain)
    values = in_network_units(actions[:, :count], brain)
    if not sizes:
        return values
    return tf.concat([values, _one_hot(tf.cast(actions[:, count:], tf.int32), sizes)], axis=1)


def _one_hot(choices: tf.Tensor, sizes: Sequence[int]) -> tf.Tensor:
    branch_of = np.repeat(np.arange(len(sizes)), sizes)
    choice_of = np.concatenate([np.arange(size, dtype=np.int32) for size in sizes])
    return tf.cast(tf.gather(choices, branch_of, axis=1) == choice_of, tf.float32)


def is_choice_of(names: Sequence[str], brain: BrainParameters) -> np.ndarray:
    """For each of the action's features, whether its branch is named."""
    widths = [1] * continuous_size(brain) + list(branch_sizes(brain))
    return np.isin(brain.vector_action_descriptions, names).repeat(widths)


class ActionHead(Block):
    """Blind branches see only the vector. Chained branches also see the earlier branches' choices."""

    def __init__(self, brain: BrainParameters, settings: NetworkSettings, rng: np.random.Generator) -> None:
        super().__init__()
        self._brain = brain
        self._chained = settings.chain_branches
        choices = sum(brain.vector_action_space_size)
        self.logits = dense("head", choices, rng, gain=0.01)
        if not is_discrete(brain):
            self.log_std = self.add_weight((continuous_size(brain),), "zeros", name="log_std")
        self._sees_image = np.ones(choices, bool)
        if settings.blind_branches:
            self._sees_image = ~is_choice_of(settings.blind_branches, brain)
        if not self._sees_image.all():
            self.blind_trunk = mlp("blind", _SIDE_UNITS, 2, rng)
            self.blind_logits = dense("blind_head", choices, rng, gain=0.01)
        if self._chained:
            self.chain_context = dense("chain_context", _SIDE_UNITS, rng)
            self.chain_chosen = dense("chain_chosen", _SIDE_UNITS, rng)
            self.chain_logits = dense("chain_head", choices, rng, gain=0.01)

    def call(self, hidden: tf.Tensor, vectors: tf.Tensor, batch: Batch) -> Distribution:
        logits = self.logits(hidden)
        if not self._sees_image.all():
            logits = tf.where(self._sees_image, logits, self.blind_logits(self.blind_trunk(vectors)))
        if self._chained:
            chain = self._sampled_chain if "noise" in batch else self._given_chain
            logits = chain(logits, self.chain_context(hidden), batch)
        sizes = branch_sizes(self._brain)
        allowed = batch.get("action_mask")
        if is_discrete(self._brain):
            return Branches.from_logits(logits, sizes, allowed)
        count = continuous_size(self._brain)
        means = logits[:, :count]
        gaussian = gaussian_in_env_units(means, tf.zeros_like(means) + self.log_std, self._brain)
        if not sizes:
            return gaussian
        return Hybrid(gaussian, Branches.from_logits(logits[:, count:], sizes, allowed))

    def _given_chain(self, logits: tf.Tensor, context: tf.Tensor, batch: Batch) -> tf.Tensor:
        """The logits given the batch's `actions`, for all branches at once."""
        sizes = self._brain.vector_action_space_size
        branch_of = np.repeat(np.arange(len(sizes)), sizes)
        # A row for each conditional branch: which choices it is shown, and which are its own.
        conditional = np.unique(branch_of[self._sees_image])[1:, None]
        shown = ((branch_of < conditional) & self._sees_image).astype(np.float32)
        own = (branch_of == conditional).astype(np.float32)
        actions = batch.get("actions", tf.zeros((tf.shape(logits)[0], len(sizes)), tf.int32))
        chosen = self.chain_chosen(action_features(actions, self._brain)[:, None] * shown)
        return logits + tf.reduce_sum(self.chain_logits(tf.nn.relu(context[:, None] + chosen)) * own, axis=1)

    def _sampled_chain(self, logits: tf.Tensor, context: tf.Tensor, batch: Batch) -> tf.Tensor:
        """The same logits, given the actions that `noise` samples from one branch after another."""
        sizes = self._brain.vector_action_space_size
        noise = batch["noise"]
        parts = tf.split(masked_logits(logits, batch.get("action_mask")), sizes, axis=1)
        embeddings = tf.split(self.chain_chosen.kernel, sizes)
        kernels = tf.split(self.chain_logits.kernel, sizes, axis=-1)
        biases = tf.split(self.chain_logits.bias, sizes, axis=-1)
        context += self.chain_chosen.bias
        chained = np.flatnonzero(self._sees_image[np.cumsum(sizes) - 1])
        for before, branch in pairwise(chained):
            is_scalar = noise.shape.rank == 0
            its_noise = noise if is_scalar else noise[:, before, : sizes[before]]
            choice = tf.argmax(parts[before] + its_noise, 1)
            context += tf.gather(embeddings[before], choice)
            parts[branch] += tf.nn.relu(context) @ kernels[branch] + biases[branch]
        return tf.concat(parts, axis=1)

    @property
    def blind_weights(self) -> list[keras.Variable]:
        return [] if self._sees_image.all() else [*self.blind_trunk.weights, *self.blind_logits.weights]

    def sparsity_penalty(self) -> tf.Tensor:
        """A group lasso, so that the blind branches come to depend on the few inputs that they need."""
        if self._sees_image.all():
            return tf.zeros(())
        kernel = self.blind_trunk.layers[0].kernel
        return _SPARSITY * tf.reduce_sum(tf.sqrt(tf.reduce_sum(tf.square(kernel), axis=1) + 1e-8))
