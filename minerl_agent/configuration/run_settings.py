"""Everything that a config file can say."""

import math
import sys
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field

from mlagents_wrapper.settings import Recovery, WrapperSettings
from mlagents_wrapper.support.base_settings import (
    Group,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    Settings,
    UserPath,
)
from mlagents_wrapper.tasks import DEFAULT_ENV, is_minerl
from trainers.extensions import TRAINERS
from trainers.settings import Optimizer, Schedule, TrainerSettings

# Each use of worlds has its own range of seeds, so a test world was never seen in training or tuning.
TEST_WORLDS = 0
RECORDING_WORLDS = 1_000_000_000
VALIDATION_WORLDS = 2_000_000_000
TRAINING_WORLDS = 3_000_000_000
_COMPETITION_TICKS = 8_000_000
_COMPETITION_MINUTES = 4 * 24 * 60
_RESET_TICKS = 5  # the evaluator counts about four
_SHORT_EPISODE_TICKS = 500
_FIRST_RESETS = 40
_HUMAN_CURATED_STEPS = 272_000


class Budget(Settings):
    """The limits on training. Those that are unset are the 2019 competition's, and bind only on MineRL."""

    max_ticks: NonNegativeInt | None = None
    """The most ticks that training plays, skipped frames and validation included. If a run needs more,
    validation keeps up to half, and `max_steps` shrinks. Unset, it is 8,000,000 on MineRL, and endless
    elsewhere."""
    max_instances: PositiveInt = 5
    """The most Minecraft instances."""
    timeout_minutes: PositiveFloat | None = None
    """Every stage is cut short to end within this time. A resumed run counts what it has spent. Unset, it is
    four days on MineRL, and endless elsewhere."""


class Cloning(Settings):
    """The BC stage's own values for keys that PPO uses too."""

    max_steps: NonNegativeInt
    """Gradient steps."""
    batch_size: PositiveInt = 128
    """Demonstrated steps in each gradient step."""
    optimizer: Optimizer = "adam"
    """`adam` or `muon`. With Muon, the hidden layers learn at ten times the rate."""
    learning_rate: PositiveFloat = 5e-4
    """The first learning rate of cloning. The key of this name outside the section is PPO's."""
    learning_rate_schedule: Schedule = "linear"
    """`linear` or `constant`."""
    max_gradient_norm: PositiveFloat = 5.0
    """Larger gradients are scaled down to this."""
    summary_freq: PositiveInt = 500
    """Gradient steps between summaries."""


class Validation(Settings):
    """The clone, and PPO after each of `rounds` equal parts, play whole episodes on the same worlds."""

    episodes: NonNegativeInt = 0
    """Whole episodes that the clone and its successors each play, to choose the model. With 0, the latest is
    taken."""
    rounds: PositiveInt = 1
    """How many times the learner is validated, at equal intervals."""


class PoolSettings(Group):
    """The envs that play, and the workers that host them."""

    num_envs: PositiveInt = 16
    """Envs that play at once."""
    num_workers: NonNegativeInt | None = None
    """Processes that share the envs or record the teacher. Unset, there is one a core, up to 4 except on
    Ray. With 0, envs run in the trainer's process. Each Minecraft instance has its own."""
    ray_address: str | None = None
    """`host:port` or `auto`, to run the workers on a Ray cluster. Under `sweep`, whole runs go there."""
    stall_ticks: PositiveInt | None = None
    """Ends a training episode after this many ticks with no reward and no new high in the inventory. PPO
    takes that as a time limit."""
    recovery: Recovery = Field(default_factory=Recovery)


