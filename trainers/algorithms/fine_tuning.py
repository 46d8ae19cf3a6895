"""What PPO keeps of the clone that it starts from."""

from collections.abc import Callable

import numpy as np

from trainers.data.fields import PADDING
from trainers.data.rollout import INFERENCE_BATCH, split
from trainers.networks.layers import assign_weights
from trainers.networks.policy_network import PolicyNetwork
from trainers.runtime.backend import keras, resolve_precision
from trainers.runtime.compiled import Arrays, compiled
from trainers.runtime.model_file import Stored
from trainers.settings import TrainerSettings
from trainers.trainer import Trainer


class FrozenClone:
    """The policy that PPO began from, which the KL penalty ties it to."""

    def __init__(self, trainer: Trainer, stored: Stored) -> None:
        settings = trainer.settings
        precision = resolve_precision(settings.optimization.precision)
        network = PolicyNetwork(trainer.policy.brain, settings.network, trainer.rng, precision)
        assign_weights(network.named_weights, stored.arrays)
        trainer.keep_in_checkpoints("clone", network.named_weights)
        self._run = compiled(lambda batch: {"parameters": network(batch).distribution.parameters})

    def distributions(self, sequences: np.ndarray, batch_of: Callable[[np.ndarray], Arrays]) -> np.ndarray:
        """The parameters of its distribution at each real step of the sequences."""
        parts = [self._run(batch_of(part))["parameters"] for part in split(sequences, INFERENCE_BATCH)]
        return np.concatenate(parts)[sequences.ravel() != PADDING]


def frozen_clone(trainer: Trainer, loaded: Stored | None, resumed: bool) -> FrozenClone | None:
    """None if PPO began from scratch, whether in this run or in the one that it resumes."""
    if loaded is None:
        return None
    if resumed and not any(name.startswith("clone:") for name in loaded.arrays):
        return None
    return FrozenClone(trainer, loaded)


def frozen_weights(network: PolicyNetwork, settings: TrainerSettings) -> list[keras.Variable]:
    weights = []
    if "image_encoder" in settings.ppo.frozen_parts:
        for encoder in network.encoders:
            weights += encoder.weights
    if "blind_branches" in settings.ppo.frozen_parts:
        weights += network.head.blind_weights
    return weights


def reuses_encoding(network: PolicyNetwork, settings: TrainerSettings) -> bool:
    """Whether an update may use the image features from play, and so skip the encoder."""
    if not network.encoders or "image_encoder" not in settings.ppo.frozen_parts:
        return False
    if not settings.ppo.shared_critic:  # the critic's own encoder needs the frames
        return False
    # Pretraining changes even a frozen encoder, and an auxiliary loss is given the frames.
    return not settings.ppo.pretraining and not any(settings.optimization.auxiliary_losses.values())
