"""Settings of the encoder and codec, and of the choice of demonstrations."""

from importlib import resources
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field

from mlagents_wrapper.support.base_settings import (
    NonNegativeInt,
    Number,
    PositiveFloat,
    PositiveInt,
    Settings,
)
from mlagents_wrapper.support.errors import nearest
from mlagents_wrapper.tasks import ITEMS, TOOLS, get_task

_Degrees = Annotated[PositiveFloat, Field(le=180)]


def _ascending(values: tuple[float, ...]) -> tuple[float, ...]:
    if not values or list(values) != sorted(set(values)):
        raise ValueError("should be a list of rising numbers")
    return values


def _one_of(choices: tuple[str, ...]) -> AfterValidator:
    def check(name: str) -> str:
        if name not in choices:
            raise ValueError(f"no such item; the nearest is {nearest(name, choices)!r}")
        return name

    return AfterValidator(check)


def _named_list(value: Any) -> Any:
    if value == "curated_2019":
        return (resources.files("mlagents_wrapper.dataset") / "curated_2019.txt").read_text().split()
    if isinstance(value, str):
        raise ValueError("should be a list of stream names, or curated_2019")
    return value


class WrapperSettings(Settings):
    """What a policy sees and can do. A model stores these and always plays with its own."""

    frame_skip: Annotated[PositiveInt, Field(le=100)] = 1
    camera_bins: Annotated[tuple[_Degrees, ...], AfterValidator(_ascending)] = (2.0, 5.0, 10.0, 22.5)
    inventory_thresholds: Annotated[tuple[PositiveInt, ...], AfterValidator(_ascending)] = (
        1, 2, 3, 4, 5, 6, 8, 12, 16, 32,
    )  # fmt: skip


class Curation(Settings):
    """Which of one task's streams are kept."""

    max_steps: PositiveInt | None = 12_000
    require_success: bool = True
    min_reward: Number | None = None
    streams: Annotated[tuple[str, ...] | None, BeforeValidator(_named_list)] = None
    max_total_steps: PositiveInt | None = None


class MixedTask(Curation):
    """Another task's streams, with values for the fields that it does not record."""

    env: Annotated[str, AfterValidator(lambda env_id: get_task(env_id).env_id)]
    inventory: dict[Annotated[str, _one_of(ITEMS)], NonNegativeInt] | None = None
    held_item: Annotated[str, _one_of(("none", *TOOLS))] = "none"
    compass_angle: Annotated[Number, Field(ge=-180, le=180)] | None = None


class DemoSettings(Curation):
    repair_labels: bool = False
    drop_idle: bool = False
    skip_pauses: bool = False
    every_offset: bool = False
    mix: tuple[MixedTask, ...] = ()


class Recovery(Settings):
    """When an env counts as hung, and how many may be started anew."""

    step_timeout_seconds: PositiveFloat = 240
    reset_timeout_seconds: PositiveFloat = 900
    max_relaunches: NonNegativeInt = 10
