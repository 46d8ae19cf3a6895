"""The base of every settings class: typed, frozen, and strict about its keys."""

import os
import reprlib
from collections.abc import Container, Mapping, Sequence
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, ClassVar, Literal, Self, Union, get_args, get_origin

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    model_serializer,
    model_validator,
)
from pydantic.fields import FieldInfo

from mlagents_wrapper.support.errors import UserError, nearest

_SHORT = reprlib.Repr()
_SHORT.maxlevel = 1


def brief(text: object, most: int = 80) -> str:
    """Keeps a message short, whatever a file holds."""
    whole = str(text)
    return whole if len(whole) <= most else f"{whole[:most]}..."


def listed(names: Sequence[str], most: int = 12) -> str:
    text = ", ".join(map(brief, names[:most]))
    if len(names) > most:
        text += f" and {len(names) - most:,} more"
    return text


def kinds_of(annotation: Any) -> set[Any]:
    """The classes that a field's value may have."""
    origin = get_origin(annotation)
    arguments = get_args(annotation)
    if origin in (Union, UnionType):
        return set().union(*map(kinds_of, arguments))
    if origin is Annotated:
        return kinds_of(arguments[0])
    return {origin or annotation}


def _from_word(key: str, value: str, kinds: set[Any]) -> Any:
    """Reads a choice in any case, and the manual's words for a key that is not set."""
    word = value.lower()
    is_section = any(hasattr(kind, "model_fields") for kind in kinds)
    if not word and NoneType in kinds and (is_section or dict in kinds):
        raise ValueError(f"`{key}:` is empty. Give it keys, remove it, or turn it off with `{key}: none`")
    if not word:
        return None
    if Literal in kinds:
        return word
    if kinds == {tuple, NoneType}:  # an unset filter keeps everything, so its word is `all`
        return None if word == "all" else value
    if NoneType in kinds and (word == "none" or (word == "off" and is_section)):
        return None
    if word == "none" and kinds == {tuple}:
        return ()
    if word == "none" and kinds == {dict}:
        return {}
    return value


def _number(value: object) -> object:
    """A config's values arrive as text, so `5.0e4` becomes a number here. A boolean does not count as one."""
    if isinstance(value, bool):
        raise ValueError("should be a number")
    if isinstance(value, str) and not value.strip().isdecimal():
        try:
            return float(value)
        except ValueError:
            raise ValueError("should be a number") from None
    return value


def expanded(path: str | Path) -> Path:
    return Path(os.path.expanduser(path))  # noqa: PTH111  (Path's own raises on an unknown user)


UserPath = Annotated[Path, AfterValidator(expanded)]
NonNegativeInt = Annotated[int, Field(ge=0), BeforeValidator(_number)]
PositiveInt = Annotated[int, Field(ge=1), BeforeValidator(_number)]
Number = Annotated[float, BeforeValidator(_number)]
PositiveFloat = Annotated[float, Field(gt=0), BeforeValidator(_number)]
NonNegativeFloat = Annotated[float, Field(ge=0), BeforeValidator(_number)]
Fraction = Annotated[float, Field(ge=0, le=1), BeforeValidator(_number)]


class _UnknownKey(ValueError):
    def __init__(self, key: str, suggestion: str) -> None:
        self.key = key
        self.suggestion = suggestion


class Settings(BaseModel):
    model_config = ConfigDict(
        frozen=True, allow_inf_nan=False, defer_build=True, use_attribute_docstrings=True
    )

    @model_validator(mode="before")
    @classmethod
    def _check_and_group_keys(cls, values: Any) -> Any:
        if not isinstance(values, Mapping):
            return values
        checked = dict(cls._translate_legacy_keys(values))
        fields = cls.fields_by_key()
        for key, value in list(checked.items()):
            if key not in fields:
                raise _UnknownKey(brief(key), cls.nearest_path(brief(key)))
            if isinstance(value, str):
                checked[key] = _from_word(key, value, kinds_of(fields[key].annotation))
        for name, group in cls.groups().items():
            checked[name] = {key: checked.pop(key) for key in group.model_fields if key in checked}
        return checked

    @classmethod
    def groups(cls) -> dict[str, Any]:
        kinds = {name: info.annotation for name, info in cls.model_fields.items()}
        return {name: kind for name, kind in kinds.items() if Group in getattr(kind, "__bases__", ())}

    @classmethod
    def fields_by_key(cls) -> dict[str, FieldInfo]:
        """The keys that a file may give, with each group's own in place of the group."""
        groups = cls.groups()
        nested = cls.model_fields | {name: group.model_fields for name, group in groups.items()}
        return _flattened(nested, groups)

    @classmethod
    def _translate_legacy_keys(cls, values: Mapping[str, Any]) -> Mapping[str, Any]:
        """A class whose keys have other spellings translates them here."""
        return values

    @classmethod
    def nearest_path(cls, key: str) -> str:
        """Looks one level down too, for a key that is spelt right and put in the wrong place."""
        paths = {name: name for name in cls.fields_by_key()}
        for section, info in cls.fields_by_key().items():
            for kind in (info.annotation, *getattr(info.annotation, "__args__", ())):
                for name in getattr(kind, "model_fields", ()):
                    paths.setdefault(name, f"{section}.{name}")
        return paths[nearest(key, paths)]

    @classmethod
    def parse(cls, values: "Self | Mapping[str, Any] | None") -> Self:
        """Validate `values`. The UserError names each key at fault."""
        try:
            return cls.model_validate({} if values is None else values)
        except ValidationError as error:
            faults = (_describe(fault, cls.groups()) for fault in error.errors()[:5])
            raise UserError(" ".join(faults)) from None


class Group(Settings):
    """Settings that share a concern. A file gives their keys flat, without the name of the group."""

    TITLE: ClassVar[str]
    """Its heading in the manual."""


class GroupedSettings(Settings):
    """Some fields are groups. It is parsed from flat keys, and dumped as flat keys."""

    @model_serializer(mode="wrap")
    def _dump_flat(self, dump: Any) -> dict[str, Any]:
        return _flattened(dump(self), self.groups())

    def by_key(self) -> dict[str, Any]:
        return _flattened(dict(self), self.groups())

    def replace(self, **changes: Any) -> Self:
        return self.parse(self.by_key() | changes)


def _flattened(values: Mapping[str, Any], groups: Container[str]) -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for name, value in values.items():
        if name in groups:
            flat |= dict(value)
        else:
            flat[name] = value
    return flat


def _describe(fault: Mapping[str, Any], groups: Container[str]) -> str:
    parts = list(fault["loc"])
    if parts and parts[0] in groups:  # a file does not name the group
        del parts[0]
    path = ".".join(map(brief, parts)).removesuffix(".[key]")
    cause = fault.get("ctx", {}).get("error")
    if isinstance(cause, _UnknownKey):
        prefix = f"{path}." if path else ""
        return (
            f"Unknown setting {prefix + cause.key!r}; the nearest valid key is {prefix + cause.suggestion!r}."
        )
    if fault["type"] == "missing":
        return f"The setting {path!r} is missing."
    if fault["type"] == "model_type":
        reason = "should hold `key: value` lines"
    else:
        reason = brief(cause or fault["msg"], 240)
    if not path:
        return f"Bad settings: {reason}."
    return f"Bad value {_SHORT.repr(fault['input'])} for {path!r}: {reason.removeprefix('Input ')}."
