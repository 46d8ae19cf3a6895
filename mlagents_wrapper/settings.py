"""Settings of the encoder and codec, and of the choice of demonstrations."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from importlib import resources
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field, PlainSerializer, PlainValidator

from mlagents_wrapper.support.base_settings import (
    NonNegativeFloat,
    NonNegativeInt,
    Number,
    PositiveFloat,
    PositiveInt,
    Settings,
    brief,
)
from mlagents_wrapper.support.errors import UserError, nearest
from mlagents_wrapper.support.plain_arguments import Arguments, ArgumentsByName, PlainArguments
from mlagents_wrapper.tasks import BUTTON_BRANCHES, BUTTONS, CAMERA_AXES, ITEM_ACTIONS, ITEMS, TOOLS, get_task

_Degrees = Annotated[PositiveFloat, Field(le=180)]
DEFAULT_BRANCH = "default"
GYMNASIUM_KEYS = ("env_arguments", "gymnasium_wrappers", "ignored_observations", "frame_stack")
_ACTION_KEYS = (*BUTTONS, "camera", *ITEM_ACTIONS)
_KEYS_OF_DEFAULT_BRANCH = BUTTON_BRANCHES | {name: (name,) for name in (*CAMERA_AXES, *ITEM_ACTIONS)}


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


@dataclass(frozen=True)
class ActionSet:
    """A checked `wrapper.action_set`. It is kept as JSON, which is hashable and compares by order too."""

    text: str

    def __str__(self) -> str:
        return self.text

    def as_dict(self) -> dict[str, Any]:
        """Each branch maps to DEFAULT_BRANCH, or to a partial MineRL action for each choice but `none`."""
        return json.loads(self.text)


def _action_set(given: Any) -> ActionSet:
    if isinstance(given, ActionSet):
        return given
    branches: dict[str, Any] = {}
    owners: dict[str, str] = {}
    for name, choices in _by_name(given, "should map each branch's name to its choices").items():
        if choices != DEFAULT_BRANCH:
            branches[name] = _choices(name, choices)
            keys = tuple(key for action in branches[name].values() for key in _keys_set_by(action))
        elif name in _KEYS_OF_DEFAULT_BRANCH:
            branches[name] = DEFAULT_BRANCH
            keys = _KEYS_OF_DEFAULT_BRANCH[name]
        else:
            raise ValueError(f"{name} is no default branch; those are {', '.join(_KEYS_OF_DEFAULT_BRANCH)}")
        for key in keys:
            if owners.setdefault(key, name) != name:
                raise ValueError(f"the branches {owners[key]} and {name} both set {key}; leave it to one")
    return ActionSet(json.dumps(branches))


def _by_name(given: Any, complaint: str) -> Mapping[str, Any]:
    if not isinstance(given, Mapping) or not given:
        raise ValueError(complaint)
    for name in given:
        if not (isinstance(name, str) and name.isprintable() and 0 < len(name) <= 40):
            raise ValueError(f"a name should be 1 to 40 printable characters, and one is {brief(repr(name))}")
    return given


def _choices(branch: str, given: Any) -> dict[str, dict[str, Any]]:
    choices: dict[str, dict[str, Any]] = {"none": {}}
    complaint = f"the branch {branch} should be `default`, or have choices such as `walk: {{forward: 1}}`"
    for name, written in _by_name(given, complaint).items():
        place = f"{branch}.{name}"
        if name == "none" or not written:
            raise ValueError(f"leave out {place}: every branch begins with `none`, which does nothing")
        keys = _by_name(written, f"{place} should be a MineRL action, such as {{forward: 1}}")
        typed = {key: _action_value(place, key, keys[key]) for key in sorted(keys)}
        action = {key: value for key, value in typed.items() if value is not None}
        for other, other_action in choices.items():
            if other_action == action:
                raise ValueError(f"{place} does the same as {branch}.{other}; leave it out")
        choices[name] = action
    del choices["none"]
    return choices


def _action_value(place: str, key: str, value: Any) -> Any:
    """The typed value, or None if it does nothing. Our YAML loader leaves scalars as text."""
    if key in BUTTONS:
        word = str(value).lower()
        if word not in ("0", "1", "false", "true"):
            raise ValueError(f"{key} in {place} should be 0 or 1")
        return 1 if word in ("1", "true") else None
    if key in ITEM_ACTIONS:
        if not isinstance(value, str) or value not in ITEM_ACTIONS[key]:
            raise ValueError(f"{key} in {place} should be one of {', '.join(ITEM_ACTIONS[key][1:])}")
        return None if value == "none" else value
    if key == "camera":
        turn = _camera_turn(place, value)
        return turn if any(turn) else None
    raise ValueError(f"{place} has the unknown key {key!r}; the nearest is {nearest(key, _ACTION_KEYS)!r}")


def _camera_turn(place: str, value: Any) -> list[float]:
    fault = ValueError(f"camera in {place} should be [pitch, yaw], in degrees from -180 to 180")
    if isinstance(value, str | Mapping):
        raise fault
    try:
        turn = [float(degrees) + 0.0 for degrees in value]  # adding 0.0 turns -0.0 into 0.0
    except (TypeError, ValueError, OverflowError):
        raise fault from None
    if len(turn) != len(CAMERA_AXES) or not all(abs(degrees) <= 180 for degrees in turn):
        raise fault
    return turn


def _keys_set_by(action: Mapping[str, Any]) -> list[str]:
    """Pitch and yaw count as separate keys, so that each may have a branch."""
    axes = [axis for axis, degrees in zip(CAMERA_AXES, action.get("camera", (0, 0)), strict=True) if degrees]
    return [key for key in action if key != "camera"] + axes


_Counts = Annotated[tuple[PositiveInt, ...], AfterValidator(_ascending)]
_WrittenActionSet = Annotated[ActionSet, PlainValidator(_action_set), PlainSerializer(ActionSet.as_dict)]


class WrapperSettings(Settings):
    """What a policy sees and can do. A model stores these, and only its `env_arguments` can be changed."""

    frame_skip: Annotated[PositiveInt, Field(le=100)] = 1
    """Ticks in a decision."""
    camera_bins: Annotated[tuple[_Degrees, ...], AfterValidator(_ascending)] = (2.0, 5.0, 10.0, 22.5)
    """The degrees that a decision can turn, either way, on each axis."""
    inventory_thresholds: _Counts = (1, 2, 3, 4, 5, 6, 8, 12, 16, 32)
    """The counts of an item that the policy can tell apart."""
    dead_reckoning: bool = False
    """Let the policy remember how deep it has dug, which ways it has walked and attacked, and the time that
    it has used."""
    action_set: _WrittenActionSet | None = None
    """Your own branches and their choices, in place of the default ones."""
    env_arguments: PlainArguments = Arguments()
    """Keyword arguments for a Gymnasium or PettingZoo env. Unless it is quoted, text that spells a number,
    `true`, `no`, `none` or the like is taken as that."""
    gymnasium_wrappers: ArgumentsByName = Arguments()
    """Names from `gymnasium.wrappers`, innermost first, each with its arguments."""
    ignored_observations: tuple[str, ...] = ()
    """The keys of a Gymnasium observation that the policy does not see. A nested one is `outer/inner`."""
    frame_stack: Annotated[PositiveInt, Field(le=16)] = 1
    """How many of a Gymnasium camera's latest frames the policy sees."""

    def require_unset(self, keys: Iterable[str], reason: str) -> None:
        for key in keys:
            if getattr(self, key) != type(self).model_fields[key].default:
                raise UserError(f"wrapper.{key} would have no effect: {reason}.")


