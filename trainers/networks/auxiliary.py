"""The user's auxiliary losses, whose heads are trained together with the policy."""

from collections.abc import Mapping

import numpy as np

from mlagents_wrapper.brain import FieldSpec, action_column
from mlagents_wrapper.support.errors import UserError
from trainers.data.outcomes import outcome_layout
from trainers.extensions import AUXILIARY_LOSSES
from trainers.networks.layers import Batch, Weights, seeded_keras
from trainers.networks.losses import masked_mean
from trainers.networks.policy_network import PolicyNetwork, blank_batch
from trainers.runtime.backend import keras, tf


class AuxiliaryLosses:
    def __init__(
        self, strengths: Mapping[str, float], network: PolicyNetwork, rng: np.random.Generator
    ) -> None:
        self._strengths = {name: strength for name, strength in strengths.items() if strength}
        self._heads: dict[str, keras.layers.Layer] = {}
        self.layout = {"rewards": FieldSpec((), np.float32)} if self._strengths else {}
        """What a batch must hold for them, beside the observations and actions."""
        self._batch_layout = network.layout | self.layout | {"actions": action_column(network.brain)}
        self._batch_layout.pop("memory", None)
        self.weights: Weights = {}
        for name in self._strengths:
            with seeded_keras(rng):
                head = AUXILIARY_LOSSES[name](network.brain)
                if not isinstance(head, keras.layers.Layer):
                    raise UserError(f"The auxiliary loss {name} must be a Keras layer, and is {head!r}.")
                needs = outcome_layout(getattr(head, "outcomes", ()), network.layout)
                self.layout |= needs
                self._batch_layout |= needs
                losses = head(tf.zeros((2, network.feature_size)), blank_batch(self._batch_layout, rows=2))
            shape = getattr(losses, "shape", None)
            if shape != (2,):
                raise UserError(
                    f"The auxiliary loss {name} must give a loss for each row, and gave {shape} for 2 rows."
                )
            self._heads[name] = head
            self.weights |= {f"auxiliary/{name}/{i}": variable for i, variable in enumerate(head.variables)}

    def __call__(self, features: tf.Tensor, batch: Batch) -> tuple[tf.Tensor, dict[str, tf.Tensor]]:
        """Their weighted sum, and each one by its TensorBoard tag."""
        total = 0.0
        terms = {}
        for name, head in self._heads.items():
            losses = head(features, {key: batch[key] for key in self._batch_layout}, training=True)
            loss = masked_mean(losses, batch["masks"])
            terms[f"Losses/Auxiliary {name}"] = loss
            total += self._strengths[name] * loss + sum(head.losses)
        return total, terms
