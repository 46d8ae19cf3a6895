"""The trainers' hyperparameters, under ML-Agents' names."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, SerializeAsAny, model_validator

from mlagents_wrapper.brain import BrainParameters, branch_names, is_discrete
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
from trainers.signal_settings import parse_signals

Schedule = Literal["linear", "constant"]
Optimizer = Literal["adam", "muon"]
Precision = Literal["auto", "float32", "bfloat16"]
_Name = Annotated[str, AfterValidator(str.lower)]


class UnityTrainerException(UserError):
    """A hyperparameter is missing or bad."""


def _registered_in(table: Mapping[str, Any]) -> AfterValidator:
    return AfterValidator(lambda name: extensions.require_registered(name, table))


IMAGE_ENCODER_KEYS = ("vis_encode_type", "normalize_images", "subtract_background")


class NetworkSettings(Group):
    """The policy's shape, which a model stores."""

    TITLE = "The network"

    hidden_units: PositiveInt = 128
    """The width of each hidden layer."""
    num_layers: PositiveInt = 2
    """The number of hidden layers."""
    activation: Literal["swish", "tanh"] = "swish"
    """`swish`, as in ML-Agents, or `tanh`, which learns classic control more reliably."""
    vis_encode_type: _Name = "simple"
    """The image encoder: `simple`, `nature_cnn`, `fine_cnn`, `foveal_cnn`, `resnet` or your own."""
    normalize: bool = False
    """Scale the vector observation by its running mean and variance."""
    normalize_images: bool = False
    """Show the log of each pixel over the image's mean, so that caves look like day. Except in `resnet`,
    colour is stressed too."""
    subtract_background: bool = False
    """Show each frame less the mean of the first ones learned from. With a fixed camera, small moving things
    are then learned far sooner."""
    use_recurrent: bool = False
    """Give the policy an LSTM."""
    memory_size: Annotated[PositiveInt, Field(multiple_of=2)] = 256
    """The size of the LSTM's two states together."""
    use_previous_action: bool | tuple[str, ...] = False
    """Show the policy its last action, or with a list, only those branches of it."""
    blind_branches: tuple[str, ...] = ()
    """Branches that a small network of their own decides from the vector alone."""
    chain_branches: bool = False
    """Choose each discrete branch knowing the choices of those before it."""
    flag_extra_runs: bool = False
    """Tell the network which demonstrated steps are of extra runs, so that it plays as the curated runs
    do."""


class OptimizationSettings(Group):
    """How long training lasts, and how it takes its gradient steps."""

    TITLE = "Optimisation"

    max_steps: NonNegativeInt
    """Decisions to learn from, summed over agents. For `offline_bc` with no `cloning` section, gradient
    steps."""
    batch_size: PositiveInt
    """Steps in each gradient step."""
    buffer_size: PositiveInt = 10240
    """Decisions that are gathered for each update."""
    sequence_length: PositiveInt = 64
    """The steps that an LSTM is trained through."""
    optimizer: Optimizer = "adam"
    """`adam`, or `muon`, whose hidden layers take orthogonalised steps at ten times the rate. Muon clones in
    fewer steps, and wants batches of 256 or more."""
    learning_rate: PositiveFloat
    """The first learning rate."""
    learning_rate_schedule: Schedule = "linear"
    """`constant`, or `linear`, which decays it to 1% by the last step, or sooner if the time will run out."""
    max_gradient_norm: PositiveFloat = 0.5
    """Larger gradients of the policy or the critic are scaled down to this."""
    precision: Precision = "auto"
    """`float32` or `bfloat16`, for the image encoder. `auto` takes bfloat16 where it is faster."""
    auxiliary_losses: dict[
        Annotated[_Name, _registered_in(extensions.AUXILIARY_LOSSES)], NonNegativeFloat
    ] = Field(default_factory=dict)
    """The weight of each auxiliary loss of your own."""


class OutputSettings(Group):
    TITLE = "Output"

    summary_freq: PositiveInt = 1000
    """Steps between TensorBoard summaries."""
    summary_path: UserPath | None = None
    """For the library, the folder of the summaries."""
    model_path: UserPath | None = None
    """For the library, the folder of the model. Unset, it is `models/<run_id>`."""
    keep_checkpoints: PositiveInt = 3
    """How many checkpoints each stage keeps."""


