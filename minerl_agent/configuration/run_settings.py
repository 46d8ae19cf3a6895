"""Everything that a config file can say."""

from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field

from mlagents_wrapper.settings import Recovery, WrapperSettings
from mlagents_wrapper.support.base_settings import (
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    Settings,
    UserPath,
)
from mlagents_wrapper.tasks import DEFAULT_ENV, is_minerl
from trainers.settings import Schedule, TrainerSettings

# Each use of worlds has its own range of seeds, so a test world was never seen in training or tuning.
TEST_WORLDS = 0
RECORDING_WORLDS = 1_000_000_000
VALIDATION_WORLDS = 2_000_000_000
TRAINING_WORLDS = 3_000_000_000
LEARNERS = {"ppo": "PPO", "mappo": "MAPPO", "online_bc": "DAgger"}
"""What to call each trainer that learns by playing."""
_RESET_TICKS = 5  # the evaluator counts about four
_SHORT_EPISODE_TICKS = 500
_FIRST_RESETS = 40


class Budget(Settings):
    """The limits on training. The defaults are the 2019 competition's."""

    max_ticks: NonNegativeInt = 8_000_000
    max_instances: PositiveInt = 5
    timeout_minutes: PositiveFloat = 4 * 24 * 60


class Cloning(Settings):
    """The BC stage's own values for keys that PPO uses too."""

    max_steps: NonNegativeInt
    batch_size: PositiveInt = 128
    learning_rate: PositiveFloat = 5e-4
    learning_rate_schedule: Schedule = "linear"
    max_gradient_norm: PositiveFloat = 5.0
    summary_freq: PositiveInt = 500


class Validation(Settings):
    """The clone, and PPO after each of `rounds` equal parts, play the same worlds. The best is saved."""

    episodes: NonNegativeInt = 0
    rounds: PositiveInt = 1


class RunSettings(TrainerSettings):
    env: str = DEFAULT_ENV
    backend: Literal["auto", "minerl", "sim"] = "auto"
    data_root: UserPath | None = None
    train_dir: UserPath = Path("train")
    seed: Annotated[NonNegativeInt, Field(lt=RECORDING_WORLDS // 2)] = 0
    episodes: PositiveInt = 5
    num_envs: PositiveInt = 16
    num_workers: NonNegativeInt | None = None
    ray_address: str | None = None
    checkpoint_seconds: PositiveFloat = 60
    stall_ticks: PositiveInt | None = None
    wrapper: WrapperSettings = Field(default_factory=WrapperSettings)
    cloning: Cloning | None = None
    validation: Validation = Field(default_factory=Validation)
    recovery: Recovery = Field(default_factory=Recovery)
    budget: Budget = Field(default_factory=Budget)

    @property
    def usable_ticks(self) -> int:
        """The budget, less a margin for the ticks that the game spends on each reset."""
        limit = self.budget.max_ticks
        if not is_minerl(self.env):
            return limit
        resets = _FIRST_RESETS + limit // min(self.stall_ticks or _SHORT_EPISODE_TICKS, _SHORT_EPISODE_TICKS)
        return limit - min(resets * _RESET_TICKS, limit // 5)

    @property
    def clones(self) -> bool:
        return self.trainer == "offline_bc" or self.cloning is not None

    @property
    def online_stage(self) -> str:
        """The folder, in the run's, of the stage that learns by playing."""
        return "online_bc" if self.trainer == "online_bc" else "ppo"

    @property
    def cloned_path(self) -> str:
        return str(self.demo_path or self.env)

    @property
    def online_demo_paths(self) -> list[str]:
        """The demonstrations that the trainer reads while it plays."""
        if self.trainer == "online_bc":
            return [self.cloned_path] if self.demo_path or self.clones else []
        paths = [str(part.demo_path) for part in (self.reward_signals.gail, self.pretraining) if part]
        return paths if self.trainer != "offline_bc" else []

    def for_trainer(self, **changes: Any) -> TrainerSettings:
        return TrainerSettings(**{key: getattr(self, key) for key in TrainerSettings.model_fields} | changes)
