"""Clones again in a minute or two: a model's image encoder stays, and the layers after it are new.

The encoder's features of the demonstrations are stored once, with one augmented view of each step.
"""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import numpy as np

from minerl_agent.configuration.run_settings import RunSettings
from mlagents_wrapper.support.files import atomic_write
from trainers import BCTrainer, Policy, demo_to_buffer
from trainers.data.buffer import Buffer
from trainers.data.minibatches import DemoBatches, draw_vector_scales, weighted_batches
from trainers.networks.policy_network import ENCODED_IMAGES
from trainers.runtime.compiled import Arrays, compiled
from trainers.settings import ImitationSettings

_BATCH = 512
_STEPS_PER_PATCHED = 6


class _NumberedBatches(DemoBatches):
    def take(self, entries: np.ndarray) -> Arrays:
        return super().take(entries) | {"entry": entries.copy()}


def _encoded(policy: Policy, buffer: Buffer, settings: ImitationSettings, steps: int) -> Arrays:
    network = policy.network
    encode = compiled(lambda batch: {ENCODED_IMAGES: network.encoders[0](batch["visual_obs0"])})
    demos = _NumberedBatches(buffer, policy.brain, network.layout)
    batches = demos.shuffled(np.arange(demos.entries), _BATCH, np.random.default_rng(0), settings)
    parts = []
    for batch in islice(batches, max(steps // _BATCH, 1)):
        batch |= encode({"visual_obs0": batch.pop("visual_obs0")})
        parts.append(batch | {key: batch[key].astype(np.float16) for key in (ENCODED_IMAGES, "vector_obs")})
    return {key: np.concatenate([part[key] for part in parts]) for key in parts[0]}


def _stored(path: Path, policy: Policy, buffer: Buffer, settings: ImitationSettings, steps: int) -> Arrays:
    if not path.exists():
        with atomic_write(path, durable=False) as file:
            np.savez(file, **_encoded(policy, buffer, settings, steps))
    return dict(np.load(path))


class _HeadTrainer(BCTrainer):
    def __init__(self, plain: Arrays, patched: Arrays, *arguments: object, **options: object) -> None:
        self._plain = plain
        self._patched = patched
        super().__init__(*arguments, **options)

    def sample(
        self, demos: DemoBatches, batch_size: int, entries: np.ndarray | None = None, skip: int = 0
    ) -> Iterator[Arrays]:
        settings = self.settings.imitation
        weights = np.zeros(demos.entries)
        weights[entries] = demos.weights(entries, settings)
        weights = weights[self._plain["entry"]]
        patches = 2 * int(batch_size * settings.transplant_share)  # each target comes with a decoy
        for rows in weighted_batches(np.arange(len(weights)), weights, batch_size - patches, self.rng):
            patched_rows = self.rng.integers(len(self._patched["entry"]), size=patches)
            batch = {}
            for key, values in self._plain.items():
                batch[key] = np.concatenate([values[rows], self._patched[key][patched_rows]])
            batch |= {key: batch[key].astype(np.float32) for key in (ENCODED_IMAGES, "vector_obs")}
            batch["vector_scale"] = draw_vector_scales(batch["vector_obs"].shape, settings, self.rng)
            yield batch


def clone_head(model: Path, root: Path, settings: RunSettings, store: Path) -> Policy:
    """`root` has the recordings. Features that `store` already holds keep the jitter that they were given."""
    policy = Policy.load(model)
    _, buffer = demo_to_buffer(root, 1, policy.brain, demonstrations=settings.imitation.demonstrations)
    steps = buffer.update_buffer.length()
    even = settings.replace(stage_balance=0, rare_gain_weight=0, vector_dropout=0)
    unpatched = even.replace(transplant_share=0).imitation
    all_patched = even.replace(transplant_share=0.5).imitation
    plain = _stored(store / "plain.npz", policy, buffer, unpatched, steps)
    patched = _stored(store / "patched.npz", policy, buffer, all_patched, steps // _STEPS_PER_PATCHED)

    parameters = settings.for_cloning(init_path=model, init_weights="image_encoder")
    trainer = _HeadTrainer(
        plain, patched, policy.brain, parameters, seed=settings.seed, demonstrations=buffer
    )
    while trainer.step < settings.cloning_steps:
        trainer.update_policy()
    return trainer.policy
