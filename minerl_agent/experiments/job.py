"""One run of a sweep: what is left to do in its folder, and doing it."""

import json
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from filelock import FileLock

from minerl_agent.configuration.backends import Setup, setup_for_training, streams_root
from minerl_agent.configuration.flags import Flags
from minerl_agent.configuration.precedence import VARIABLES
from minerl_agent.configuration.run_settings import RunSettings
from minerl_agent.scoring.command import evaluate_model
from minerl_agent.scoring.result_file import stored_result
from minerl_agent.train_folder import TrainFolder
from minerl_agent.training.demonstrations import record_teacher
from minerl_agent.training.pipeline import train_model
from mlagents_wrapper.support.errors import UserError
from mlagents_wrapper.support.files import cache_root
from mlagents_wrapper.tasks import is_minerl

LOG_NAME = "sweep.log"
# This file marks that training is over. The model looks the same whether the run timed out or was killed.
_TRAINED = "run/.trained"


@dataclass(frozen=True)
class Job:
    path: Path
    settings: dict[str, Any]
    """All of them, so that neither a config edited meanwhile nor a node's variables change the run."""
    worlds: range
    plugins: tuple[str, ...]
    command: tuple[str, ...] = ()
    """The sweep's own."""

    def flags(self) -> Flags:
        values = self.settings | {"ray_address": None}  # on a node, the envs stay beside their trainer
        keys = dict.fromkeys(key.partition(".")[0] for key in VARIABLES.values())  # so that no variable wins
        assignments = (f"{key}={json.dumps(values[key], ensure_ascii=False)}" for key in keys)
        return Flags(assignments=tuple(assignments), train_dir=self.path, command=self.command, stored=values)

    def is_trained(self) -> bool:
        if not (self.path / _TRAINED).exists():
            return False
        folder = TrainFolder(self.path)
        state = folder.read_state()
        return state is not None and folder.about_model().get("run") == state.run_id

    def result(self) -> dict[str, Any] | None:
        """None until the finished model has been tested on the sweep's worlds."""
        result = stored_result(TrainFolder(self.path)) if self.is_trained() else None
        if not result or "custom_start" in result or result["env"] != self.settings["env"]:
            return None
        played = [episode["seed"] for episode in result["episodes"]]
        return result if played == list(self.worlds) else None


def train_and_test(job: Job, modules: tuple[str, ...] = ()) -> None:
    """`modules` are the job's plugins, which have been imported."""
    flags = replace(job.flags(), plugins=modules)
    job.path.mkdir(parents=True, exist_ok=True)
    with FileLock(job.path / ".job.lock"):  # the run of a sweep that was just killed may still be saving
        if not job.is_trained():
            _record_teacher(setup_for_training(RunSettings.parse(flags.stored), flags))
            model = train_model(flags, resume=TrainFolder(job.path).read_state() is not None)["model"]
            if not model["published"]:
                raise UserError(
                    f"This run was cut short, and {job.path} holds another run's model. Move that away."
                )
            (job.path / _TRAINED).touch()
        evaluate_model(replace(flags, seed=job.worlds.start, episodes=len(job.worlds)))


def _record_teacher(setup: Setup) -> None:
    """One run records while the others wait. It comes before training, so that no run's clock pays for it."""
    settings = setup.settings
    if not is_minerl(settings.env) or setup.data_root:
        return
    if all(streams_root(settings, path) for path in settings.demo_paths):
        return
    with FileLock(cache_root() / "teacher.lock"):
        record_teacher(settings, lambda: False)
