"""Keyword arguments for other people's code, as a config gives them: numbers, text, lists and mappings."""

import json
import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import PlainSerializer, PlainValidator

_WORDS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False, "none": None}


class Unquoted(str):
    """Text that stood in YAML without quotes, and so may spell a number or a flag."""


@dataclass(frozen=True)
class Arguments:
    """They are kept as JSON, which is hashable and keeps their order."""

    text: str = "{}"

    def __str__(self) -> str:
        return self.text

    def as_dict(self) -> dict[str, Any]:
        return json.loads(self.text)


def _typed(value: Any) -> Any:
    """Our YAML loader leaves scalars as text, and no field says what these should be."""
    if isinstance(value, Mapping):
        return {str(key): _typed(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_typed(each) for each in value]
    if isinstance(value, Unquoted):
        return _from_text(value)
    if value is None or isinstance(value, int | float | str):
        return value
    raise ValueError("should hold only numbers, text, lists and mappings")


def _from_text(text: str) -> Any:
    if text.lower() in _WORDS:
        return _WORDS[text.lower()]
    for kind in (int, float):
        try:
            number = kind(text)
        except ValueError:
            continue
        if isinstance(number, int) or math.isfinite(number):
            return number
    return text


def _arguments(given: Any) -> Arguments:
    if isinstance(given, Arguments):
        return given
    if given is None or given == "none":
        return Arguments()
    if not isinstance(given, Mapping):
        raise ValueError("should hold `key: value` lines")
    return Arguments(json.dumps(_typed(given)))


def _arguments_by_name(given: Any) -> Arguments:
    by_name = {name: each or {} for name, each in _arguments(given).as_dict().items()}
    if not all(isinstance(each, dict) for each in by_name.values()):
        raise ValueError("should give each name its arguments, as in `ResizeObservation: {shape: [64, 64]}`")
    return Arguments(json.dumps(by_name))


PlainArguments = Annotated[Arguments, PlainValidator(_arguments), PlainSerializer(Arguments.as_dict)]
ArgumentsByName = Annotated[Arguments, PlainValidator(_arguments_by_name), PlainSerializer(Arguments.as_dict)]
