"""Counts the frames that a run will map from the cache, and those that it must first decode into it."""

import logging
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import NamedTuple

from minerl_agent.configuration.backends import Setup, streams_root
from minerl_agent.recording.teacher_cache import teacher_root
from minerl_agent.training.budget import Plan
from mlagents_wrapper.dataset import cache, pruning
from mlagents_wrapper.dataset.curation import curate
from mlagents_wrapper.dataset.discovery import find_streams, streams_of_task
from mlagents_wrapper.dataset.extra import choose_extra, extra_tasks
from mlagents_wrapper.dataset.loading import lease_streams
from mlagents_wrapper.formats.loading import demo_files
from mlagents_wrapper.settings import Curation
from mlagents_wrapper.support.base_settings import expanded
from mlagents_wrapper.support.errors import UserError
from mlagents_wrapper.tasks import get_task, is_minerl

_RECORDED_A_MINUTE = 5_000  # of the run's timeout; far fewer than the teacher records in its share of it


class Frames(NamedTuple):
    kept: int = 0
    uncached: int = 0


def frames_needed(setup: Setup, plan: Plan, demo_paths: list[str]) -> Frames:
    """The stage that loads the streams says what is wrong with them, so this says nothing.

    It leases them all, so that loading one folder cannot prune the frames of the next.
    """
    settings = setup.settings
    counts: list[Frames] = []
    with ExitStack() as cleanup, suppress(UserError, OSError):
        cleanup.callback(logging.disable, logging.root.manager.disable)
        logging.disable(logging.WARNING)
        paths = [path for path in demo_paths if is_minerl(settings.env) and not demo_files(expanded(path))]
        for root in {streams_root(settings, path) or setup.data_root for path in paths}:
            counts += _counts(setup, plan, root)
    return Frames(*map(sum, zip(*counts, strict=True)))


def _counts(setup: Setup, plan: Plan, root: Path | None) -> Iterator[Frames]:
    """With no `root`, the teacher is recorded until each task has its total."""
    settings, folder = setup.settings, root or teacher_root()
    pruning.lease([folder])
    found = find_streams(folder, get_task(settings.env)) if folder.exists() else []
    chosen = settings.imitation.demonstrations
    own = chosen if root else chosen.model_copy(update={"max_total_steps": plan.recorded_steps})
    curations: list[tuple[str, Curation]] = [(settings.env, own), *((each.env, each) for each in chosen.mix)]
    verdicts, in_time = [], _RECORDED_A_MINUTE * settings.budget.timeout_minutes
    for env_id, curation in curations:
        task = get_task(env_id)
        kept = [verdict for verdict in curate(streams_of_task(found, task), curation) if verdict.kept]
        verdicts += kept
        steps, unrecorded = sum(verdict.steps for verdict in kept), 0
        if root is None and curation.streams is None:
            wanted = int(min(curation.max_total_steps or plan.recorded_steps, in_time))
            unrecorded = max(wanted - task.max_steps - steps, 0)  # the stream that passes it is dropped
        yield Frames(unrecorded, unrecorded)
    task = get_task(settings.env)
    extra = [verdict for _, taken in choose_extra(found, verdicts, task, chosen) for verdict in taken]
    lease_streams(verdicts := verdicts + extra)
    if root is None:
        multiple = sum(extra_tasks(task, chosen).values())
        wanted = int(min(multiple * (plan.recorded_steps - task.max_steps), in_time)) - 2 * task.max_steps
        yield Frames(unrecorded := max(wanted - sum(each.steps for each in extra), 0), unrecorded)
    yield from (Frames(each.steps, cache.missing_frames(each.stream, each.steps)) for each in verdicts)
