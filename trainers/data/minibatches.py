"""Minibatches of demonstrations, in the form that the policy network takes."""

import logging
from collections.abc import Iterator, Sequence
from copy import copy
from itertools import islice
from typing import NamedTuple

import numpy as np

from mlagents_wrapper.brain import BrainParameters, FieldSpec, action_column, branch_sizes, settings_of
from mlagents_wrapper.encoding.mirror import mirror_steps
from mlagents_wrapper.support.errors import UserError
from mlagents_wrapper.tasks import get_task
from trainers.data.augmentation import draw_gaps, draw_jitter, is_jittered, jittered, with_gaps
from trainers.data.buffer import Buffer, Source
from trainers.data.fields import Field
from trainers.data.observations import require_fit
from trainers.data.outcomes import RecordedOutcomes, is_derived, next_observations
from trainers.data.step_weights import rare_gain_nearness, stage_weights, steps_until
from trainers.data.threads import threaded_map
from trainers.data.transplants import Donors, cannot_transplant, draw_plan, find_donors, transplant
from trainers.settings import ImitationSettings

log = logging.getLogger("minerl_agent")
_SAMPLED_VECTORS = 8192
_SAMPLED_FRAMES = 1024


class Steps(NamedTuple):
    """What was done at each step of the demonstrations, and when. Arrays are (entries, sequence length)."""

    sources: Sequence[Source]
    episode: np.ndarray
    """One number for each entry."""
    tick: np.ndarray
    first_offset: np.ndarray
    real: np.ndarray
    actions: np.ndarray
    """With a last axis of branches."""

    def at(self, entries: np.ndarray) -> "Steps":
        return Steps(self.sources, *(values[entries] for values in self[1:]))


def _flags_of(source: Source, brain: BrainParameters) -> tuple[bool, bool]:
    """Whether it is an extra run of the brain's own task, and whether it is one of another task."""
    if not source.is_extra:
        return False, False
    same_task = get_task(source.env_id).sparse_id == get_task(brain.brain_name).sparse_id
    return same_task, not same_task


