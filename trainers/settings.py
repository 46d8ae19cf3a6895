"""The trainers' hyperparameters, under ML-Agents' names."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from mlagents_wrapper.brain import BrainParameters, is_discrete
from mlagents_wrapper.settings import DemoSettings
from mlagents_wrapper.support.base_settings import (
    Fraction,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    Settings,
    UserPath,
)
from mlagents_wrapper.support.errors import UserError
from mlagents_wrapper.tasks import ITEM_ACTIONS, TASKS
from trainers.legacy_keys import with_current_keys

Schedule = Literal["linear", "constant"]
Precision = Literal["auto", "float32", "bfloat16"]


class UnityTrainerException(UserError):
    """A hyperparameter is missing or bad."""


class NetworkSettings(Settings):
    """The policy's shape, which a model stores."""

    hidden_units: PositiveInt = 128
    num_layers: PositiveInt = 2
    activation: Literal["swish", "tanh"] = "swish"
    vis_encode_type: Literal["simple", "nature_cnn", "resnet"] = "simple"
    normalize: bool = False
    normalize_images: bool = False
    use_recurrent: bool = False
    memory_size: Annotated[PositiveInt, Field(multiple_of=2)] = 256
    use_previous_action: bool | tuple[str, ...] = False
    blind_branches: tuple[str, ...] = ()
    chain_branches: bool = False


class SignalSettings(Settings):
    strength: NonNegativeFloat = 1.0
    gamma: Fraction = 0.99


class ExtrinsicSettings(SignalSettings):
    exponent: PositiveFloat = 1.0


class LearnedSignalSettings(SignalSettings):
    encoding_size: PositiveInt = 128
    learning_rate: PositiveFloat = 3e-4


class CuriositySettings(LearnedSignalSettings):
    strength: NonNegativeFloat = 0.01


class GailSettings(LearnedSignalSettings):
    demo_path: str | Path
    use_actions: bool = False
    use_vail: bool = False


class PretrainingSettings(Settings):
    """The sizes that are left out are PPO's own."""

    demo_path: str | Path
    strength: NonNegativeFloat = 0.5
    steps: NonNegativeInt = 0
    batch_size: PositiveInt | None = None
    num_epoch: PositiveInt | None = None
    samples_per_update: NonNegativeInt | None = None


class RewardSignals(Settings):
    extrinsic: ExtrinsicSettings | None = None
    curiosity: CuriositySettings | None = None
    gail: GailSettings | None = None

    @model_validator(mode="after")
    def _has_a_signal(self) -> Self:
        if not any(signal for _, signal in self):
            raise ValueError("needs at least one signal, such as `extrinsic: {strength: 1, gamma: 0.99}`")
        return self


class TrainerSettings(NetworkSettings):
    """One class for every trainer, since ML-Agents' `default` section serves them all."""

    trainer: Literal["ppo", "mappo", "offline_bc", "online_bc"] = "ppo"
    batch_size: PositiveInt
    learning_rate: PositiveFloat
    learning_rate_schedule: Schedule = "linear"
    max_steps: NonNegativeInt
    max_gradient_norm: PositiveFloat = 0.5
    sequence_length: PositiveInt = 64
    precision: Precision = "auto"
    summary_freq: PositiveInt = 1000
    summary_path: UserPath | None = None
    model_path: UserPath | None = None
    init_path: UserPath | None = None
    keep_checkpoints: PositiveInt = 3
    demonstrations: DemoSettings = Field(default_factory=DemoSettings)

    # Behavioural cloning
    demo_path: str | Path | None = None
    batches_per_epoch: PositiveInt = 10
    stage_balance: Fraction = 0.0
    branch_weights: dict[str, NonNegativeFloat] = Field(default_factory=dict)
    mirror: bool = False
    held_out_share: Annotated[Fraction, Field(lt=1)] = 0.1

    # Online imitation
    brain_to_imitate: UserPath | None = None
    replay_capacity: PositiveInt = 100_000

    # PPO
    buffer_size: PositiveInt = 10240
    time_horizon: PositiveInt = 64
    num_epoch: PositiveInt = 3
    beta: NonNegativeFloat = 5e-3
    epsilon: PositiveFloat = 0.2
    beta_schedule: Schedule = "constant"
    epsilon_schedule: Schedule = "constant"
    lambd: Fraction = 0.95
    reward_signals: RewardSignals = Field(
        default_factory=lambda: RewardSignals(extrinsic=ExtrinsicSettings())
    )
    pretraining: PretrainingSettings | None = None
    critic_learning_rate: PositiveFloat | None = None
    critic_warmup_steps: NonNegativeInt = 0
    critic_trains_encoder: bool = False
    clone_kl_strength: NonNegativeFloat = 0.1
    clone_kl_final_strength: NonNegativeFloat | None = None

    @classmethod
    def _respelled(cls, values: Mapping[str, Any]) -> Mapping[str, Any]:
        return with_current_keys(values)

    @property
    def trained_sequence_length(self) -> int:
        return self.sequence_length if self.use_recurrent else 1

    @property
    def network(self) -> NetworkSettings:
        return NetworkSettings(**{key: getattr(self, key) for key in NetworkSettings.model_fields})


def parse_for_brain(
    parameters: TrainerSettings | Mapping[str, Any], brain: BrainParameters
) -> TrainerSettings:
    try:
        settings = TrainerSettings.parse(parameters)
        require_fit_with(settings, brain)
    except UserError as error:
        raise UnityTrainerException(
            f"In the hyperparameters of the brain {brain.brain_name}: {error}"
        ) from None
    return settings


def require_fit_with(settings: TrainerSettings, brain: BrainParameters) -> None:
    if settings.mirror and brain.brain_name not in TASKS:
        raise UserError("mirror works only on MineRL's tasks. Leave it out.")
    if settings.trainer == "mappo" and not brain.state_size:
        raise UserError(
            f"trainer mappo needs a PettingZoo env whose state or observations hold a vector, which "
            f"{brain.brain_name} is not. Use ppo."
        )
    names = brain.vector_action_descriptions if is_discrete(brain) else []
    known = {
        *names,
        *(ITEM_ACTIONS if brain.brain_name in TASKS else ()),
    }  # one config serves every MineRL task
    for key in ("use_previous_action", "blind_branches", "branch_weights"):
        if not isinstance(named := getattr(settings, key), bool) and (unknown := set(named) - known):
            raise UserError(
                f"{key} names {min(unknown)!r}, and the branches are: {', '.join(names) or 'none'}."
            )
    if settings.chain_branches and not is_discrete(brain):
        raise UserError("chain_branches needs discrete actions, and these are continuous. Leave it out.")
