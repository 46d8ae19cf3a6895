"""Tells whoever repeats a run from its config.yaml what differs from the original."""

import logging
from pathlib import Path

from minerl_agent.configuration.flags import Flags
from minerl_agent.train_folder import RunState, TrainFolder
from mlagents_wrapper.support.base_settings import expanded, listed

log = logging.getLogger("minerl_agent")


def repeated_run(flags: Flags) -> RunState | None:
    """The run whose config is named, if it is still beside that."""
    if not flags.config:
        return None
    config = expanded(flags.config).absolute()
    folder = TrainFolder(config.parent.parent)
    return folder.read_state() if config == folder.config else None


def warn_of_differences(original: RunState, repeat: RunState) -> None:
    """Call it once the repeat has read its data. Files are compared by content, since they may have moved."""
    if not original.starts:
        return
    then = original.starts[0]
    now = repeat.starts[0]
    differences = []
    if then.code != now.code:
        differences.append(f"the package's code (it was version {then.version}, at commit {then.commit})")
    if then.plugins != now.plugins:
        differences.append("the plugins")
    libraries = [
        name for name, version in then.libraries.items() if now.libraries.get(name, version) != version
    ]
    if libraries:
        differences.append(f"the versions of {listed(libraries)}")
    files = {*_only_in(original, repeat), *_only_in(repeat, original)}
    if files:
        differences.append(f"the data or models {listed(sorted(files), most=4)}")
    if differences:
        log.warning(
            "This repeat may give other weights than its original. These differ: %s.", "; ".join(differences)
        )


def _only_in(one: RunState, other: RunState) -> list[str]:
    known = set(other.checksums.values())
    paths = [Path(path) for path, checksum in one.checksums.items() if checksum not in known]
    return [str(Path(*path.parts[-2:])) for path in paths]
