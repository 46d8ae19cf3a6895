"""Groups runs that differ only in their seed, and ranks the groups."""

import json
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from minerl_agent.experiments.differences import comparable, differences, label
from minerl_agent.experiments.tested_runs import TestedRun

_PATHS = ("init_path", "demo_path", "brain_to_imitate")


class Group(NamedTuple):
    settings: dict[str, Any]
    """Those in which the groups differ."""
    runs: list[TestedRun]

    @property
    def name(self) -> str:
        return label(self.settings) or "all runs"

    @property
    def scores(self) -> np.ndarray:
        """A row for each seed, and a column for each world."""
        return np.array([list(run.scores.values()) for run in self.runs])


def ranked_groups(runs: Sequence[TestedRun]) -> list[Group]:
    """The best group comes first. A model whose run is gone is a group of its own."""
    known = Group({}, [run for run in runs if run.state])
    alike = _split(known, [_without_paths(_settings(run)) for run in known.runs])
    groups = [part for group in alike for part in _with_each_seed_once(group)]
    groups += [Group({}, [run]) for run in runs if not run.state]
    if len(groups) > 1 or not known.runs:
        groups = [group if group.settings else _named_for_folder(group) for group in groups]
    return sorted(groups, key=lambda group: -group.scores.mean())


def _with_each_seed_once(group: Group) -> list[Group]:
    """Splits a group that holds a seed twice: by paths, and then by parent folders, if that helps.

    A run that still repeats a seed becomes a group of its own.
    """
    parts = [group]
    for view in (_settings, _parent_folder):
        finer = []
        for part in parts:
            finer += _split(part, [view(run) for run in part.runs])
        if _count_repeats(finer) < _count_repeats(parts):
            parts = finer
    groups = []
    for part in parts:
        repeats = _repeats(part)
        groups.append(Group(part.settings, [run for run in part.runs if run not in repeats]))
        groups += [_named_for_folder(Group(part.settings, [run])) for run in repeats]
    return groups


def _split(group: Group, views: list[dict[str, Any]]) -> list[Group]:
    """`views` describes each run. Runs with equal views stay together, named for where the views differ."""
    differing = differences(views)
    parts: dict[str, Group] = {}
    for index, run in enumerate(group.runs):
        settings = group.settings | {key: values[index] for key, values in differing.items()}
        parts.setdefault(json.dumps(settings, sort_keys=True), Group(settings, [])).runs.append(run)
    return list(parts.values())


def _repeats(group: Group) -> list[TestedRun]:
    seeds = [run.seed for run in group.runs]
    return [run for index, run in enumerate(group.runs) if run.seed in seeds[:index]]


def _count_repeats(groups: list[Group]) -> int:
    return sum(len(_repeats(group)) for group in groups)


def _parent_folder(run: TestedRun) -> dict[str, Any]:
    return {"folder": str(run.folder.path.parent)}


def _named_for_folder(group: Group) -> Group:
    return Group(group.settings | {"folder": str(group.runs[0].folder.path)}, group.runs)


def _settings(run: TestedRun) -> dict[str, Any]:
    assert run.state
    settings = comparable(run.state.settings, run.state.backend) | {"data_origin": run.state.data_origin}
    settings.pop("seed", None)
    return settings


def _without_paths(values: Any) -> Any:
    """It matters whether a run was given a model or demonstrations, but not where they were kept."""
    if not isinstance(values, dict):
        return values
    return {
        key: "given" if key in _PATHS else _without_paths(value)
        for key, value in values.items()
        if key != "data_root"
    }
