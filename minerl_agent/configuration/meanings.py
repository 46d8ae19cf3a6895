"""Each setting with its meaning, from the docstrings of the settings' own fields.

The `settings` command and the manual's page both come from here. `make settings-page` writes the page.
"""

import json
import textwrap
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from pydantic.fields import FieldInfo
from pydantic_core import to_jsonable_python

from minerl_agent.configuration.run_settings import PoolSettings, RunSettings
from mlagents_wrapper.support.base_settings import Settings, kinds_of
from mlagents_wrapper.support.plain_arguments import Arguments
from trainers.settings import TrainerSettings
from trainers.signal_settings import signals_class

_PAGE_OPENING = """\
# Settings

These are all the keys, with their values in a config that stands alone. The presets change many of them.
`minerl-agent settings` prints the values that a run would have, and takes the same flags as `train`.
The library's `trainer_parameters` are the keys from "The trainer" on.

`null` unsets an optional key, and so does the word that these tables give as its default.
"""


class Meaning(NamedTuple):
    key: str
    """Dotted, as `--set` takes it."""
    default: str
    text: str


def meanings_by_title() -> dict[str, list[Meaning]]:
    fields = RunSettings.fields_by_key()
    grouped = {key for group in RunSettings.groups().values() for key in group.model_fields}
    of_trainer = [key for key in TrainerSettings.fields_by_key() if key not in grouped]
    of_run = [key for key in fields if key not in grouped and key not in of_trainer]
    titles = {
        "The run": of_run,
        "Envs and workers": list(PoolSettings.model_fields),
        "The trainer": of_trainer,
    }
    for group in TrainerSettings.groups().values():
        titles[group.TITLE] = list(group.model_fields)
    return {title: list(_meanings({key: fields[key] for key in keys})) for title, keys in titles.items()}


def _meanings(fields: Mapping[str, FieldInfo], prefix: str = "") -> Iterator[Meaning]:
    for name, field in fields.items():
        key = prefix + name
        section = _section_of(name, field)
        if field.description:
            yield Meaning(key, _default(name, field, section), " ".join(field.description.split()))
        if section:
            yield from _meanings(section.model_fields, f"{key}.")


def _section_of(name: str, field: FieldInfo) -> type[Settings] | None:
    if name == "reward_signals":
        return signals_class()
    sections = [kind for kind in kinds_of(field.annotation) if hasattr(kind, "model_fields")]
    return sections[0] if sections else None


def _default(name: str, field: FieldInfo, section: type[Settings] | None) -> str:
    if field.is_required():
        return "required"
    value = field.get_default(call_default_factory=True)
    if section:
        return "on" if value is not None or name == "extrinsic" else "off"
    if value in (None, (), {}, Arguments()):
        return "all" if name == "streams" else "none"
    return _as_typed(to_jsonable_python(value))


def _as_typed(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value)


def resolved_meanings(settings: RunSettings) -> list[dict[str, Any]]:
    """Every value, with its meaning. A section that is off stands for all of its keys."""
    texts = {each.key: each.text for group in meanings_by_title().values() for each in group}
    values = dict(_dotted(settings.model_dump(mode="json")))
    sections = {key.rpartition(".")[0] for key in texts}
    rows = []
    for key, text in texts.items():
        if key not in values:
            continue
        if key in sections and values[key]:  # each of its keys has a row of its own
            continue
        rows.append({"key": key, "value": values[key], "meaning": text})
    return rows


def _dotted(values: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in values.items():
        yield prefix + name, value
        if isinstance(value, Mapping):
            yield from _dotted(value, f"{prefix}{name}.")


def describe_settings(report: Mapping[str, Any]) -> str:
    lines = [f"These settings build on {', then '.join(report['sources'])}."]
    for row in report["settings"]:
        lines.append(f"{row['key']}: {_as_typed(row['value'])}")
        lines += textwrap.wrap(row["meaning"], 100, initial_indent="    ", subsequent_indent="    ")
    return "\n".join(lines)


def settings_page() -> str:
    lines = [_PAGE_OPENING]
    for title, meanings in meanings_by_title().items():
        lines += [f"## {title}", "", "| Key | Default | Meaning |", "|---|---|---|"]
        lines += [f"| `{each.key}` | {each.default} | {each.text} |" for each in meanings]
        lines.append("")
    return "\n".join(lines)


if __name__ == "__main__":
    print(settings_page(), end="")
