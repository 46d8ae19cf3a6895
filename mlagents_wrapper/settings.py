"""Settings of the encoder and codec, and of the choice of demonstrations."""

from importlib import resources
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field

from mlagents_wrapper.errors import nearest
from mlagents_wrapper.tasks import ITEMS, TOOLS, get_task
from mlagents_wrapper.validation import Count, Number, Positive, Settings, Whole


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

    frame_skip: Annotated[Count, Field(le=100)] = 1
    camera_bins: Annotated[tuple[Annotated[Positive, Field(le=180)], ...], AfterValidator(_ascending)] = (
        2.0, 5.0, 10.0, 22.5,
    )  # fmt: skip
    inventory_thresholds: Annotated[tuple[Count, ...], AfterValidator(_ascending)] = (
        1, 2, 3, 4, 5, 6, 8, 12, 16, 32,
    )  # fmt: skip


class Curation(Settings):
    """Which of one task's streams are kept."""

    max_steps: Count | None = 12_000
    require_success: bool = True
    min_reward: Number | None = None
    streams: Annotated[tuple[str, ...] | None, BeforeValidator(_named_list)] = None
    max_total_steps: Count | None = None


class MixedTask(Curation):
    """Another task's streams, with values for the fields that it does not record."""

    env: Annotated[str, AfterValidator(lambda env_id: get_task(env_id).env_id)]
    inventory: dict[Annotated[str, _one_of(ITEMS)], Whole] | None = None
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

    step_timeout_seconds: Positive = 240
    reset_timeout_seconds: Positive = 900
    max_relaunches: Whole = 10
