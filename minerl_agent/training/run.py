"""What the stages of one training run share."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from minerl_agent.configuration.run_settings import RunSettings
from minerl_agent.train_folder import RunState, Start, TrainFolder
from minerl_agent.training.budget import Deadline, Plan
from minerl_agent.training.preflight.resuming import settings_of_run
from minerl_agent.training.publishing import amount_of_training, choose_model, provenance
from mlagents_wrapper.brain import BrainParameters
from trainers.runtime.checkpoints import checkpoints_in

if TYPE_CHECKING:
    from trainers.trainer import Trainer

_CLONING_PROGRESS = 0.1  # of the progress that is reported to the evaluator


@dataclass
class Run:
    settings: RunSettings
    brain: BrainParameters
    plan: Plan
    folder: TrainFolder
    state: RunState
    deadline: Deadline
    on_progress: Callable[[float], None] | None = None
    original: RunState | None = None
    """The run that this one repeats."""
    resumed_by: Start | None = None
    """It joins the state with the next checkpoint, so a resume that fails at once leaves no trace."""
    _last_save: Deadline = field(default_factory=lambda: Deadline(0))
    _reported: float = -1.0

    @property
    def init_path(self) -> Path | None:
        """The run's own copy. A run of release 0.1.0 has none."""
        if self.settings.init_path and self.folder.init_model.exists():
            return self.folder.init_model
        return self.settings.init_path

    def paths(self, stage: str) -> dict[str, Any]:
        """The settings that give a trainer its first model, and send its files to the stage's folder."""
        folder = self.folder.run / stage
        return {"init_path": self.init_path, "model_path": folder, "summary_path": folder}

    def can_resume(self, stage: str) -> bool:
        return bool(checkpoints_in(self.folder.run / stage))

    def publish(self, complete: bool) -> dict[str, Any]:
        """Returns the file of this run's model, whether that is the train folder's, and why it was chosen."""
        folder = self.folder
        state = self.state
        choice = choose_model(self.settings, folder, state)
        about = provenance(state) | {
            "run": state.run_id,
            "complete": complete,
            "training": amount_of_training(self.settings, folder, state, choice),
            "reason": choice.reason,
        }
        if folder.publish(choice.model, about):
            return {"file": str(folder.model), "published": True, "reason": choice.reason}
        reason = (
            f"{choice.reason} It is in {choice.model}. This run was cut short, so {folder.model} stays: "
            "that had more training, or its training is unknown."
        )
        return {"file": str(choice.model), "published": False, "reason": reason}

    def save(self, trainer: "Trainer") -> None:
        """Checkpoint, and leave a model that testing can play should the run be killed."""
        trainer.policy.about |= provenance(self.state)
        trainer.save_model()
        self.state.seconds = self.deadline.elapsed
        self._note_settings()
        if self.resumed_by:
            self.state.starts.append(self.resumed_by)
            self.resumed_by = None
        self.folder.write_state(self.state)
        self.publish(complete=False)
        self._last_save = Deadline(0)

    def _note_settings(self) -> None:
        """Changed settings are stored only with a checkpoint, so a resume that fails at once alters none."""
        had = settings_of_run(self.state)
        now = self.settings.model_dump(mode="json")
        replaced = {key: value for key, value in had.items() if now.get(key) != value}
        replaced.pop("train_dir", None)  # a folder may be moved
        if replaced:
            self.state.earlier_settings.append(replaced)
        self.state.settings = now

    def after_step(self, stage: str, trainer: "Trainer", deadline: Deadline) -> None:
        # Round down to whole percent, so that a seeded run with ample time does not depend on the clock.
        trainer.time_used = math.floor(100 * deadline.used) / 100
        self.state.stage_seconds[stage] = deadline.elapsed
        if self._last_save.elapsed > self.settings.checkpoint_seconds:
            self.save(trainer)
        if stage == "bc":
            progress = _CLONING_PROGRESS * trainer.progress()
        else:
            progress = _CLONING_PROGRESS + (1 - _CLONING_PROGRESS) * trainer.progress()
        progress = round(progress, 2)
        if self.on_progress and progress > self._reported:
            self._reported = progress
            self.on_progress(progress)
