"""Finds the runs to compare, and refuses those whose scores mean different things."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from minerl_agent.scoring.result_file import stored_result
from minerl_agent.train_folder import RunState, TrainFolder
from mlagents_wrapper.support.base_settings import listed
from mlagents_wrapper.support.errors import UserError
from trainers.runtime.model_file import read_stored


class TestedRun(NamedTuple):
    folder: TrainFolder
    state: RunState | None
    """None unless it is of the run that made the model."""
    complete: bool
    result: dict[str, Any]
    scores: dict[int, float]
    """By world, in order."""
    infos: list[dict[str, float]]
    """Each episode's last `info`. A MineRL task has none, and nor has a test by an earlier release."""

    @property
    def seed(self) -> int | None:
        return self.state.settings.get("seed") if self.state else None


def is_train_folder(path: Path) -> bool:
    folder = TrainFolder(path)
    return folder.model.is_file() or (folder.run / "state.json").is_file() or (path / ".job.lock").exists()


def read_runs(paths: Sequence[Path]) -> tuple[list[TestedRun], list[dict[str, str]]]:
    """The runs that can be ranked, and why each of the others is left out."""
    # A folder that is named twice counts once.
    folders = {folder.resolve(): folder for path in paths for folder in _train_folders(path)}
    runs: dict[str, TestedRun] = {}
    left_out = []
    for path in folders.values():
        try:
            run = _read(TrainFolder(path))
            model = run.result["model"]
            if model in runs:
                raise UserError(f"Its model is a copy of the one in {runs[model].folder.path}.")
            runs[model] = run
        except UserError as error:
            left_out.append({"folder": str(path), "reason": str(error)})
    if not runs:
        reasons = listed([each["folder"] for each in left_out], 3)
        raise UserError(f"There is no score to compare in {reasons}. {left_out[0]['reason']}")
    _require_same_test(list(runs.values()))
    return list(runs.values()), left_out


def _train_folders(path: Path) -> list[Path]:
    if not path.is_dir():
        raise UserError(f"There is no folder {path}. Name train folders, or a sweep's --output.")
    if is_train_folder(path):
        return [path]
    found = sorted(filter(is_train_folder, path.iterdir()))
    if not found:
        raise UserError(f"{path} is no train folder, and holds none. Name one, or a sweep's --output.")
    return found


def _read(folder: TrainFolder) -> TestedRun:
    if not folder.model.exists():
        raise UserError("It has no model yet.")
    result = stored_result(folder)
    if not result:
        raise UserError(
            "It has no test of its present model. Run `minerl-agent test` with it as --train-dir."
        )
    try:
        scores = dict(sorted((int(each["seed"]), float(each["score"])) for each in result["episodes"]))
        infos = [_numbers(each["info"]) for each in result["episodes"] if "info" in each]
        whole = np.isfinite(list(scores.values())).all() and {"backend", "env"} <= result.keys()
    except (ValueError, LookupError, TypeError, AttributeError):
        whole = False
    if not whole:
        raise UserError("Its test/result.json is damaged. Run `minerl-agent test` with it as --train-dir.")
    about = read_stored(folder.model).header["about"]
    state = folder.read_state()
    if state and state.run_id != about.get("run"):
        state = None
    return TestedRun(folder, state, about.get("complete", True), result, scores, infos)


def _numbers(info: dict[str, Any]) -> dict[str, float]:
    return {key: float(value) for key, value in info.items()}


def _require_same_test(runs: list[TestedRun]) -> None:
    for run in runs:
        if "custom_start" in run.result:
            raise UserError(
                f"{run.folder.path} was tested from a custom start, so its score is not ranked. Test it "
                "again from the usual start, or leave it out."
            )
    aspects: dict[str, tuple[Callable[[TestedRun], Any], str]] = {
        "backends": (backend_of, "Test them with the same --backend, on the same game."),
        "envs": (lambda run: run.result["env"], "Compare each env's runs apart."),
        "worlds": (worlds_of, "Test them with the same --seed and --episodes."),
    }
    first = runs[0]
    for name, (aspect, fix) in aspects.items():
        for run in runs:
            if aspect(run) != aspect(first):
                raise UserError(
                    f"Scores from different {name} cannot be ranked: {first.folder.path} has "
                    f"{aspect(first)}, and {run.folder.path} has {aspect(run)}. {fix}"
                )


def backend_of(run: TestedRun) -> str:
    backend = str(run.result["backend"])
    return f"{backend} served by the embedded world" if run.result.get("served") else backend


def worlds_of(run: TestedRun) -> str:
    worlds = list(run.scores)
    in_a_row = len(worlds) > 1 and worlds[-1] - worlds[0] == len(worlds) - 1
    return f"{worlds[0]} to {worlds[-1]}" if in_a_row else ", ".join(map(str, worlds))
