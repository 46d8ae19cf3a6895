"""Merges the config, the environment and the flags. Each beats the one before."""

import logging
import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

from minerl_agent.configuration.flags import Flags
from minerl_agent.configuration.run_settings import RunSettings
from minerl_agent.configuration.sections import Config, find_config, read_config
from minerl_agent.configuration.yaml_text import MAX_DEPTH, overlaid, parse_yaml
from mlagents_wrapper.support.base_settings import brief, kinds_of, listed
from mlagents_wrapper.support.errors import UserError
from mlagents_wrapper.tasks import DEFAULT_ENV, is_minerl

log = logging.getLogger("minerl_agent")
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
_REQUIRED = [key for key, field in RunSettings.fields_by_key().items() if field.is_required()]
_TEXT_KEYS = {
    key for key, field in RunSettings.fields_by_key().items() if kinds_of(field.annotation) & {str, Path}
}
# A command loads its settings several times, always with the same flags.
_LOGGED: WeakKeyDictionary[Flags, set[str]] = WeakKeyDictionary()


def load_settings(flags: Flags, preset: str, env_id: str | None = None) -> RunSettings:
    """`preset` and `env_id` apply where the user named no config and no env."""
    return _load(flags, preset, env_id, knows_env=True)


def find_train_dir(flags: Flags) -> Path:
    """For commands that learn the env from the model there, and so cannot yet tell which sections apply."""
    return _load(flags, "quick", None, knows_env=False).train_dir


def _load(flags: Flags, preset: str, env_id: str | None, knows_env: bool) -> RunSettings:
    warn = partial(_log_once, flags, logging.WARNING)
    variables = {name: key for name, key in _VARIABLES.items() if os.environ.get(name)}
    overrides: list[tuple[str, Any]] = [("env", env_id)] if env_id else []
    overrides += [(key, os.environ[name]) for name, key in variables.items()]
    overrides += [_assignment(text, warn) for text in flags.assignments]
    overrides += [(key, getattr(flags, key)) for key in _FLAG_KEYS if getattr(flags, key) is not None]

    named_env = str(dict(overrides).get("env") or "") or None
    # With no config named, the file that a competitor edits says what to run and where, for any preset.
    entry = {} if flags.config else read_config(find_config("diamond"), named_env).values
    places = {key: entry[key] for key in _PLACE_KEYS if key in entry}
    named_env = named_env or places.get("env")
    path = find_config(flags.config or _preset_for(named_env, preset))
    config = read_config(path, named_env)
    values = config.values | places
    missing = [key for key in _REQUIRED if key not in values | dict(overrides)]
    if knows_env:
        _report(flags, path, config, missing)
    if missing:
        values = overlaid(
            read_config(find_config(_preset_for(config.env, preset)), config.env).values, values
        )
    for key, value in overrides:
        values = _with_value(values, key.split("."), value)
    if ":" in str(values.get("env")) and "env" not in dict(overrides[bool(env_id) :]):
        raise UserError(
            f"The env {brief(values['env'])!r} would import a module, which a file may not ask for. If you "
            "trust it, pass it as --env."
        )
    try:
        return RunSettings.parse(values)
    except UserError as error:
        hints = [f" ({name} sets {key}.)" for name, key in variables.items() if repr(key) in str(error)]
        raise UserError(f"{error}{''.join(hints)}") from None


def _preset_for(env_id: object, preset: str) -> str:
    return preset if is_minerl(str(env_id or DEFAULT_ENV)) else "gymnasium"


def _report(flags: Flags, path: Path, config: Config, missing: list[str]) -> None:
    for warning in config.warnings:
        _log_once(flags, logging.WARNING, warning)
    env, used, unused = brief(config.env), listed(config.used) or "no section", listed(config.unused)
    if missing and unused and not config.used:
        raise UserError(f"{path} has no section for {env}, only {unused}. Rename one, or pass --env.")
    if unused or config.used not in ([], ["default"]):
        passed_over = f" Passed over: {unused}." * bool(unused)
        _log_once(flags, logging.INFO, f"For {env}, {path} gives {used}.{passed_over}")
    if missing:
        notice = f"{path} has no {listed(missing)}, so it is read as changes to the usual preset."
        _log_once(flags, logging.INFO, notice)


def _log_once(flags: Flags, level: int, message: str) -> None:
    if message not in (said := _LOGGED.setdefault(flags, set())):
        said.add(message)
        log.log(level, "%s", message)


def _assignment(text: str, warn: Callable[[str], None]) -> tuple[str, Any]:
    key, equals, value = map(str.strip, text.partition("="))
    if not equals or not key or key.count(".") > MAX_DEPTH:
        raise UserError(
            f"--set takes key.path=value, such as --set cloning.max_steps=2000; got {brief(text)!r}."
        )
    is_quoted = len(value) > 1 and value[0] == value[-1] in "'\""
    if key.rpartition(".")[2] in _TEXT_KEYS and not is_quoted and value.lower() not in ("", "null"):
        return key, value  # YAML would cut a path at " #", and misread one with ": " or a leading [, * or !
    return key, parse_yaml(value, f"--set {brief(key)}", warn)


def _with_value(values: Any, path: list[str], value: Any) -> Any:
    if not path:
        return value
    values = values if isinstance(values, dict) else {}
    return values | {path[0]: _with_value(values.get(path[0]), path[1:], value)}
