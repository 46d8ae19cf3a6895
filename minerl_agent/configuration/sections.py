"""Finds a YAML config, and picks the sections of it that apply to an env, in either of ML-Agents' layouts."""

import re
from difflib import get_close_matches
from pathlib import Path
from typing import Any, NamedTuple

from minerl_agent.configuration.behaviors_layout import ENGINE_SECTIONS, differences, flattened, mapping
from minerl_agent.configuration.run_config import FORMAT_KEY, read_run_config
from minerl_agent.configuration.run_settings import RunSettings
from minerl_agent.configuration.yaml_text import overlaid, parse_yaml
from mlagents_wrapper.support.base_settings import brief, expanded, listed
from mlagents_wrapper.support.errors import UserError
from mlagents_wrapper.tasks import DEFAULT_ENV, TASKS

MAX_CONFIG_BYTES = 1 << 20
_MOST_EXTENDED = 10
_PACKAGE = Path(__file__).parents[1]
_PRESETS = _PACKAGE / "presets" if (_PACKAGE / "presets").is_dir() else _PACKAGE.parent / "config"
PRESETS = ("smoke", "quick", "diamond", "treechop", "navigate", "gymnasium", "pixels")
_KEYS = {*RunSettings.fields_by_key(), "behavioral_cloning"}
_BEHAVIORS_LAYOUT = ("behaviors", "default_settings")


class Config(NamedTuple):
    """What one file says for one env."""

    path: Path
    extends: str | None
    values: dict[str, Any]
    env: str
    used: list[str]
    unused: list[str]
    """Sections, and keys that have no meaning here."""
    warnings: list[str]

    @property
    def is_preset(self) -> bool:
        return self.path.resolve().parent == _PRESETS.resolve() and self.path.stem in PRESETS


class _Sections(NamedTuple):
    values: dict[str, Any]
    env: str
    used: list[str]
    unused: list[str]
    warnings: list[str]


def _named_configs() -> dict[str, Path]:
    """The presets, and any file that the user put beside them."""
    return {path.stem: path for path in _PRESETS.glob("*.yaml")}


def find_config(name: str) -> Path:
    path = _named_configs().get(name, expanded(name))
    if not path.is_file():
        raise UserError(f"There is no config file {name!r}. The presets are {', '.join(sorted(PRESETS))}.")
    if path.stat().st_size > MAX_CONFIG_BYTES:
        raise UserError(f"{path} is over {MAX_CONFIG_BYTES:,} bytes, which no config is.")
    return path


def read_configs(path: Path, env_id: str | None, extended_by: tuple[Path, ...] = ()) -> list[Config]:
    """The files that it builds on through `extends`, lowest first, and then the file itself."""
    if path.resolve() in extended_by:
        raise UserError(f"{path} extends itself, through {listed([each.name for each in extended_by])}.")
    if len(extended_by) > _MOST_EXTENDED:
        raise UserError(f"{extended_by[0]} extends a chain of over {_MOST_EXTENDED} files.")
    config = _read_file(path, env_id)
    name = config.extends
    if name is None:
        # Spelt out, so that a signal that is laid over this file joins the task's reward.
        return [config._replace(values={"reward_signals": {"extrinsic": {}}} | config.values)]
    try:
        base_path = find_config(name if name in _named_configs() else str(path.parent / expanded(name)))
    except UserError as error:
        raise UserError(f"{path} extends {brief(name)!r}. {error}") from None
    if "env" in config.values:
        env_id = config.env
    bases = read_configs(base_path, env_id, (*extended_by, path.resolve()))
    return [*bases, _read_file(path, bases[-1].env)]


def _read_file(path: Path, env_id: str | None) -> Config:
    repeats: list[str] = []
    document = parse_yaml(path.read_bytes(), str(path), repeats.append)
    if not isinstance(document, dict):
        raise UserError(f"{path} should hold `key: value` lines, as the presets in config/ do.")
    if FORMAT_KEY in document:
        document = read_run_config(document, path)
    base = document.pop("extends", None)
    extends = str(base) if base else None
    try:
        if any(name in document for name in _BEHAVIORS_LAYOUT):
            found = _read_behaviors(mapping(document, path), env_id, stands_alone=extends is None)
        else:
            found = _read_sections(mapping(document, path), env_id)
    except UserError as error:
        raise UserError(f"{path}: {error}") from None
    if "extends" in found.values:
        raise UserError(f"{path}: `extends` applies to the whole file, so put it on an unindented line.")
    warnings = repeats + [f"{path}: {warning}" for warning in found.warnings]
    return Config(path, extends, found.values, found.env, found.used, found.unused, warnings)


