"""Plays a model's whole episodes in the embedded world, as `minerl-agent test` does without its videos."""

import hashlib
from pathlib import Path
from typing import TYPE_CHECKING

from minerl_agent.resources.pools import usual_workers
from minerl_agent.scoring.episodes import play_episodes
from mlagents_wrapper.brain import EpisodeRecord, settings_of
from mlagents_wrapper.workers.env_group import EnvSpec
from mlagents_wrapper.workers.env_pool import EnvPool
from mlagents_wrapper.workers.processes import InlineWorker, Worker
from trainers.runtime.model_file import model_file

if TYPE_CHECKING:
    from trainers import Policy

TUNING_WORLD = 20_000
"""The first of the worlds that settings are chosen on. No published score is theirs."""
_ENVS = 64
_PATIENCE_SECONDS = 30


def open_worlds(
    policy: "Policy", workers: int | None, envs: int = _ENVS, factory: str = "minerl_sim:make", **spec: object
) -> EnvPool:
    """`spec` has other fields of EnvSpec. With no workers, the envs are in this process."""
    each = EnvSpec(factory, policy.brain.brain_name, settings_of(policy.brain), **spec)
    start_worker = InlineWorker if workers == 0 else Worker
    groups = usual_workers() if workers is None else max(workers, 1)
    return EnvPool(each, envs, groups, patience=_PATIENCE_SECONDS, start_worker=start_worker)


def play(model: Path, worlds: range, workers: int | None = None, **spec: object) -> list[EpisodeRecord]:
    from trainers import Policy  # here, so that a benchmark's workers do not load TensorFlow

    policy = Policy.load(model)
    with open_worlds(policy, workers, **spec) as pool:
        return play_episodes(pool, policy, worlds, "Playing") or []


def digest_of(model: Path) -> str:
    """To name what is stored for it."""
    return hashlib.sha256(model_file(model).read_bytes()).hexdigest()[:12]
