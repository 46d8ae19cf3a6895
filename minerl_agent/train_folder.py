"""The train folder: the model, the run that is making the next one, and what they replaced."""

import json
import logging
import shutil
import time
import uuid
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import Any

from pydantic import BaseModel, Field

from mlagents_wrapper.support.errors import UserError
from mlagents_wrapper.support.files import atomic_write, exclusively
from trainers.runtime.model_file import MODEL_NAME, read_stored, write_stored

log = logging.getLogger("minerl_agent")
FORMAT_VERSION = 1
_RUN_CONTENTS = {"bc", "ppo", "online_bc", "validated"}


class RunState(BaseModel):
    """run/state.json: what `--resume` and the report need to know."""

    format_version: int = FORMAT_VERSION
    run_id: str = Field(default_factory=lambda: uuid.uuid4().hex)
    backend: str
    served: bool = False
    """The minerl backend's game was the embedded world."""
    settings: dict[str, Any]
    data_origin: str = "none"
    demo_steps: int = 0
    extra_steps: int = 0
    streams: list[dict[str, Any]] = []
    held_out: dict[str, Any] | None = None
    cloned: bool = False
    ticks: int = 0
    """Played, or reserved by a run that may have been killed before it played them."""
    instances: int = 0
    validations: list[dict[str, Any]] = []
    seconds: float = 0.0
    """Spent in all, up to the last checkpoint of each time that it ran."""
    stage_seconds: dict[str, float] = {}
    shortened: bool = False
    """The clock cut a stage short."""


class TrainFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.model = self.path / MODEL_NAME
        self.run = self.path / "run"
        self.test = self.path / "test"
        self.custom_test = self.test / "custom-start"
        self.videos = self.path / "videos"
        self.report = self.path / "report.html"
        self._state_file = self.run / "state.json"
        self._aside: Path | None = None

    def locked(self) -> AbstractContextManager[None]:
        refusal = f"Another run is training in {self.path}. Wait for it, or pass --train-dir."
        return exclusively(self.path / ".lock", refusal)

    @contextmanager
    def new_run(self, state: RunState) -> Iterator[Path | None]:
        """Yields where the earlier run was put aside. It comes back if this one fails with nothing saved."""
        if (
            strays := {path.name for path in self.run.glob("[!.]*")} - _RUN_CONTENTS
        ) and not self._state_file.exists():
            raise UserError(
                f"{self.run} holds {min(strays)}, and is no run of ours. Pass another --train-dir."
            )
        earlier = self.run.rename(self._aside_folder() / self.run.name) if self.run.exists() else None
        try:
            self.write_state(state)
            yield earlier
        except BaseException:
            if earlier and not any(self.run.rglob("*.npz")):
                shutil.rmtree(self.run, ignore_errors=True)
                earlier.rename(self.run)
                with suppress(OSError):  # they hold other runs
                    earlier.parent.rmdir()
                    earlier.parent.parent.rmdir()
            raise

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

    def publish(self, model: Path, about: dict[str, Any]) -> bool:
        """Make `model` the one that testing plays, unless it is cut short and that one got further.

        The model that it replaces is kept, unless that was this run's own stand-in.
        """
        header, arrays, _ = read_stored(model)
        try:
            old = read_stored(self.model).header["about"]
        except UserError:
            old = {}
        got_further = old.get("run") != about["run"] and old.get("ticks", 0) > about["ticks"]
        if (old.get("complete") or got_further) and not about["complete"]:
            return False
        if self.model.exists() and (old.get("complete") or old.get("run") != about["run"]):
            kept = self._aside_folder() / MODEL_NAME
            with atomic_write(kept) as file:
                file.write(self.model.read_bytes())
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
