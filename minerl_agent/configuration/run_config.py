"""run/config.yaml: every setting of a run, in a file that `--config` takes from any working folder."""

import json
from pathlib import Path
from typing import Any

from minerl_agent.configuration.run_settings import RunSettings
from mlagents_wrapper.support.base_settings import brief, expanded
from mlagents_wrapper.support.errors import UserError
from mlagents_wrapper.support.files import atomic_write

FORMAT_KEY = "run_config_format"
FORMAT_VERSION = 1
_PATHS = ("data_root", "demo_path", "brain_to_imitate")


def write_run_config(path: Path, settings: RunSettings, init_model: Path, was_resumed: bool) -> None:
    """`init_model` is the run's copy of the model at `init_path`."""
    values = _with_absolute_paths(settings.model_dump(mode="json"))
    del values["train_dir"]  # a repeat must not take the place of the run that it repeats
    if settings.init_path:
        values["init_path"] = init_model.name if init_model.exists() else str(settings.init_path.absolute())
    lines = ["# To repeat this run: minerl-agent train --config THIS_FILE --train-dir NEW_FOLDER"]
    if ":" in settings.env:
        lines.append("# Its env imports a module, so give that again as --env.")
    if was_resumed:
        lines.append("# It was resumed, so a repeat with these, its last settings, may give other weights.")
    # JSON is YAML, and it quotes all text, so that none is read back as a number or a flag.
    for key, value in {FORMAT_KEY: FORMAT_VERSION, **values}.items():
        lines.append(f"{key}: {json.dumps(value, ensure_ascii=False)}")
    with atomic_write(path) as file:
        file.write("\n".join([*lines, ""]).encode(errors="backslashreplace"))


def _with_absolute_paths(values: dict[str, Any]) -> dict[str, Any]:
    """A value that names no file, such as an env id, stays."""
    changed = dict(values)
    for key, value in values.items():
        if isinstance(value, dict) and key != "wrapper":
            changed[key] = _with_absolute_paths(value)
        elif key in _PATHS and isinstance(value, str) and expanded(value).exists():
            changed[key] = str(expanded(value).absolute())
    return changed


def read_run_config(document: dict[str, Any], path: Path) -> dict[str, Any]:
    """Its `init_path` is taken from the file's own folder, so that a run can be moved or handed on."""
    values = dict(document)
    version = values.pop(FORMAT_KEY)
    if version != str(FORMAT_VERSION):
        raise UserError(
            f"{path} has format {brief(version)}, and this release reads {FORMAT_VERSION}. Upgrade it."
        )
    if isinstance(values.get("init_path"), str):
        beside = path.parent / values["init_path"]
        if beside.exists() or values["init_path"].endswith(".npz"):
            values["init_path"] = str(beside)
    return values