class DemoBatches:
    """An entry of the buffer is one step, or one sequence. A sequence starts with a blank memory."""

    def __init__(
        self, buffer: Buffer, brain: BrainParameters, layout: dict[str, FieldSpec], gamma: float = 1.0
    ) -> None:
        self._brain = brain
        fields = copy(buffer.update_buffer)  # a later shuffle must not move the entries
        self._fields = fields
        self.entries = fields.length()
        if not self.entries:
            raise UserError("There are no demonstrations to learn from: the Buffer is empty.")
        self._memory = layout.get("memory")
        derived = {key: column for key, column in layout.items() if is_derived(key)}
        self._columns = {key: column for key, column in layout.items() if key not in (*derived, "memory")}
        self._columns["actions"] = action_column(brain)
        if len(fields.get("action_mask", ())):
            self._columns["action_mask"] = FieldSpec((sum(branch_sizes(brain)),), bool)
        self._axes = len(fields["actions"].shape) - 1
        self._holds_sequences = self._axes > 1
        self._length = fields["actions"].shape[1] if self._holds_sequences else 1
        if self._memory and self._length == 1:
            log.warning("The demonstrations have a sequence_length of 1, so they cannot train the memory.")
        for key, column in self._columns.items():
            require_fit(key, fields[key].shape[self._axes :], fields[key].dtype, column, "demonstration")
        self._run_flags = np.array([_flags_of(source, brain) for source in fields.sources], np.float32)
        self._outcomes = None
        if derived:
            self._outcomes = RecordedOutcomes(fields, derived, self._run_begins(min(derived)), gamma)

    def entries_for(self, batch_size: int) -> int:
        return max(batch_size // self._length, 1)

    def take(self, entries: np.ndarray) -> dict[str, np.ndarray]:
        batch = {}
        for key, (shape, dtype) in self._columns.items():
            rows = self._fields[key].take(entries).reshape(len(entries) * self._length, *shape)
            batch[key] = rows.astype(dtype, copy=False)
        batch["masks"] = self._masks(entries)
        if self._outcomes:
            batch |= self._outcomes.take(entries)
        if self._run_flags.any():
            episodes = self._fields["episode"].take(entries).reshape(len(entries), -1)[:, -1]
            batch["run_flags"] = self._run_flags[episodes.repeat(self._length)]
        if self._memory:
            batch["memory"] = np.zeros((len(entries), *self._memory.shape), np.float32)
        return batch

    def _masks(self, entries: np.ndarray) -> np.ndarray:
        if self._holds_sequences and len(self._fields.get("masks", ())):
            return self._fields["masks"].take(entries).ravel()
        return np.ones(len(entries) * self._length, np.float32)

    def _last_steps(self, key: str) -> np.ndarray:
        return self._fields[key][:].reshape(self.entries, -1)[:, -1]

    def _episodes(self) -> np.ndarray:
        if len(self._fields.get("episode", ())):
            return self._last_steps("episode")
        ended = self._last_steps("done").astype(bool)
        return np.cumsum(ended, dtype=np.int32) - ended  # the number of endings before each entry

    def steps(self) -> Steps:
        fields = self._fields
        shape = (self.entries, self._length)
        if fields.ticks_and_offsets is not None and len(fields.ticks_and_offsets) == self.entries:
            pairs = fields.ticks_and_offsets[:].reshape(*shape, 2)
            tick = pairs[..., 0]
            offset = pairs[..., 1]
        else:  # a Buffer that was filled by hand
            tick = np.arange(np.prod(shape)).reshape(shape)
            offset = np.zeros(shape)
        if not fields.sources:  # these count decisions
            tick = tick * settings_of(self._brain).frame_skip
        return Steps(
            fields.sources,
            self._episodes().astype(int),
            tick,
            offset == 0,
            self._masks(np.arange(self.entries)).reshape(shape) > 0,
            fields["actions"][:].reshape(*shape, -1).astype(self._columns["actions"].dtype),
        )

    def _run_begins(self, key: str) -> np.ndarray:
        """Whether each entry is the first of a pass through an episode. `key` is the setting that asks."""
        changes = np.diff(self._episodes())
        if (changes < 0).any():
            raise UserError(f"{key} needs the demonstrations in order. Do not shuffle the Buffer.")
        return np.append(True, (changes > 0) | self._last_steps("done")[:-1].astype(bool))

    def _gains_by_step(self) -> Field | None:
        """Only a Buffer of MineRL's streams, in single steps, has them."""
        gained = self._fields.gained
        return gained if gained and len(gained) == self.entries and not self._holds_sequences else None

    def require_fit_with(self, settings: ImitationSettings) -> None:
        if settings.transplant_share and self._gains_by_step() is None:
            raise cannot_transplant("MineRL's streams, as demo_to_buffer reads them at sequence_length 1")

    def _donors(self, entries: np.ndarray) -> Donors | None:
        gained = self._gains_by_step()
        if gained is None:  # DAgger's own play
            return None
        follows_gap = np.diff(entries, prepend=-2) > 1
        begins = self._run_begins("transplant_share")[entries] | follows_gap
        actions = self._fields["actions"][:][entries]
        rewards = self._fields["rewards"][:][entries]
        return find_donors(self._brain, entries, actions, gained[:][entries], rewards, begins)

    def weights(self, entries: np.ndarray, settings: ImitationSettings) -> np.ndarray:
        """How often each is drawn."""
        weights = np.ones(len(entries))
        gained = self._fields.gained if settings.rare_gain_weight else None
        if not (settings.stage_balance or gained):
            return weights
        begins = self._run_begins("stage_balance" if settings.stage_balance else "rare_gain_weight")
        if settings.stage_balance:
            rewards = self._fields["rewards"][:].reshape(self.entries, -1)
            weights = stage_weights(rewards, begins, entries, settings.stage_balance)
        if gained and len(gained) == self.entries:
            nearness = rare_gain_nearness(
                gained[:].reshape(self.entries, self._length, gained.shape[-1]), begins
            )
            weights *= 1 + settings.rare_gain_weight * nearness[entries]
        return weights

    def sample_vectors(self, entries: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        return self.sample_steps(entries, rng, _SAMPLED_VECTORS)["vector_obs"]

    def sample_steps(
        self, entries: np.ndarray, rng: np.random.Generator, steps: int = _SAMPLED_FRAMES
    ) -> dict[str, np.ndarray]:
        """Real steps, with no augmentation."""
        sample = self.take(rng.permutation(entries)[: self.entries_for(steps)])
        return {key: sample[key][sample["masks"] > 0] for key in self._columns}

    def _anticipated_actions(self, most_steps: int) -> np.ndarray:
        """(entries, length, branches). An idle step has the next action, if it is within `most_steps`."""
        if "action_mask" in self._columns:
            raise UserError(
                "anticipation could teach a choice that the demonstrations' masks forbid. Set it to 0."
            )
        actions = self._fields["actions"][:].reshape(self.entries * self._length, -1)
        begins = np.zeros((self.entries, self._length), bool)
        begins[:, 0] = self._run_begins("anticipation")
        waits = steps_until(actions.any(axis=1), begins.ravel())
        sources = np.arange(len(actions)) + np.where(waits <= most_steps, waits, 0).astype(int)
        return actions[sources].reshape(self.entries, self._length, -1).astype(self._columns["actions"].dtype)

    def streams(self) -> Iterator[dict[str, np.ndarray]]:
        """Each episode's fields, with a row for each real step. Extra runs are left out."""
        episodes = self._episodes()
        extra_runs = self._run_flags.nonzero()[0]
        keys = [*self._columns, "rewards", "done"]
        for number in np.setdiff1d(episodes, extra_runs):
            entries = np.flatnonzero(episodes == number)
            real = self._masks(entries) > 0
            yield {
                key: values.reshape(len(real), *values.shape[self._axes :])[real]
                for key, values in self._fields.take(entries, keys).items()
            }

    def shuffled(
        self,
        entries: np.ndarray,
        batch_size: int,
        rng: np.random.Generator,
        settings: ImitationSettings,
        skip: int = 0,
    ) -> Iterator[dict[str, np.ndarray]]:
        """Full batches without end, in a new order for each pass. The first `skip` are left out."""
        size = min(self.entries_for(batch_size), len(entries))
        weights = self.weights(entries, settings)
        anticipated = self._anticipated_actions(settings.anticipation) if settings.anticipation else None
        # At least one target, if there is room for the decoy that `draw_plan` adds to each.
        targets = min(max(int(size * settings.transplant_share), 1), size // 2)
        donors = self._donors(entries) if settings.transplant_share and targets else None
        seed = int(rng.integers(2**63))

        def gather(numbered: tuple[int, np.ndarray]) -> dict[str, np.ndarray]:
            """Each batch is seeded by its number, so that neither threads nor a resume change it."""
            number, chosen = numbered
            batch_rng = np.random.default_rng([seed, 1, number])
            plan = draw_plan(donors, targets, batch_rng) if donors else None
            if plan:
                chosen[: len(plan.hosts)] = plan.hosts
            batch = self.take(chosen)
            if anticipated is not None:
                batch["actions"] = anticipated[chosen].reshape(batch["actions"].shape)
            if plan:
                transplant(batch, self._fields["visual_obs0"].take(plan.donors), plan, self._brain)
            self._augment(batch, settings, batch_rng)
            return batch

        order = weighted_batches(entries, weights, size, np.random.default_rng([seed, 2]))
        yield from threaded_map(gather, islice(enumerate(order), skip, None))

    def _augment(
        self, batch: dict[str, np.ndarray], settings: ImitationSettings, rng: np.random.Generator
    ) -> None:
        steps = len(batch["masks"])
        entries = steps // self._length
        cameras = [key for key in batch if key.startswith("visual_obs")]
        if settings.mirror:
            mirrored = rng.random(entries) < 0.5
            rows = np.flatnonzero(mirrored.repeat(self._length))
            mirror_steps(batch, rows, self._brain)
            mirror_steps(next_observations(batch), rows, self._brain)
        if settings.image_dropout:
            gaps = draw_gaps(steps, settings.image_dropout, rng)
            batch |= {key: with_gaps(batch[key], gaps) for key in cameras}
        if is_jittered(settings):
            jitter = draw_jitter(entries, settings, rng)
            batch |= {key: jittered(batch[key], jitter) for key in cameras}
        if settings.vector_dropout:
            batch["vector_scale"] = draw_vector_scales(batch["vector_obs"].shape, settings, rng)


def draw_vector_scales(
    shape: tuple[int, ...], settings: ImitationSettings, rng: np.random.Generator
) -> np.ndarray:
    kept = rng.random(shape, np.float32) >= settings.vector_dropout
    return kept / np.float32(1 - settings.vector_dropout)


def weighted_batches(
    entries: np.ndarray, weights: np.ndarray, size: int, rng: np.random.Generator
) -> Iterator[np.ndarray]:
    edges = np.cumsum(weights * (len(entries) / weights.sum()))
    while True:
        # Evenly spaced draws give each entry its share of a pass, to within one.
        drawn = np.searchsorted(edges[:-1], np.arange(len(entries)) + rng.random(), side="right")
        order = entries[rng.permutation(drawn)]
        for start in range(0, len(order) - size + 1, size):
            yield order[start : start + size]