def _read_sections(document: dict[str, Any], env_id: str | None) -> _Sections:
    """As in ML-Agents, a key in the env's section replaces the default's whole, nested keys and all."""
    if not document or not _has_sections(document, env_id):
        return _Sections(document, _env(env_id, document), [], [], [])
    for name in document:
        if name in _KEYS:
            raise UserError(f"{name!r} stands beside the sections. Indent it under `default`.")
    sections = {name: mapping(section, name) for name, section in document.items()}
    env = _env(env_id, sections.get("default", {}))
    used = [name for name in ("default", env) if name in sections]
    unused = [name for name in sections if name not in used]
    spellings = {name.lower(): name for name in ("default", *TASKS, env)}
    for name in unused:
        _refuse_if_mistyped(brief(name))
    warnings = [
        f"the section {name!r} is never used, as capitals count. Spell it {spellings[name.lower()]!r}."
        for name in unused
        if spellings.get(name.lower(), name) != name
    ]
    values = sections.get("default", {}) | sections.get(env, {})
    return _Sections(values, env, used, unused, warnings[:3])


def _env(env_id: str | None, values: dict[str, Any]) -> str:
    return env_id or str(values.get("env", DEFAULT_ENV))


def _has_sections(document: dict[str, Any], env_id: str | None) -> bool:
    names = {str(name).lower() for name in ("default", env_id or "default", *TASKS)}
    if any(name.lower() in names for name in document):
        return True
    return all(name not in _KEYS and isinstance(section, dict) for name, section in document.items())


def _refuse_if_mistyped(section: str) -> None:
    """ML-Agents' files have sections for other brains, with capitalised names. Those are passed over."""
    known = ("default", *TASKS)
    is_other_env = re.search(r"-v\d+$|:", section) and not section.lower().startswith("minerl")
    if section in known or is_other_env:
        return
    meant = get_close_matches(section, known, n=1, cutoff=0.65)
    meant += [task for task in TASKS if section in task]
    meant += get_close_matches(section, ["behaviors"], n=1, cutoff=0.85)
    if meant:
        raise UserError(f"unknown section {section!r}; the nearest is {meant[0]!r}.")
    if section[:1].islower():
        meant_key = RunSettings.nearest_path(section)
        raise UserError(f"unknown section {section!r}. Did you mean {meant_key!r}, under `default`?")


def _read_behaviors(document: dict[str, Any], env_id: str | None, stands_alone: bool) -> _Sections:
    """As in ML-Agents, a behaviour is merged into `default_settings` key by key."""
    known = (*_BEHAVIORS_LAYOUT, *ENGINE_SECTIONS)
    strays = [brief(name) for name in document if name not in known]
    if strays:
        meant = get_close_matches(strays[0], known, n=1, cutoff=0.8)
        fix = f"Did you mean {meant[0]!r}?" if meant else "Put its settings under `default_settings`."
        raise UserError(f"{strays[0]!r} stands beside `behaviors`. {fix}")
    behaviours = mapping(document.get("behaviors"), "behaviors")
    default = mapping(document.get("default_settings"), "default_settings")
    env = _env(env_id, default)
    chosen = _behaviour_for(env, list(behaviours))
    unused = [name for name in behaviours if name != chosen]
    used = []
    merged: dict[str, Any] = {}
    if default:
        used.append("default_settings")
        merged = {"reward_signals": {"extrinsic": {}}} | default
    if chosen is not None:
        used.append(chosen)
        merged = overlaid(merged, mapping(behaviours[chosen], chosen))
    if not used:
        return _Sections({}, env, used, unused, [])
    values, passed_over = flattened(merged, stands_alone)
    unused += [name for name in ENGINE_SECTIONS if document.get(name) not in (None, "")]
    differing = differences(values, stands_alone)
    warnings = [f"unlike in ML-Agents, {'; '.join(differing)}."] if differing else []
    return _Sections(values, _env(env_id, values), used, unused + passed_over, warnings)


def _behaviour_for(env: str, names: list[str]) -> str | None:
    """A file's only behaviour applies whatever its name."""
    if len(names) == 1:
        return names[0]
    matching = [name for name in names if name.lower() == env.lower()]
    return matching[-1] if matching else None
