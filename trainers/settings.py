"""The trainers' hyperparameters, under ML-Agents' names."""

from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, SerializeAsAny, create_model, model_validator

from mlagents_wrapper.brain import BrainParameters, is_discrete
from mlagents_wrapper.encoding.mirror import mirrored_choices
from mlagents_wrapper.settings import DemoSettings
from mlagents_wrapper.support.base_settings import (
    Fraction,
    Group,
    GroupedSettings,
    NonNegativeFloat,
    NonNegativeInt,
    Number,
    PositiveFloat,
    PositiveInt,
    Settings,
    UserPath,
    brief,
)
from mlagents_wrapper.support.errors import UserError
from mlagents_wrapper.tasks import ITEM_ACTIONS, TASKS
from trainers import extensions
from trainers.legacy_keys import with_current_keys

Schedule = Literal["linear", "constant"]
Optimizer = Literal["adam", "muon"]
Precision = Literal["auto", "float32", "bfloat16"]
_Name = Annotated[str, AfterValidator(str.lower)]


class UnityTrainerException(UserError):
    """A hyperparameter is missing or bad."""


def _registered_in(table: Mapping[str, Any]) -> AfterValidator:
    return AfterValidator(lambda name: extensions.require_registered(name, table))


class NetworkSettings(Group):
    """The policy's shape, which a model stores."""

    hidden_units: PositiveInt = 128
    num_layers: PositiveInt = 2
    activation: Literal["swish", "tanh"] = "swish"
    vis_encode_type: _Name = "simple"
    normalize: bool = False
    normalize_images: bool = False
    use_recurrent: bool = False
    memory_size: Annotated[PositiveInt, Field(multiple_of=2)] = 256
    use_previous_action: bool | tuple[str, ...] = False
    blind_branches: tuple[str, ...] = ()
    chain_branches: bool = False
    flag_extra_runs: bool = False


class OptimizationSettings(Group):
    """How long training lasts, and how it takes its gradient steps."""

    max_steps: NonNegativeInt
    batch_size: PositiveInt
    buffer_size: PositiveInt = 10240
    sequence_length: PositiveInt = 64
    optimizer: Optimizer = "adam"
    learning_rate: PositiveFloat
    learning_rate_schedule: Schedule = "linear"
    max_gradient_norm: PositiveFloat = 0.5
    precision: Precision = "auto"
    auxiliary_losses: dict[
        Annotated[_Name, _registered_in(extensions.AUXILIARY_LOSSES)], NonNegativeFloat
    ] = Field(default_factory=dict)


class OutputSettings(Group):
    summary_freq: PositiveInt = 1000
    summary_path: UserPath | None = None
    model_path: UserPath | None = None
    keep_checkpoints: PositiveInt = 3


class ImitationSettings(Group):
    """Which demonstrations are learned from, and how they are sampled."""

    demo_path: str | Path | None = None
    demonstrations: DemoSettings = Field(default_factory=DemoSettings)
    batches_per_epoch: PositiveInt = 10
    stage_balance: Fraction = 0.0
    branch_weights: dict[str, NonNegativeFloat] = Field(default_factory=dict)
    rare_gain_weight: NonNegativeFloat = 0.0
    transplant_share: Annotated[Fraction, Field(le=0.5)] = 0.0
    mirror: bool = False
    image_shift: Annotated[NonNegativeInt, Field(le=16)] = 0
    colour_jitter: Fraction = 0.0
    vector_dropout: Annotated[Fraction, Field(lt=1)] = 0.0
    held_out_share: Annotated[Fraction, Field(lt=1)] = 0.1


class DaggerSettings(Group):
    brain_to_imitate: UserPath | None = None
    replay_capacity: PositiveInt = 100_000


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


@cache
def _signals_class(table: tuple[tuple[str, extensions.SignalEntry], ...]) -> type[Settings]:
    fields: Any = {name: (extensions.resolve(entry.settings) | None, None) for name, entry in table}
    return create_model("RewardSignals", __base__=Settings, **fields)


