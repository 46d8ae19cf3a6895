"""Merges the config, the environment and the flags. Each beats the one before."""

import os
from typing import Any

from minerl_agent.config_file import find_config, parse_yaml, read_config
from minerl_agent.flags import Flags
from minerl_agent.settings import RunSettings
from mlagents_wrapper.errors import UserError
from mlagents_wrapper.tasks import DEFAULT_ENV, is_minerl

_VARIABLES = {
    "MINERL_GYM_ENV": "env",
    "MINERL_BACKEND": "backend",
    "MINERL_DATA_ROOT": "data_root",
    "MINERL_MAX_EVALUATION_EPISODES": "episodes",
    "MINERL_TRAINING_MAX_STEPS": "budget.max_ticks",
    "MINERL_TRAINING_MAX_INSTANCES": "budget.max_instances",
    "MINERL_TRAINING_TIMEOUT_MINUTES": "budget.timeout_minutes",
}
_PLACE_KEYS = ("env", "backend", "data_root", "train_dir")
_FLAG_KEYS = (*_PLACE_KEYS, "seed", "episodes")


def load_settings(flags: Flags, preset: str, env_id: str | None = None) -> RunSettings:
    """`preset` and `env_id` apply where the user named no config and no env."""
    variables = {name: key for name, key in _VARIABLES.items() if os.environ.get(name)}
    overrides: list[tuple[str, Any]] = [("env", env_id)] if env_id else []
    overrides += [(key, os.environ[name]) for name, key in variables.items()]
    overrides += [_assignment(text) for text in flags.assignments]
    overrides += [(key, getattr(flags, key)) for key in _FLAG_KEYS if getattr(flags, key) is not None]

    named_env = str(dict(overrides).get("env") or "") or None
    # With no config named, the file that a competitor edits says what to run and where, for any preset.
    entry = {} if flags.config else read_config(find_config("diamond"), named_env)
    places = {key: entry[key] for key in _PLACE_KEYS if key in entry}
    named_env = named_env or places.get("env")
    preset = preset if is_minerl(str(named_env or DEFAULT_ENV)) else "gymnasium"
    values = read_config(find_config(flags.config or preset), named_env) | places
    for key, value in overrides:
        values = _with_value(values, key.split("."), value)
    if ":" in str(values.get("env")) and "env" not in dict(overrides[bool(env_id) :]):
        raise UserError(
            f"The env {values['env']!r} would import a module, which a file may not ask for. If you trust "
            "it, pass it as --env."
        )
    try:
        return RunSettings.parse(values)
    except UserError as error:
        hints = [f" ({name} sets {key}.)" for name, key in variables.items() if repr(key) in str(error)]
        raise UserError(f"{error}{''.join(hints)}") from None


def _assignment(text: str) -> tuple[str, Any]:
    key, equals, value = text.partition("=")
    if not equals or not key.strip():
        raise UserError(f"--set takes key.path=value, such as --set cloning.max_steps=2000; got {text!r}.")
    return key.strip(), parse_yaml(value, f"--set {key}")


def _with_value(values: Any, path: list[str], value: Any) -> Any:
    if not path:
        return value
    values = values if isinstance(values, dict) else {}
    return values | {path[0]: _with_value(values.get(path[0]), path[1:], value)}
