"""Which settings tell runs apart."""

import json
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from minerl_agent.configuration.run_settings import RunSettings
from mlagents_wrapper.support.errors import UserError

# They say where a run went and how it was tested, and not what it learned.
_INCIDENTAL = ("train_dir", "model_path", "summary_path", "episodes", "ray_address")


def comparable(stored: dict[str, Any], backend: str) -> dict[str, Any]:
    """A run's settings, with the defaults of keys that are newer than it, and the backend that it got."""
    with suppress(UserError):  # it needs a plugin that is not loaded
        stored = RunSettings.parse(stored).model_dump(mode="json")
    relevant = {key: value for key, value in stored.items() if key not in _INCIDENTAL}
    return _without_nulls(relevant | {"backend": backend})


def _without_nulls(value: Any) -> Any:
    """Drops the null keys, so that a plugin's section that is off equals one that does not exist."""
    if not isinstance(value, dict):
        return value
    return {key: _without_nulls(each) for key, each in value.items() if each is not None}


def differences(settings: Sequence[dict[str, Any]]) -> dict[str, list[Any]]:
    """For each dotted key on which they disagree, the value in each."""
    found: dict[str, list[Any]] = {}
    for key in dict.fromkeys(key for each in settings for key in each):
        values: list[Any] = [each.get(key) for each in settings]
        if all(isinstance(value, dict) for value in values):
            found |= {f"{key}.{inner}": each for inner, each in differences(values).items()}
        elif any(value != values[0] for value in values):
            found[key] = values
    return found


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value)


def label(settings: dict[str, Any]) -> str:
    return " ".join(f"{key}={as_text(value)}" for key, value in settings.items())
