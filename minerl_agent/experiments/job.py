"""One run of a sweep: what is left to do in its folder, and doing it."""

import json
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from filelock import FileLock

from minerl_agent.configuration.backends import Setup, setup_for_training, streams_root
from minerl_agent.configuration.flags import Flags
from minerl_agent.recording.teacher_cache import record_enough
from minerl_agent.scoring.command import evaluate_model
from minerl_agent.scoring.result_file import stored_result
from minerl_agent.train_folder import TrainFolder
from minerl_agent.training.budget import make_plan
from minerl_agent.training.pipeline import train_model
from mlagents_wrapper.support.files import cache_root
from mlagents_wrapper.tasks import get_task, is_minerl

LOG_NAME = "sweep.log"
# Made when training has returned. The model cannot tell a run that its clock ended from one that was killed.
_TRAINED = "run/.trained"


@dataclass(frozen=True)
class Job:
    path: Path
    settings: dict[str, Any]
    """All of them, so that neither a config edited meanwhile nor a node's variables change the run."""
    worlds: range
    plugins: tuple[str, ...]

    def flags(self) -> Flags:
        values = self.settings | {"ray_address": None}  # on a node, the envs stay beside their trainer
        assignments = (f"{key}={json.dumps(value, ensure_ascii=False)}" for key, value in values.items())
        # Some config must be named, or diamond.yaml has a say. Every key of this one is replaced.
        return Flags("gymnasium", tuple(assignments), train_dir=self.path)

    def is_trained(self) -> bool:
        return (self.path / _TRAINED).exists() and TrainFolder(self.path).model.exists()

    def result(self) -> dict[str, Any] | None:
        """None until the finished model has been tested on the sweep's worlds."""
        result = stored_result(TrainFolder(self.path)) if self.is_trained() else None
        if not result or "custom_start" in result or result["env"] != self.settings["env"]:
            return None
        return result if [episode["seed"] for episode in result["episodes"]] == list(self.worlds) else None


def train_and_test(job: Job) -> None:
    flags = job.flags()
    job.path.mkdir(parents=True, exist_ok=True)
    with FileLock(job.path / ".job.lock"):  # the run of a sweep that was just killed may still be saving
        if not job.is_trained():
            _record_teacher(setup_for_training(flags))
            train_model(flags, resume=TrainFolder(job.path).read_state() is not None)
            (job.path / _TRAINED).touch()
        evaluate_model(replace(flags, seed=job.worlds.start, episodes=len(job.worlds)))


def _record_teacher(setup: Setup) -> None:
    """One run records while the others wait. It comes before training, so that no run's clock pays for it."""
    settings = setup.settings
    paths = [settings.cloned_path] * settings.clones + settings.online_demo_paths
    if not is_minerl(settings.env) or setup.data_root or all(streams_root(settings, path) for path in paths):
        return
    steps = make_plan(settings, True, get_task(settings.env).max_steps).recorded_steps
    chosen, workers = settings.imitation.demonstrations, settings.pool.num_workers
    with FileLock(cache_root() / "teacher.lock"):
        for mixed in chosen.mix:
            record_enough(mixed.env, mixed, mixed.max_total_steps or steps, lambda: False, workers)
        record_enough(settings.env, chosen, steps, lambda: False, workers)
