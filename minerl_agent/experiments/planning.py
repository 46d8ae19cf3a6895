"""Turns a grid into jobs, and finds the mistakes in all of them before any starts."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from minerl_agent.configuration.backends import Setup
from minerl_agent.configuration.flags import Flags
from minerl_agent.configuration.unused_keys import refuse_unused
from minerl_agent.experiments.differences import as_text, comparable, differences, label
from minerl_agent.experiments.grid import combinations, folder_name
from minerl_agent.experiments.job import Job
from minerl_agent.train_folder import TrainFolder
from minerl_agent.training.demonstrations import check_demonstrations
from minerl_agent.training.preflight.settling import settle
from minerl_agent.training.provenance import code_checksum, plugin_checksums
from mlagents_wrapper.support.base_settings import brief, listed
from mlagents_wrapper.support.errors import UserError

log = logging.getLogger("minerl_agent")


def plan_jobs(
    flags: Flags, grid: Sequence[str], seeds: int, test_seed: int, output: Path, plugins: tuple[str, ...]
) -> list[Job]:
    """The jobs go seed by seed, so that a sweep that is stopped early has tried every combination."""
    if flags.train_dir:
        raise UserError("Each run of a sweep has a train folder of its own. Say where with --output.")
    planned = _checked_combinations(flags, grid, seeds, test_seed)
    _, first = planned[0]
    worlds = range(test_seed, test_seed + first.settings.episodes)
    jobs = []
    for number in range(seeds):
        for combination, setup in planned:
            seed = setup.settings.seed + number
            settings = setup.settings.model_dump(mode="json") | {"seed": seed}
            job = Job(output / folder_name(combination, seed), settings, worlds, plugins, flags.command)
            _require_no_other_run(job, setup.backend)
            jobs.append(job)
    _warn_of_other_code(jobs, flags)
    return jobs


def _checked_combinations(
    flags: Flags, grid: Sequence[str], seeds: int, test_seed: int
) -> list[tuple[dict[str, str], Setup]]:
    planned: list[tuple[dict[str, str], Setup]] = []
    unused_in_each: list[dict[str, str]] = []
    with _each_notice_once():
        for combination in combinations(grid, seeds):
            try:
                setup, unused = _checked_setup(flags, combination)
                unused_in_each.append(unused)
                for seed in (setup.settings.seed + seeds - 1, test_seed):
                    setup.settings.replace(seed=seed)  # it refuses a seed that is out of range
            except UserError as error:
                if not grid:
                    raise
                raise UserError(f"With {brief(label(combination), 200)}: {error}") from None
            for other, other_setup in planned:
                if other_setup.settings == setup.settings:
                    raise UserError(
                        f"{label(other)} and {label(combination)} give the same settings. Drop one, or the "
                        "flag that overrides them."
                    )
            planned.append((combination, setup))
    # A grid may switch a part off in some of its runs.
    unused_in_all = set.intersection(*map(set, unused_in_each))
    refuse_unused({key: reason for key, reason in unused_in_each[0].items() if key in unused_in_all})
    return planned


def _checked_setup(flags: Flags, combination: dict[str, str]) -> tuple[Setup, dict[str, str]]:
    """Also returns the keys that would have no effect."""
    flags = replace(flags, assignments=(*flags.assignments, *map("=".join, combination.items())))
    setup, brain, _, _, unused = settle(flags)
    if setup.backend == "none":
        raise UserError("A sweep scores its runs, and there is no game to play. Pass --backend sim.")
    if not setup.settings.pool.ray_address:  # the files may be on the nodes alone
        check_demonstrations(setup, brain)
    return setup, unused


def _require_no_other_run(job: Job, backend: str) -> None:
    state = TrainFolder(job.path).read_state()
    if not state:
        return
    found = differences([comparable(state.settings, state.backend), comparable(job.settings, backend)])
    if found:
        key, (before, now) = next(iter(found.items()))
        raise UserError(
            f"{job.path} holds a run with {key} = {brief(as_text(before))}, where this sweep has "
            f"{brief(as_text(now))}. Pass another --output, or move that run away."
        )


def _warn_of_other_code(jobs: Sequence[Job], flags: Flags) -> None:
    others = []
    for job in jobs:
        state = TrainFolder(job.path).read_state()
        if state is None:
            continue
        present = code_checksum(), plugin_checksums(flags.plugins, job.settings["env"])
        if not state.starts or any((start.code, start.plugins) != present for start in state.starts):
            others.append(job.path.name)
    if others:
        log.warning(
            "These runs were made by other code or plugins, or do not say which, and are reused: %s. "
            "To train them with the present code, pass another --output.",
            listed(others),
        )


@contextmanager
def _each_notice_once() -> Iterator[None]:
    """Without this, every combination would announce its backend."""
    said: set[str] = set()

    def is_new(record: logging.LogRecord) -> bool:
        known = record.getMessage() in said
        said.add(record.getMessage())
        return not known

    log.addFilter(is_new)
    try:
        yield
    finally:
        log.removeFilter(is_new)
