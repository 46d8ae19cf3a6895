"""The base of every settings class: typed, frozen, and strict about its keys."""

import os
import reprlib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self, get_origin

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    model_validator,
)

from mlagents_wrapper.errors import UserError, nearest


def _number(value: object) -> object:
    """YAML reads `5.0e4` as text and `yes` as a boolean; the first is a number and the second is not."""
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
Whole = Annotated[int, Field(ge=0), BeforeValidator(_number)]
Count = Annotated[int, Field(ge=1), BeforeValidator(_number)]
Number = Annotated[float, BeforeValidator(_number)]
Positive = Annotated[float, Field(gt=0), BeforeValidator(_number)]
Weight = Annotated[float, Field(ge=0), BeforeValidator(_number)]
Share = Annotated[float, Field(ge=0, le=1), BeforeValidator(_number)]


class _UnknownKey(ValueError):
    def __init__(self, key: str, suggestion: str) -> None:
        self.key, self.suggestion = key, suggestion


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _check_keys(cls, values: Any) -> Any:
        if not isinstance(values, Mapping):
            return values
        checked = dict(cls._respelled(values))
        for key, value in list(checked.items()):
            if key not in cls.model_fields:
                raise _UnknownKey(str(key), cls.nearest_path(str(key)))
            if get_origin(cls.model_fields[key].annotation) is Literal and isinstance(value, str):
                checked[key] = value.lower()
        return checked

    @classmethod
    def _respelled(cls, values: Mapping[str, Any]) -> Mapping[str, Any]:
        """A class whose keys have other spellings translates them here."""
        return values

    @classmethod
    def nearest_path(cls, key: str) -> str:
        """Looks one level down too, for a key that is spelt right and put in the wrong place."""
        paths = {name: name for name in cls.model_fields}
        for section, info in cls.model_fields.items():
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
            raise UserError(" ".join(_describe(fault) for fault in error.errors()[:5])) from None


def _describe(fault: Mapping[str, Any]) -> str:
    path = ".".join(map(str, fault["loc"]))
    cause = fault.get("ctx", {}).get("error")
    if isinstance(cause, _UnknownKey):
        prefix = f"{path}." if path else ""
        return (
            f"Unknown setting {prefix + cause.key!r}; the nearest valid key is {prefix + cause.suggestion!r}."
        )
    if fault["type"] == "missing":
        return f"The setting {path!r} is missing."
    reason = "should hold `key: value` lines" if fault["type"] == "model_type" else str(cause or fault["msg"])
    if not path:
        return f"Bad settings: {reason}."
    return f"Bad value {reprlib.repr(fault['input'])} for {path!r}: {reason.removeprefix('Input ')}."