class Curation(Settings):
    """Which of one task's streams are kept."""

    max_steps: PositiveInt | None = 12_000
    """The longest stream that is kept. `null` keeps any."""
    require_success: bool = True
    """Keep only streams that reach the task's goal."""
    min_reward: Number | None = None
    """The least total reward that is kept."""
    streams: Annotated[tuple[str, ...] | None, BeforeValidator(_named_list)] = None
    """A list of names, matched whatever their version prefix, or `curated_2019`."""
    max_total_steps: PositiveInt | None = None
    """Keep streams in name order up to this total. The teacher is recorded until it is reached, or to
    272,000."""


_TaskId = Annotated[str, AfterValidator(lambda env_id: get_task(env_id).env_id)]


class MixedTask(Curation):
    """Another task's streams, with values for the fields that it does not record."""

    env: _TaskId
    inventory: dict[Annotated[str, _one_of(ITEMS)], NonNegativeInt] | None = None
    held_item: Annotated[str, _one_of(("none", *TOOLS))] = "none"
    compass_angle: Annotated[Number, Field(ge=-180, le=180)] | None = None


class DemoSettings(Curation):
    repair_labels: bool = False
    """Turn a person's labels into commands that work in the live game."""
    drop_idle: bool = False
    """Leave out decisions that do nothing and earn nothing."""
    skip_pauses: bool = False
    """Leave out standing still, and give an item action made at rest the keys that follow it. With no key
    held, turns wait until they add up to 3.5°, and `whole_turns` drops smaller ones."""
    every_offset: bool = False
    """Split each stream into decisions at all `frame_skip` offsets, so that every frame is learned from."""
    whole_turns: bool = False
    """Label a decision with the whole flick of the mouse that it is part of, or with no turn if it begins in
    a steady attack."""
    mix: tuple[MixedTask, ...] = ()
    """A list of other tasks to take streams from. Each has an `env`, its own curation, and the `inventory`,
    `held_item` or `compass_angle` that it does not record."""
    extra: dict[_TaskId, NonNegativeFloat] | None = None
    """For each task, how many times the kept steps to take from its other streams, whatever their outcome."""


class Recovery(Settings):
    """When an env counts as hung, and how often one may be relaunched."""

    step_timeout_seconds: PositiveFloat = 240
    """An env counts as hung if a step takes longer."""
    reset_timeout_seconds: PositiveFloat = 900
    """The same for a reset."""
    max_relaunches: NonNegativeInt = 10
    """How many workers may be started anew, in all."""
