"""Lays the sources of settings over each other: a stored run's, the config, the variables, then the flags."""

import logging
import os
from collections.abc import Callable, Sequence
from functools import partial, reduce
from pathlib import Path
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

from minerl_agent.configuration.flags import Flags
from minerl_agent.configuration.run_settings import RunSettings
from minerl_agent.configuration.sections import Config, find_config, read_configs
from minerl_agent.configuration.yaml_text import MAX_DEPTH, overlaid, parse_yaml
from mlagents_wrapper.support.base_settings import brief, kinds_of, listed
from mlagents_wrapper.support.errors import UserError
from mlagents_wrapper.tasks import DEFAULT_ENV, is_minerl
from trainers.legacy_keys import with_current_keys
from trainers.settings import has_items_to_gather

log = logging.getLogger("minerl_agent")
VARIABLES = {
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
# A command loads its settings several times with the same flags, and should log each notice only once.
_LOGGED: WeakKeyDictionary[Flags, set[str]] = WeakKeyDictionary()


class Resolved(NamedTuple):
    settings: RunSettings
    sources: list[str]
    """What they were built from, in words. Each beats those before it."""
    written: dict[str, Any]
    """What the user's own files and flags say, as opposed to our presets and a stored run."""
    changed: set[str]
    """Of those, the keys that change a whole config: given by `--set`, or in a file with `extends`."""


def load_settings(flags: Flags, preset: str, env_id: str | None = None) -> RunSettings:
    return resolve_settings(flags, preset, env_id).settings


def resolve_settings(flags: Flags, preset: str, env_id: str | None = None) -> Resolved:
    """`preset` applies where the user named no config. `env_id`, a model's, beats the config's."""
    overrides = _overrides(flags)
    configs = _configs(flags, preset, dict(overrides).get("env") or env_id)
    for config in configs:
        _report(flags, config)
    if flags.stored is None:
        configs = _on_a_whole_config(configs, preset)
    return _resolve(flags, configs, overrides, env_id)


def find_train_dir(flags: Flags) -> Path:
    """For commands that learn the env from the model there, and so cannot yet tell which sections apply."""
    overrides = _overrides(flags)
    configs = _configs(flags, "quick", dict(overrides).get("env"))
    # Only train_dir is wanted, so dummies serve for the required keys, which an unread section may hold.
    stand_ins = [(key, 1) for key in _REQUIRED]
    return _resolve(flags, configs, stand_ins + overrides, None).settings.train_dir


def _overrides(flags: Flags) -> list[tuple[str, Any]]:
    warn = partial(_log_once, flags, logging.WARNING)
    overrides: list[tuple[str, Any]] = [(key, os.environ[name]) for name, key in _set_variables().items()]
    overrides += [_assignment(text, warn) for text in flags.assignments]
    overrides += [(key, getattr(flags, key)) for key in _FLAG_KEYS if getattr(flags, key) is not None]
    return overrides


def _set_variables() -> dict[str, str]:
    return {name: key for name, key in VARIABLES.items() if os.environ.get(name)}


def _configs(flags: Flags, preset: str, env_id: Any) -> list[Config]:
    env_id = str(env_id) if env_id else None
    if flags.stored is not None:
        env_id = env_id or flags.stored.get("env")
    if flags.config:
        return read_configs(find_config(flags.config), env_id)
    if flags.stored is not None:
        return []
    # Competitors edit diamond.yaml, so with no config named, its env and folders apply to any preset.
    entry = _merged(read_configs(find_config("diamond"), env_id))
    places = {key: entry[key] for key in _PLACE_KEYS if key in entry}
    env_id = env_id or places.get("env")
    *bases, top = _usual_preset(preset, env_id)
    return [*bases, top._replace(values=top.values | places)]


def _usual_preset(preset: str, env_id: str | None) -> list[Config]:
    if not is_minerl(env_id or DEFAULT_ENV):
        preset = "gymnasium"
    return read_configs(find_config(preset), env_id)


def _merged(configs: Sequence[Config]) -> dict[str, Any]:
    return reduce(overlaid, (config.values for config in configs), {})


def _resolve(
    flags: Flags, configs: list[Config], overrides: list[tuple[str, Any]], env_id: str | None
) -> Resolved:
    own_files = [config for config in configs if not config.is_preset]
    values = _merged(configs)
    written = _merged(own_files)
    if env_id:
        values["env"] = env_id
    for key, value in overrides:
        values = _with_value(values, key.split("."), value)
        written = _with_value(written, key.split("."), value)
    settings = _parse(values, flags.stored)
    if not _names_gathering(written) and not _names_gathering(flags.stored or {}):
        settings = _with_possible_gathering(settings)
    if "env" not in dict(overrides):
        require_plain_env(settings.env)
    changed = {key.partition(".")[0] for key, _ in overrides}
    changed |= {key for config in own_files if config.extends for key in config.values}
    return Resolved(settings, _sources(flags, configs), written, changed)


def require_plain_env(env_id: str) -> None:
    """For an id that comes from a file."""
    if ":" in env_id:
        raise UserError(
            f"The env {brief(env_id)!r} would import a module, which a file may not ask for. If you "
            "trust it, pass it as --env."
        )


def _names_gathering(values: dict[str, Any]) -> bool:
    return (values.get("reward_signals") or {}).get("gathering") is not None


def _with_possible_gathering(settings: RunSettings) -> RunSettings:
    """A preset's signal gives way to a task without items, or to a run that reads no demonstrations."""
    signals = settings.ppo.active_signals
    if "gathering" not in signals or (settings.clones and has_items_to_gather(settings.env)):
        return settings
    return settings.replace(reward_signals=signals | {"gathering": None})


def _parse(values: dict[str, Any], stored: dict[str, Any] | None) -> RunSettings:
    try:
        if stored is not None:
            values = overlaid(stored, with_current_keys(values))  # as the stored ones are spelt
        return RunSettings.parse(values)
    except ValueError as error:
        message = str(error)
        for name, key in _set_variables().items():
            if repr(key) in message:
                message += f" ({name} sets {key}.)"
        raise UserError(message) from None


def _sources(flags: Flags, configs: list[Config]) -> list[str]:
    sources = []
    if flags.stored is not None:
        sources.append("those stored with the run")
    elif not configs[0].is_preset:
        sources.append("the defaults")
    for config in configs:
        sources.append(f"the preset {config.path.stem}" if config.is_preset else str(config.path))
    sources += _set_variables()
    if flags.assignments:
        sources.append("--set")
    return sources


def _on_a_whole_config(configs: list[Config], preset: str) -> list[Config]:
    """The lowest file has all the required keys, or none and so changes the usual preset.

    One with some of them is refused, so that no single key can tip a file from one meaning to the other.
    """
    lowest, *above = configs
    missing = [key for key in _REQUIRED if key not in lowest.values]
    if not missing:
        return configs
    if lowest.unused and not lowest.used:
        raise UserError(
            f"{lowest.path} has no section for {brief(lowest.env)}, only {listed(lowest.unused)}. "
            "Rename one, or pass --env."
        )
    usual = _usual_preset(preset, lowest.env)
    name = usual[-1].path.stem
    if missing == _REQUIRED:
        return [*usual, lowest._replace(extends=name), *above]
    # If a key is missing because it was mistyped, this raises an error that names it.
    RunSettings.parse(overlaid(_merged(usual), lowest.values))
    raise UserError(
        f"{lowest.path} has no {listed(missing)}. If it holds changes to a preset, name that in its first "
        f"line, as in `extends: {name}`. To have it stand alone, add what is missing."
    )


def _report(flags: Flags, config: Config) -> None:
    for warning in config.warnings:
        _log_once(flags, logging.WARNING, warning)
    had_no_choice = not config.unused and config.used in ([], ["default"])
    if config.is_preset or had_no_choice:
        return
    notice = f"For {brief(config.env)}, {config.path} gives {listed(config.used) or 'no section'}."
    if config.unused:
        notice += f" Passed over: {listed(config.unused)}."
    _log_once(flags, logging.INFO, notice)


def _log_once(flags: Flags, level: int, message: str) -> None:
    said = _LOGGED.setdefault(flags, set())
    if message not in said:
        said.add(message)
        log.log(level, "%s", message)


def _assignment(text: str, warn: Callable[[str], None]) -> tuple[str, Any]:
    key, equals, value = map(str.strip, text.partition("="))
    if not equals or not key or key.count(".") > MAX_DEPTH:
        raise UserError(
            f"--set takes key.path=value, such as --set cloning.max_steps=2000; got {brief(text)!r}."
        )
    if not value:
        return key, ""
    is_quoted = len(value) > 1 and value[0] == value[-1] in "'\""
    if key.rpartition(".")[2] in _TEXT_KEYS and not is_quoted and value.lower() != "null":
        return key, value  # YAML would cut a path at " #", and misread one with ": " or a leading [, * or !
    return key, parse_yaml(value, f"--set {brief(key)}", warn)


def _with_value(values: Any, path: list[str], value: Any) -> Any:
    """A copy of the nested `values`, with `value` at `path`."""
    if not path:
        return value
    values = values if isinstance(values, dict) else {}
    key, *rest = path
    return values | {key: _with_value(values.get(key), rest, value)}