def _parse_signals(values: Any) -> Settings:
    """Into a section that has a key for each registered signal."""
    section = _signals_class(tuple(extensions.REWARD_SIGNALS.items()))
    signals = section.model_validate(dict(values) if isinstance(values, Settings) else values)
    if not any(signal for _, signal in signals):
        raise ValueError("needs at least one signal, such as `extrinsic: {strength: 1, gamma: 0.99}`")
    return signals


class PPOSettings(Group):
    time_horizon: PositiveInt = 64
    num_epoch: PositiveInt = 3
    async_updates: bool = False
    beta: NonNegativeFloat = 5e-3
    epsilon: PositiveFloat = 0.2
    beta_schedule: Schedule = "constant"
    epsilon_schedule: Schedule = "constant"
    lambd: Fraction = 0.95
    reward_signals: Annotated[SerializeAsAny[Settings], BeforeValidator(_parse_signals)] = Field(
        default_factory=lambda: _parse_signals({"extrinsic": {}})
    )
    pretraining: PretrainingSettings | None = None
    critic_lambd: Fraction | None = None
    critic_learning_rate: PositiveFloat | None = None
    critic_warmup_steps: NonNegativeInt = 0
    critic_trains_encoder: bool = False
    frozen_parts: tuple[Literal["image_encoder", "blind_branches"], ...] = ()
    clone_kl_strength: NonNegativeFloat = 0.1
    clone_kl_final_strength: NonNegativeFloat | None = None

    @property
    def active_signals(self) -> dict[str, Any]:
        return {name: signal for name, signal in self.reward_signals if signal}


class TrainerSettings(GroupedSettings):
    """One class for every trainer, since ML-Agents' `default` section serves them all."""

    trainer: Annotated[_Name, _registered_in(extensions.TRAINERS)] = "ppo"
    trainer_options: dict[str, Number] = Field(default_factory=dict)
    """The hyperparameters of a user's trainer."""
    init_path: UserPath | None = None
    init_weights: Literal["all", "image_encoder"] = "all"
    network: NetworkSettings
    optimization: OptimizationSettings
    output: OutputSettings
    imitation: ImitationSettings
    dagger: DaggerSettings
    ppo: PPOSettings

    @classmethod
    def _translate_legacy_keys(cls, values: Mapping[str, Any]) -> Mapping[str, Any]:
        return with_current_keys(values)

    @model_validator(mode="after")
    def _has_its_encoder(self) -> Self:
        """NetworkSettings does not check it, so that a model's header can be read without the user's code."""
        known = (*extensions.BUILT_IN_ENCODERS, *extensions.ENCODERS)
        if (name := self.network.vis_encode_type) not in known:
            raise ValueError(
                f"'vis_encode_type' is {brief(name)!r}, and should be one of {', '.join(map(repr, known))}. "
                + extensions.HOW_TO_LOAD.removesuffix(".")
            )
        return self

    @property
    def init_policy(self) -> Path | None:
        """`init_path`, if the whole policy comes from it."""
        return self.init_path if self.init_weights == "all" else None

    @property
    def trained_sequence_length(self) -> int:
        return self.optimization.sequence_length if self.network.use_recurrent else 1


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
    if settings.imitation.mirror:
        mirrored_choices(brain)
    if settings.trainer == "mappo" and not brain.state_size:
        raise UserError(
            f"trainer mappo needs a PettingZoo env whose state or observations hold a vector, which "
            f"{brain.brain_name} is not. Use ppo."
        )
    names = brain.vector_action_descriptions if is_discrete(brain) else []
    # One config serves every MineRL task, so it may name item branches that this task lacks.
    known = {*names, *(ITEM_ACTIONS if brain.brain_name in TASKS else ())}
    for key in ("use_previous_action", "blind_branches", "branch_weights"):
        if not isinstance(named := settings.by_key()[key], bool) and (unknown := set(named) - known):
            raise UserError(
                f"{key} names {min(unknown)!r}, and the branches are: {', '.join(names) or 'none'}."
            )
    if settings.network.chain_branches and not is_discrete(brain):
        raise UserError("chain_branches needs discrete actions, and these are continuous. Leave it out.")
