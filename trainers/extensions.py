"""The tables that turn a name in the settings into code, and the calls with which users add to them.

Only Python code can add an entry. A config or a model can merely name one.
"""

import re
from collections.abc import Callable, Collection
from pkgutil import resolve_name
from typing import Any, NamedTuple

from mlagents_wrapper.support.base_settings import brief
from mlagents_wrapper.support.errors import UserError


class TrainerEntry(NamedTuple):
    code: Any
    """The class. Ours are given as `module:name`, so that reading settings does not load TensorFlow."""
    title: str
    stage: str
    """The folder of its checkpoints, in a run's."""


class SignalEntry(NamedTuple):
    code: Any
    settings: Any


TRAINERS = {
    "ppo": TrainerEntry("trainers.algorithms.ppo:PPOTrainer", "PPO", "ppo"),
    "mappo": TrainerEntry("trainers.algorithms.ppo:PPOTrainer", "MAPPO", "ppo"),
    "offline_bc": TrainerEntry("trainers.algorithms.bc:BCTrainer", "BC", "bc"),
    "online_bc": TrainerEntry("trainers.algorithms.dagger:OnlineBCTrainer", "DAgger", "online_bc"),
}
REWARD_SIGNALS = {
    "extrinsic": SignalEntry(
        "trainers.rewards.extrinsic:Extrinsic", "trainers.signal_settings:ExtrinsicSettings"
    ),
    "curiosity": SignalEntry(
        "trainers.rewards.curiosity:Curiosity", "trainers.signal_settings:CuriositySettings"
    ),
    "gathering": SignalEntry(
        "trainers.rewards.gathering:Gathering", "trainers.signal_settings:GatheringSettings"
    ),
    "gail": SignalEntry("trainers.rewards.gail:Gail", "trainers.signal_settings:GailSettings"),
}
BUILT_IN_ENCODERS = ("simple", "nature_cnn", "fine_cnn", "foveal_cnn", "resnet")
ENCODERS: dict[str, Callable[..., Any]] = {}
AUXILIARY_LOSSES: dict[str, Callable[..., Any]] = {}
CALLBACKS: list[Any] = []
HOW_TO_LOAD = "If it is your own, import the file that registers it, or pass that file as --plugin."
_RESERVED_STAGES = (*TRAINERS, "bc", "validated")
_RESERVED_SIGNALS = tuple(REWARD_SIGNALS)


def register_encoder(name: str, build: Callable[..., Any]) -> None:
    """For `vis_encode_type: name`. `build(image_shape)` returns a new Keras model or layer."""
    ENCODERS[_checked(name, BUILT_IN_ENCODERS)] = _factory(build)


def register_auxiliary_loss(name: str, build: Callable[..., Any]) -> None:
    """For `auxiliary_losses: {name: weight}`. `build(brain)` returns a new Keras layer."""
    AUXILIARY_LOSSES[_checked(name)] = _factory(build)


def register_reward_signal(name: str, signal: type, settings: type | None = None) -> None:
    """For `reward_signals: {name: ...}`. They are subclasses of RewardSignal and of SignalSettings."""
    entry = SignalEntry(signal, settings or "trainers.signal_settings:SignalSettings")
    REWARD_SIGNALS[_checked(name, _RESERVED_SIGNALS)] = entry


def register_trainer(name: str, trainer: type) -> None:
    """For `trainer: name`. It is a subclass of Trainer that learns by playing."""
    TRAINERS[_checked(name, _RESERVED_STAGES)] = TrainerEntry(trainer, name, name)


def register_callback(callback: Any) -> None:
    """Every trainer that is made from now on calls this Callback."""
    if isinstance(callback, type):
        raise UserError(f"register_callback takes an instance: pass {callback.__name__}().")
    CALLBACKS.append(callback)


def resolve(code: Any) -> Any:
    return resolve_name(code) if isinstance(code, str) else code


def trainer_entry(name: str) -> TrainerEntry:
    """Also for a stored run whose trainer is not loaded, so that it can still be reported on."""
    return TRAINERS.get(name) or TrainerEntry(None, name, _checked(name))


def require_registered(name: str, known: Collection[str]) -> str:
    if name not in known:
        choices = f"should be one of {', '.join(known)}" if known else "none is registered"
        raise ValueError(f"{choices}. {HOW_TO_LOAD.removesuffix('.')}")
    return name


def _checked(name: str, reserved: Collection[str] = ()) -> str:
    if not isinstance(name, str) or not re.fullmatch("[a-z][a-z0-9_]*", name):
        raise UserError(f"{brief(name)!r} cannot name an extension. Use lower-case letters, digits and _.")
    if name in reserved:
        raise UserError(f"The name {name!r} is taken by one of ours. Choose another.")
    return name


def _factory(build: Any) -> Callable[..., Any]:
    if not callable(build) or (hasattr(build, "weights") and not isinstance(build, type)):
        raise UserError("Register a function that makes the model, since each network needs its own copy.")
    return build
