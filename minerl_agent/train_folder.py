"""The train folder: the model, the run that is making the next one, and what they replaced."""

import json
import logging
import os
import shutil
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from pydantic import BaseModel, Field

from mlagents_wrapper.support.errors import UserError
from mlagents_wrapper.support.files import atomic_write, exclusively
from trainers.runtime.model_file import MODEL_NAME, read_stored, write_stored

log = logging.getLogger("minerl_agent")
FORMAT_VERSION = 1
_RUN_CONTENTS = {"bc", "ppo", "online_bc", "validated"}


class Start(BaseModel):
    """One time that a run was begun or resumed. Checksums are SHA-256."""

    command: str
    version: str
    commit: str | None
    code: str
    plugins: dict[str, str]
    platform: str
    libraries: dict[str, str]


class RunState(BaseModel):
    """run/state.json: what `--resume` and the report need to know."""

    format_version: int = FORMAT_VERSION
    run_id: str = Field(default_factory=lambda: uuid.uuid4().hex)
    backend: str
    served: bool = False
    """The minerl backend's game was the embedded world."""
    settings: dict[str, Any]
    """Those of its latest checkpoint."""
    earlier_settings: list[dict[str, Any]] = []
    """For each time that it resumed with other settings, the values that it had had."""
    sources: list[str] = []
    """What its first settings were built from."""
    starts: list[Start] = []
    checksums: dict[str, str] = {}
    """Of the models and the demonstrations that it read, by path."""
    init_training: dict[str, int] | None = None
    """How much training the model at `init_path` had, if that is known."""
    data_origin: str = "none"
    demo_steps: int = 0
    extra_steps: int = 0
    streams: list[dict[str, Any]] = []
    extra_streams: list[dict[str, Any]] = []
    held_out: dict[str, Any] | None = None
    cloned: bool = False
    ticks: int = 0
    """Played, or reserved by a run that may have been killed before it played them."""
    instances: int = 0
    validations: list[dict[str, Any]] = []
    validation_seconds: float = 0.0
    """How long the latest one took."""
    whole_validations: bool = False
    """Runs of release 0.1.0 cut a validation's episodes at `stall_ticks`."""
    seconds: float = 0.0
    """Spent in all, up to the last checkpoint of each time that it ran."""
    stage_seconds: dict[str, float] = {}
    shortened: bool = False
    """The clock cut the cloning short."""
    short_of_data: bool = False
    """The clock or the disk cut the demonstrations short."""


class TrainFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.model = self.path / MODEL_NAME
        self.run = self.path / "run"
        self.config = self.run / "config.yaml"
        self.init_model = self.run / "init.npz"
        """A copy of the model at `init_path`, which may be replaced or moved while the run lasts."""
        self.test = self.path / "test"
        self.custom_test = self.test / "custom-start"
        self.videos = self.path / "videos"
        self.report = self.path / "report.html"
        self._state_file = self.run / "state.json"
        self._aside: Path | None = None

    def stage_model(self, stage: str) -> Path:
        return self.run / stage / MODEL_NAME

    def validated_model(self, step: int) -> Path:
        """Step 0 is the model that play began from. If that is a clone of `init_path`, -1 is the original."""
        return self.run / "validated" / f"{step}.npz"

    @contextmanager
    def locked(self) -> Iterator[None]:
        """A command that is refused leaves no lock file and no folder of its own behind."""
        lock = self.path / ".lock"
        is_new_lock = not os.path.lexists(lock)
        new_folders = [folder for folder in lock.parents if not os.path.lexists(folder)]
        with exclusively(lock, f"Another run is training in {self.path}. Wait for it, or pass --train-dir."):
            try:
                yield
            except UserError:
                if is_new_lock:
                    lock.unlink(missing_ok=True)
                _remove_empty_folders(new_folders)
                raise

    def has_saved(self) -> bool:
        """Whether any stage of the run has a model or a checkpoint."""
        return any(self.run.glob("*/**/*.npz"))

    def run_is_finished(self) -> bool:
        """Whether the run here has published a complete model."""
        about = self.about_model()
        try:
            state = self.read_state()
        except UserError:
            return False
        return bool(state and about.get("run") == state.run_id and about.get("complete"))

    @contextmanager
    def new_run(self, state: RunState) -> Iterator[Path | None]:
        """Yields where the earlier run was put aside. It comes back if this one fails with nothing saved."""
        strays = {path.name for path in self.run.glob("[!.]*")} - _RUN_CONTENTS
        if strays and not self._state_file.exists():
            raise UserError(
                f"{self.run} holds {min(strays)}, and is no run of ours. Pass another --train-dir."
            )
        earlier = None
        if self.run.exists():
            earlier = self.run.rename(self._aside_folder() / self.run.name)
            log.info("The earlier run is kept as %s.", earlier)
        try:
            self.write_state(state)
            yield earlier
        except BaseException as error:
            has_spent = state.ticks or state.instances  # --resume must go on counting these
            is_refused = isinstance(error, UserError) and not has_spent
            if (earlier or is_refused) and not self.has_saved():
                shutil.rmtree(self.run, ignore_errors=True)
                self._bring_back(earlier)
            raise

    def _bring_back(self, earlier: Path | None) -> None:
        if earlier:
            earlier.rename(self.run)
            _remove_empty_folders([earlier.parent, earlier.parent.parent])
            log.info("The earlier run is back in %s.", self.run)

    def read_state(self) -> RunState | None:
        path = self._state_file
        if not path.exists():
            return None
        try:
            state = RunState.model_validate(json.loads(path.read_bytes()))
        except (ValueError, RecursionError):
            raise UserError(
                f"{path} is damaged. Train without --resume; the old run is kept aside."
            ) from None
        if state.format_version > FORMAT_VERSION:
            raise UserError(f"{path} was written by a later release. Upgrade this one.")
        return state

    def write_state(self, state: RunState) -> None:
        with atomic_write(self._state_file) as file:
            file.write(json.dumps(state.model_dump(), indent=1).encode())  # a path need not be UTF-8

    def about_model(self) -> dict[str, Any]:
        """What the model says of its training. Empty if there is none, or it cannot be read."""
        try:
            return read_stored(self.model).header["about"]
        except UserError:
            return {}

    def publish(self, model: Path, about: dict[str, Any]) -> bool:
        """Make `model` the one that testing plays. Returns False if the present one stays.

        A run that is not complete replaces another's model only if that is known to have had no more
        training. The model that is replaced is kept, unless it was this run's own stand-in.
        """
        header, arrays, _ = read_stored(model)
        if self.model.exists():
            old = self.about_model()
            is_own = old.get("run") == about["run"]
            may_replace = about["complete"] or is_own or _covers(about["training"], old.get("training"))
            if not may_replace:
                return False
            if old.get("complete") or not is_own:
                kept = self._aside_folder() / MODEL_NAME
                copy_file(self.model, kept)
                log.info("The earlier model is kept as %s.", kept)
        header["about"] |= about
        write_stored(self.model, header, arrays)
        return True

    def _aside_folder(self) -> Path:
        if self._aside is None or (self._aside / MODEL_NAME).exists():
            stamp = time.strftime("%Y-%m-%d_%H-%M-%S")
            twins = len(list(self.path.glob(f"previous/{stamp}*")))
            self._aside = self.path / "previous" / (f"{stamp}_{twins}" if twins else stamp)
            self._aside.mkdir(parents=True)
        return self._aside


def copy_file(source: Path, target: Path) -> None:
    with atomic_write(target) as file:
        file.write(source.read_bytes())


def _covers(training: dict[str, int] | None, other: dict[str, int] | None) -> bool:
    """Whether `training` is known to be at least the `other` by every measure."""
    if not training or not other:
        return False
    return all(training.get(measure, 0) >= amount for measure, amount in other.items())


def _remove_empty_folders(folders: list[Path]) -> None:
    with suppress(OSError):
        for folder in folders:
            folder.rmdir()
