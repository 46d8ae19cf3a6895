"""The keys of `reward_signals`."""

from functools import cache
from pathlib import Path
from typing import Any

from pydantic import Field, create_model

from mlagents_wrapper.support.base_settings import (
    Fraction,
    NonNegativeFloat,
    PositiveFloat,
    PositiveInt,
    Settings,
)
from trainers import extensions


class SignalSettings(Settings):
    strength: NonNegativeFloat = 1.0
    """The reward's weight."""
    gamma: Fraction = 0.99
    """Its discount."""


class ExtrinsicSettings(SignalSettings):
    """The task's own reward. It is off if `reward_signals` names only others."""

    exponent: PositiveFloat = 1.0
    """The power of each reward's size that is trained on."""


class GatheringSettings(SignalSettings):
    """Rewards holding as much of each item as the demonstrators did, in an Obtain task."""

    demo_path: str | Path | None = None
    """The demonstrations to match. Unset, they are those that are cloned."""
    foresight: Fraction = 0.0
    """Each step also earns this share of the change that it makes to a learned forecast of what the rest of
    the episode will gather. That makes up for the discount, which pays for hurrying."""


class LearnedSignalSettings(SignalSettings):
    encoding_size: PositiveInt = 128
    """The width of its network."""
    learning_rate: PositiveFloat = 3e-4
    """Its network's learning rate."""


class CuriositySettings(LearnedSignalSettings):
    """Rewards steps whose outcome is hard to predict."""

    strength: NonNegativeFloat = 0.01
    """The reward's weight."""


class GailSettings(LearnedSignalSettings):
    """Rewards steps that look like the demonstrations."""

    demo_path: str | Path
    """The demonstrations to resemble."""
    use_actions: bool = False
    """Judge actions as well as observations."""
    use_vail: bool = False
    """Give the discriminator a variational bottleneck."""


def signals_class() -> type[Settings]:
    """A section that has a key for each registered signal."""
    return _signals_class(tuple(extensions.REWARD_SIGNALS.items()))


@cache
def _signals_class(table: tuple[tuple[str, extensions.SignalEntry], ...]) -> type[Settings]:
    fields: dict[str, Any] = {}
    for name, entry in table:
        section = extensions.resolve(entry.settings)
        fields[name] = (section | None, Field(None, description=section.__doc__))
    return create_model("RewardSignals", __base__=Settings, **fields)


def parse_signals(values: Any) -> Settings:
    signals = signals_class().model_validate(dict(values) if isinstance(values, Settings) else values)
    if not any(signal for _, signal in signals):
        raise ValueError("needs at least one signal, such as `extrinsic: {strength: 1, gamma: 0.99}`")
    return signals