class RunSettings(TrainerSettings):
    env: str = DEFAULT_ENV
    """A MineRL task, a Gymnasium id or a PettingZoo env. Testing defaults to the model's."""
    backend: Literal["auto", "minerl", "sim"] = "auto"
    """`minerl` is the real game and `sim` the embedded world. `auto` takes the game if it is there."""
    data_root: UserPath | None = None
    """The folder of MineRL's streams. Unset, it is `data`. If that holds none, or the backend is `sim`, the
    teacher is recorded."""
    train_dir: UserPath = Path("train")
    """The folder of the model, its run and its test."""
    seed: Annotated[NonNegativeInt, Field(lt=RECORDING_WORLDS // 2)] = 0
    """Seeds training, and is the first test world. Training never plays a test world."""
    episodes: PositiveInt = 5
    """Episodes to test or record."""
    checkpoint_seconds: PositiveFloat = 60
    """The time between checkpoints."""
    pool: PoolSettings
    wrapper: WrapperSettings = Field(default_factory=WrapperSettings)
    cloning: Cloning | None = None
    """With this section, BC runs first, with its own values for these keys."""
    validation: Validation = Field(default_factory=Validation)
    budget: Budget = Field(default_factory=Budget)

    @property
    def tick_limit(self) -> int:
        if self.budget.max_ticks is not None:
            return self.budget.max_ticks
        return _COMPETITION_TICKS if is_minerl(self.env) else sys.maxsize

    @property
    def minute_limit(self) -> float:
        if self.budget.timeout_minutes is not None:
            return self.budget.timeout_minutes
        return _COMPETITION_MINUTES if is_minerl(self.env) else math.inf

    @property
    def usable_ticks(self) -> int:
        """The budget, less a margin for the ticks that the game spends on each reset."""
        limit = self.tick_limit
        if not is_minerl(self.env):
            return limit
        episode_ticks = _SHORT_EPISODE_TICKS
        if self.pool.stall_ticks:
            episode_ticks = min(episode_ticks, self.pool.stall_ticks)
        resets = _FIRST_RESETS + limit // episode_ticks
        margin = min(resets * _RESET_TICKS, limit // 5)
        return limit - margin

    @property
    def clones(self) -> bool:
        return self.trainer == "offline_bc" or self.cloning is not None

    @property
    def first_models(self) -> list[int]:
        """The models that exist before play, numbered up to step 0: the one at `init_path`, and the clone."""
        if self.clones and self.init_policy:
            return [-1, 0]
        return [0] if self.clones or self.init_policy else []

    @property
    def recorded_steps(self) -> int:
        """How many curated steps the teacher is recorded for."""
        return self.imitation.demonstrations.max_total_steps or _HUMAN_CURATED_STEPS

    @property
    def cloning_steps(self) -> int:
        return (self.cloning or self.optimization).max_steps

    @property
    def playing_steps(self) -> int:
        return 0 if self.trainer == "offline_bc" else self.optimization.max_steps

    @property
    def online_stage(self) -> str:
        """The folder, in the run's, of the stage that learns by playing."""
        return "ppo" if self.trainer == "offline_bc" else TRAINERS[self.trainer].stage

    @property
    def cloning_source(self) -> str:
        return str(self.imitation.demo_path or self.env)

    @property
    def online_demo_paths(self) -> list[str]:
        """The demonstrations that the trainer reads while it plays."""
        if self.trainer == "offline_bc":
            return []
        paths: list[Any] = []
        if self.trainer not in ("ppo", "mappo") and (self.imitation.demo_path or self.clones):
            paths.append(self.cloning_source)  # for DAgger, or a user's trainer
        if self.trainer == "online_bc":
            return paths
        parts = (*self.ppo.active_signals.values(), self.ppo.pretraining)
        paths += [getattr(part, "demo_path", None) for part in parts]
        gathering = self.ppo.active_signals.get("gathering")
        if gathering and not gathering.demo_path:
            paths.append(self.cloning_source)
        return [str(path) for path in paths if path]

    @property
    def demo_paths(self) -> list[str]:
        """The demonstrations that any stage reads."""
        paths = [self.cloning_source] if self.clones else []
        return list(dict.fromkeys(paths + self.online_demo_paths))

    def for_trainer(self, **changes: Any) -> TrainerSettings:
        values = self.by_key() | changes
        return TrainerSettings.parse({key: values[key] for key in TrainerSettings.fields_by_key()})

    def for_cloning(self, **changes: Any) -> TrainerSettings:
        """Each key of the `cloning` section, such as `learning_rate`, replaces the trainer's of that name."""
        return self.for_trainer(**dict(self.cloning or {}), **changes)