class ImitationSettings(Group):
    """Which demonstrations are learned from, and how they are sampled."""

    TITLE = "Imitation"

    demo_path: str | Path | None = None
    """What to clone: an env id, or a path of MineRL streams, `.demo` files or rollout pickles."""
    demonstrations: DemoSettings = Field(default_factory=DemoSettings)
    batches_per_epoch: PositiveInt = 10
    """Gradient steps in one update of BC or DAgger."""
    stage_balance: Fraction = 0.0
    """A stage is the steps between two rewards. At 0 every step is drawn equally often, and at 1 every
    stage."""
    branch_weights: dict[str, NonNegativeFloat] = Field(default_factory=dict)
    """The weights of branches in the cloning loss, as in `{place: 5}`. The others weigh 1."""
    rare_gain_weight: NonNegativeFloat = 0.0
    """How much more often a step of a MineRL stream is drawn just before the gain of a rare item. The extra
    halves with every 16 decisions."""
    transplant_share: Annotated[Fraction, Field(le=0.5)] = 0.0
    """The share of a batch, at most half, that gets a transplanted target. Where that cannot be done, your
    own value is refused, and a preset's becomes 0."""
    anticipation: NonNegativeInt = 0
    """An idle demonstrated step is cloned as the next action, if that comes within this many steps. Set it
    only where choice 0 of every branch does nothing."""
    mirror: bool = False
    """Mirror half of MineRL's demonstrated steps, left to right."""
    image_shift: Annotated[NonNegativeInt, Field(le=16)] = 0
    """Move each demonstrated frame by up to this many pixels."""
    colour_jitter: Fraction = 0.0
    """Vary each demonstrated frame's hues and brightness by about this share, and its contrast by four
    times that."""
    sharpness_jitter: Fraction = 0.0
    """Blur or sharpen each demonstrated frame. At 1, the most is the mean of each 3 × 3 pixels."""
    image_noise: Fraction = 0.0
    """The most noise that a demonstrated frame gets, as a share of its mean brightness."""
    image_compression: Fraction = 0.0
    """Two demonstrated frames in five lose colour and detail as to a video codec, up to this much."""
    image_dropout: Annotated[Fraction, Field(lt=1)] = 0.0
    """The share of each demonstrated frame that is hidden, in small squares, so that a clone cannot learn a
    step by one detail such as the score."""
    vector_dropout: Annotated[Fraction, Field(lt=1)] = 0.0
    """The share of the vector that each demonstrated step hides, so that a clone cannot learn a stream by its
    inventory. Blind branches see it all."""
    held_out_share: Annotated[Fraction, Field(lt=1)] = 0.1
    """The share of each task's streams that is kept for the held-out report."""


class DaggerSettings(Group):
    TITLE = "DAgger"

    brain_to_imitate: UserPath | None = None
    """The model that labels the learner's steps."""
    replay_capacity: PositiveInt = 100_000
    """Steps that are kept. One with a MineRL frame takes 13 kB."""


class PretrainingSettings(Settings):
    """The sizes that are left out are PPO's own."""

    demo_path: str | Path
    """The demonstrations to clone."""
    strength: NonNegativeFloat = 0.5
    """Its learning rate, as a share of PPO's."""
    steps: NonNegativeInt = 0
    """The decisions over which it anneals to nothing. With 0, it never does."""
    batch_size: PositiveInt | None = None
    """Unset, it is PPO's."""
    num_epoch: PositiveInt | None = None
    """Unset, it is PPO's."""
    samples_per_update: NonNegativeInt | None = None
    """Unset, it is `buffer_size`. With 0, all are used."""


