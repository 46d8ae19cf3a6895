"""The policy's last layers: from hidden features to a distribution of actions."""

from collections.abc import Mapping, Sequence

import numpy as np

from mlagents_wrapper.brain import BrainParameters, is_discrete
from trainers.networks.distributions import Branches, Distribution, Gaussian
from trainers.networks.layers import Parts
from trainers.runtime.backend import tf
from trainers.settings import NetworkSettings

_SIDE_UNITS = 128
_SPARSITY = 2e-4


def action_features(actions: tf.Tensor, brain: BrainParameters) -> tf.Tensor:
    if not is_discrete(brain):
        return actions
    sizes = brain.vector_action_space_size
    branch_of = np.repeat(np.arange(len(sizes)), sizes)
    choice_of = np.concatenate([np.arange(size, dtype=np.int32) for size in sizes])
    return tf.cast(tf.gather(actions, branch_of, axis=1) == choice_of, tf.float32)


def is_choice_of(names: Sequence[str], brain: BrainParameters) -> np.ndarray:
    """For each choice, with the branches laid end to end, whether its branch is named."""
    return np.isin(brain.vector_action_descriptions, names).repeat(brain.vector_action_space_size)


class ActionHead:
    def __init__(self, brain: BrainParameters, settings: NetworkSettings, parts: Parts) -> None:
        self._brain, self._settings, self._parts = brain, settings, parts
        choices = sum(brain.vector_action_space_size)
        self._outputs = parts.linear("head", choices, gain=0.01)
        if not is_discrete(brain):
            self._log_std = parts.variable("log_std", np.zeros(choices, np.float32))
        self._sighted = np.ones(choices, bool)
        if settings.blind_branches:
            self._sighted = ~is_choice_of(settings.blind_branches, brain)
        if not self._sighted.all():
            self._blind_trunk = parts.mlp("blind", _SIDE_UNITS, 2)
            self._blind_outputs = parts.linear("blind_head", choices, gain=0.01)
        if settings.chain_branches:
            self._context = parts.linear("chain_context", _SIDE_UNITS)
            self._chosen = parts.linear("chain_chosen", _SIDE_UNITS)
            self._chain_outputs = parts.linear("chain_head", choices, gain=0.01)

    def __call__(self, hidden: tf.Tensor, vectors: tf.Tensor, batch: Mapping[str, tf.Tensor]) -> Distribution:
        """Chained branches are conditional on the batch's `actions`, or on those that its `noise` draws."""
        outputs, sizes = self._outputs(hidden), self._brain.vector_action_space_size
        if not is_discrete(self._brain):
            return Gaussian(tf.stack([outputs, tf.zeros_like(outputs) + self._log_std], axis=1))
        if not (sighted := self._sighted).all():
            outputs = tf.where(sighted, outputs, self._blind_outputs(self._blind_trunk(vectors)))
        if not self._settings.chain_branches:
            return Branches.from_logits(outputs, sizes, batch.get("action_mask"))

        context, branch_of = self._context(hidden)[:, None], np.repeat(np.arange(len(sizes)), sizes)
        links = np.unique(branch_of[sighted])[1:, None]
        earlier = ((branch_of < links) & sighted).astype(np.float32)
        own = (branch_of == links).astype(np.float32)

        def given(actions: tf.Tensor) -> Branches:
            chosen = self._chosen(action_features(actions, self._brain)[:, None] * earlier)
            shifts = tf.reduce_sum(self._chain_outputs(tf.nn.relu(context + chosen)) * own, axis=1)
            return Branches.from_logits(outputs + shifts, sizes, batch.get("action_mask"))

        actions = batch.get("actions", tf.zeros((tf.shape(hidden)[0], len(sizes)), tf.int32))
        for _ in links if "noise" in batch else ():  # each pass settles one more branch
            actions = given(actions).sample(batch["noise"])
        return given(actions)

    def penalty(self) -> tf.Tensor:
        """A group lasso, so that the blind branches come to rest on the few inputs that they need."""
        if self._sighted.all():
            return tf.zeros(())
        kernel = self._parts.weights()["blind0/kernel"]
        return _SPARSITY * tf.reduce_sum(tf.sqrt(tf.reduce_sum(tf.square(kernel), axis=1) + 1e-8))
