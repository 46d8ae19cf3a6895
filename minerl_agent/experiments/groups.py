"""Groups runs that differ only in their seed, and ranks the groups."""

import json
from collections.abc import Callable, Sequence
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
    """The best first. A model whose run is gone stands alone."""
    known = [run for run in runs if run.state]
    differing, groups = _told_apart(known), dict[str, Group]()
    for index, run in enumerate(known):
        settings = {key: values[index] for key, values in differing.items()}
        groups.setdefault(json.dumps(settings, sort_keys=True), Group(settings, [])).runs.append(run)
    alone = [Group({"folder": str(run.folder.path)}, [run]) for run in runs if not run.state]
    if alone and not differing:
        groups = {key: Group({"folder": str(g.runs[0].folder.path)}, g.runs) for key, g in groups.items()}
    return sorted([*groups.values(), *alone], key=lambda group: -group.scores.mean())


def _told_apart(runs: list[TestedRun]) -> dict[str, list[Any]]:
    """A group holds a seed once. Where the settings do not see to that, paths count, and then folders."""
    settings = [
        comparable(state.settings, state.backend) | {"data_origin": state.data_origin}
        for run in runs
        if (state := run.state)
    ]
    seeds = [each.pop("seed", None) for each in settings]
    views: list[Callable[[dict[str, Any], TestedRun], dict[str, Any]]] = [
        lambda values, _: _without_paths(values),
        lambda values, _: values,
        lambda values, run: values | {"folder": str(run.folder.path.parent)},
        lambda values, run: values | {"folder": str(run.folder.path)},
    ]
    for view in views:
        seen = list(map(view, settings, runs))
        if len({json.dumps(pair, sort_keys=True) for pair in zip(seeds, seen, strict=True)}) == len(runs):
            break
    return differences(seen)


def _without_paths(values: Any) -> Any:
    """Whether a run starts from a model matters, wherever that was kept."""
    if not isinstance(values, dict):
        return values
    return {
        key: "given" if key in _PATHS else _without_paths(value)
        for key, value in values.items()
        if key != "data_root"
    }