class PPOSettings(Group):
    TITLE = "PPO"

    time_horizon: PositiveInt = 64
    """The longest trajectory before its value is bootstrapped."""
    num_epoch: PositiveInt = 3
    """Passes over the buffer in each update."""
    async_updates: bool = False
    """Let the envs play on during an update, with weights that are one update old."""
    beta: NonNegativeFloat = 5e-3
    """The weight of the entropy bonus."""
    epsilon: PositiveFloat = 0.2
    """The clip of the probability ratio."""
    per_branch_loss: bool = False
    """As in ML-Agents, clip each branch's and continuous value's ratio alone, and let `beta` weigh the mean
    entropy of continuous values."""
    beta_schedule: Schedule = "constant"
    """`constant`, or `linear` down to 0.00001."""
    epsilon_schedule: Schedule = "constant"
    """`constant`, or `linear` down to 0.1."""
    lambd: Fraction = 0.95
    """GAE's lambda."""
    reward_signals: Annotated[SerializeAsAny[Settings], BeforeValidator(parse_signals)] = Field(
        default_factory=lambda: parse_signals({"extrinsic": {}})
    )
    pretraining: PretrainingSettings | None = None
    """With this section, some cloning follows each update."""
    shared_critic: bool = True
    """The critic shares the policy's image encoder and LSTM. Otherwise it has its own encoder, and only reads
    the LSTM."""
    critic_lambd: Fraction | None = None
    """A lambda for the critic's targets alone. At 1, each update carries a late reward a whole `time_horizon`
    back."""
    critic_learning_rate: PositiveFloat | None = None
    """Unset, it is `learning_rate`."""
    critic_warmup_steps: NonNegativeInt = 0
    """Decisions during which only the critic learns, which is for one update at least. The commands allow
    it half of `max_steps` at most."""
    critic_trains_encoder: bool = False
    """Let the critic's gradient reach a clone's encoder. From scratch, it always does."""
    frozen_parts: tuple[Literal["image_encoder", "blind_branches"], ...] = ()
    """The parts of a clone that PPO's loss leaves as they are: `image_encoder`, `blind_branches` or both. A
    frozen encoder makes updates cheap."""
    clone_kl_strength: NonNegativeFloat = 0.1
    """The weight of the KL divergence that ties the policy to its clone."""
    clone_kl_final_strength: NonNegativeFloat | None = None
    """If it is set, that weight moves linearly to this one."""

    @property
    def active_signals(self) -> dict[str, Any]:
        return {name: signal for name, signal in self.reward_signals if signal}


class TrainerSettings(GroupedSettings):
    """One class for every trainer, since ML-Agents' `default` section serves them all."""

    trainer: Annotated[_Name, _registered_in(extensions.TRAINERS)] = "ppo"
    """`ppo`; `offline_bc`, which only clones; `online_bc`, which is DAgger; `mappo`, for several agents; or
    your own."""
    trainer_options: dict[str, Number] = Field(default_factory=dict)
    """The hyperparameters of your own trainer."""
    init_path: UserPath | None = None
    """A model to start from. It supplies its network and wrapper, and the new model inherits its data's
    origin."""
    init_weights: Literal["all", "image_encoder"] = "all"
    """`all`, or `image_encoder` to take only that part, from a model of any task or size."""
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
        name = self.network.vis_encode_type
        if name not in known:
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


def has_items_to_gather(env_id: str) -> bool:
    """Whether it is a task that pays for an item that it observes."""
    task = TASKS.get(env_id)
    return task is not None and not set(task.items).isdisjoint(task.milestones)


def require_fit_with(settings: TrainerSettings, brain: BrainParameters) -> None:
    if settings.imitation.mirror:
        mirrored_choices(brain)
    if settings.trainer == "mappo" and not brain.state_size:
        raise UserError(
            f"trainer mappo needs a PettingZoo env whose state or observations hold a vector, which "
            f"{brain.brain_name} is not. Use ppo."
        )
    if "gathering" in settings.ppo.active_signals and not has_items_to_gather(brain.brain_name):
        raise UserError(
            f"reward_signals.gathering needs one of MineRL's Obtain tasks, and this is {brain.brain_name}. "
            "Set it to none."
        )
    names = branch_names(brain)
    known = set(names)
    # One config serves every MineRL task, so it may name item branches that this task lacks.
    if brain.brain_name in TASKS:
        known |= ITEM_ACTIONS.keys()
    for key in ("use_previous_action", "blind_branches", "branch_weights"):
        named = settings.by_key()[key]
        if isinstance(named, bool):
            continue
        unknown = set(named) - known
        if unknown:
            raise UserError(
                f"{key} names {min(unknown)!r}, and the branches are: {', '.join(names) or 'none'}."
            )
    if settings.network.subtract_background and settings.network.normalize_images:
        raise UserError("subtract_background and normalize_images each rescale the pixels. Turn one off.")
    if settings.imitation.anticipation and not is_discrete(brain):
        raise UserError("anticipation needs discrete actions, and some here are continuous. Leave it out.")
    if settings.network.chain_branches and not is_discrete(brain):
        raise UserError("chain_branches needs discrete actions, and some here are continuous. Leave it out.")
