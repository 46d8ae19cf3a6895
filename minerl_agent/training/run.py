"""What the stages of one training run share."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from minerl_agent.configuration.run_settings import RunSettings
from minerl_agent.train_folder import RunState, TrainFolder
from minerl_agent.training.budget import Deadline, Plan
from minerl_agent.training.choice import best_validation
from mlagents_wrapper.brain import BrainParameters
from trainers.runtime.checkpoints import checkpoints_in
from trainers.runtime.model_file import MODEL_NAME, read_stored
from trainers.settings import TrainerSettings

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
    _last_save: Deadline = field(default_factory=lambda: Deadline(0))
    _reported: float = -1.0

    def parameters(self, stage: str, **changes: Any) -> TrainerSettings:
        folder = self.folder.run / stage
        return self.settings.for_trainer(model_path=folder, summary_path=folder, **changes)

    def can_resume(self, stage: str) -> bool:
        return bool(checkpoints_in(self.folder.run / stage))

    def model_of(self, stage: str) -> Path:
        return self.folder.run / stage / MODEL_NAME

    def validated_model(self, step: int) -> Path:
        return self.folder.run / "validated" / f"{step}.npz"

    def best_validation(self) -> dict[str, Any] | None:
        return best_validation(self.state.validations, self.settings.env)

    def chosen_model(self) -> Path:
        """The best on validation or, until something has been compared with the clone, the latest."""
        improved = self.model_of(self.settings.online_stage)
        last = max((entry["step"] for entry in self.state.validations), default=0)
        # A run that goes on with validation off has nothing to compare its new steps by.
        compared = last and (
            self.plan.validation_episodes or read_stored(improved).header["about"]["step"] <= last
        )
        if compared and (best := self.best_validation()):
            return self.validated_model(best["step"])
        return improved if improved.exists() else self.model_of("bc")

    def publish(self, complete: bool) -> bool:
        about = {"backend": self.state.backend, "data_origin": self.state.data_origin, "complete": complete}
        about |= {"run": self.state.run_id, "served": self.state.served, "ticks": self.state.ticks}
        return self.folder.publish(self.chosen_model(), about)

    def save(self, trainer: "Trainer") -> None:
        """Checkpoint, and leave a model that testing can play should the run be killed."""
        trainer.save_model()
        self.state.seconds = self.deadline.elapsed
        self.folder.write_state(self.state)
        self.publish(complete=False)
        self._last_save = Deadline(0)

    def after_step(self, stage: str, trainer: "Trainer", deadline: Deadline) -> None:
        # In whole percent, so that the clock leaves the weights of a run with ample time repeatable.
        trainer.time_used = math.floor(100 * deadline.used) / 100
        self.state.stage_seconds[stage] = deadline.elapsed
        if self._last_save.elapsed > self.settings.checkpoint_seconds:
            self.save(trainer)
        begins, ends = (0, _CLONING_PROGRESS) if stage == "bc" else (_CLONING_PROGRESS, 1)
        progress = round(begins + (ends - begins) * trainer.progress(), 2)
        if self.on_progress and progress > self._reported:
            self._reported = progress
            self.on_progress(progress)
