"""Reads a YAML config in ML-Agents' layout: a `default` section, overlaid by the one named for the env."""

import json
import re
from collections.abc import Hashable
from difflib import get_close_matches
from pathlib import Path
from typing import Any, ClassVar

import yaml

from minerl_agent.settings import RunSettings
from mlagents_wrapper.errors import UserError
from mlagents_wrapper.tasks import DEFAULT_ENV, TASKS
from mlagents_wrapper.validation import expanded

MAX_CONFIG_BYTES = 1 << 20
_PACKAGE = Path(__file__).parent
_PRESETS = _PACKAGE / "presets" if (_PACKAGE / "presets").is_dir() else _PACKAGE.parent / "config"


class _Loader(yaml.SafeLoader):
    """Leaves scalars as text for the settings to type: YAML 1.1 would read 012000 as octal and 1:30 as 90."""

    yaml_implicit_resolvers: ClassVar = {  # type: ignore[misc]
        first: [rule for rule in rules if rule[0].endswith((":null", ":merge"))]
        for first, rules in yaml.SafeLoader.yaml_implicit_resolvers.items()
    }

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, Any]:
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode):
                if key.value in seen:
                    raise yaml.MarkedYAMLError(
                        problem=f"the key {key.value!r} appears twice", problem_mark=key.start_mark
                    )
                seen.add(key.value)
        return super().construct_mapping(node, deep)


def parse_yaml(text: str | bytes, source: str) -> Any:
    try:
        text = text if isinstance(text, str) else text.decode(json.detect_encoding(text))
        return yaml.load(text.replace("\N{NO-BREAK SPACE}", " "), _Loader)  # pasted from a web page
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        hint = " Indent with spaces, not tabs." * ("'\\t'" in str(error.problem))
        raise UserError(f"{source}{line}: {error.problem}.{hint}") from None
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        raise UserError(f"{source} is not YAML text in UTF-8 ({str(error).splitlines()[0]}).") from None


def is_preset(name: str) -> bool:
    return name in (path.stem for path in _PRESETS.glob("*.yaml"))


def find_config(name: str) -> Path:
    presets = {path.stem: path for path in _PRESETS.glob("*.yaml")}
    path = presets.get(name, expanded(name))
    if not path.is_file():
        raise UserError(f"There is no config file {name!r}. The presets are {', '.join(sorted(presets))}.")
    if path.stat().st_size > MAX_CONFIG_BYTES:
        raise UserError(f"{path} is over {MAX_CONFIG_BYTES:,} bytes, which no config is.")
    return path


def read_config(path: Path, env_id: str | None) -> dict[str, Any]:
    """As in ML-Agents, a key in the env's section replaces the default's whole, nested keys and all."""
    document = parse_yaml(path.read_bytes(), str(path))
    if not isinstance(document, dict):
        raise UserError(f"{path} should hold `key: value` lines, as the presets in config/ do.")
    if "behaviors" in document:
        raise UserError(
            f"{path} has ML-Agents' later layout (`behaviors:`). Use the flat one: a `default` section with "
            "the keys of `hyperparameters` and `network_settings` directly in it."
        )
    if not any(name in ("default", env_id, *TASKS) for name in document):
        return document
    for name, section in document.items():
        if name in RunSettings.model_fields:
            raise UserError(f"{path}: {name!r} stands beside the sections. Indent it under `default`.")
        if not isinstance(section, dict | None):
            raise UserError(f"{path}: the section {name!r} should hold `key: value` lines.")
        _refuse_if_mistyped(str(name), path)
    default = document.get("default") or {}
    return default | (document.get(env_id or str(default.get("env", DEFAULT_ENV))) or {})


def _refuse_if_mistyped(section: str, path: Path) -> None:
    """ML-Agents' files have sections for other brains, with capitalised names. Those are passed over."""
    known = ("default", *TASKS)
    if section in known or (re.search(r"-v\d+$", section) and not re.match("(?i)minerl", section)):
        return
    if meant := get_close_matches(section, known, 1, 0.65) or [task for task in TASKS if section in task]:
        raise UserError(f"{path}: unknown section {section!r}; the nearest is {meant[0]!r}.")
    if section[:1].islower():
        meant_key = RunSettings.nearest_path(section)
        raise UserError(f"{path}: unknown section {section!r}. Did you mean {meant_key!r}, under `default`?")
