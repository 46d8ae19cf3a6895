"""What a run was made from: the command, the code, the libraries, the plugins and the data."""

import hashlib
import inspect
import platform
import shlex
import shutil
import subprocess
import sys
from collections.abc import Iterable, Iterator
from functools import cache
from importlib import metadata
from pathlib import Path

import minerl_agent
from minerl_agent.configuration.flags import Flags
from minerl_agent.train_folder import Start
from mlagents_wrapper.dataset.stream import Stream
from trainers import extensions

_ROOT = Path(minerl_agent.__file__).parents[1]
_PACKAGES = ("minerl_agent", "minerl_sim", "mlagents_wrapper", "trainers")


def describe_start(flags: Flags, env_id: str) -> Start:
    return Start(
        command=shlex.join(flags.command or sys.orig_argv),
        version=minerl_agent.__version__,
        commit=_commit(),
        code=code_checksum(),
        plugins=plugin_checksums(flags.plugins, env_id),
        platform=f"Python {platform.python_version()} on {platform.platform()}",
        libraries=_libraries(),
    )


@cache
def _commit() -> str | None:
    """None outside a clone. It ends in -dirty if tracked files were changed."""
    if not (_ROOT / ".git").exists() or not shutil.which("git"):
        return None
    command = ["git", "describe", "--always", "--dirty", "--abbrev=40", "--exclude=*"]
    return subprocess.run(command, cwd=_ROOT, capture_output=True, text=True).stdout.strip() or None


@cache
def code_checksum() -> str:
    """Of the packages' Python and the world's rules. It is the same for a clone and a wheel."""
    files = [path for package in _PACKAGES for path in (_ROOT / package).rglob("*.py")]
    return checksum([*files, *(_ROOT / "minerl_sim").rglob("*.yaml")])


@cache
def _libraries() -> dict[str, str]:
    # The first on the import path is the one that is imported, so it goes in last.
    versions = {each.name: each.version for each in reversed(list(metadata.distributions())) if each.name}
    return dict(sorted(versions.items()))


def plugin_checksums(modules: Iterable[str], env_id: str) -> dict[str, str]:
    """By file name, for these modules, the one in a `module:Env` id, and any that registered an extension."""
    found = [sys.modules.get(name) for name in modules]
    if ":" in env_id:
        found.append(sys.modules.get(env_id.partition(":")[0]))
    found += map(inspect.getmodule, _registered_code())
    checksums = {}
    for module in found:
        file = getattr(module, "__file__", None)
        if not file or not Path(file).is_file():  # as in a notebook
            continue
        path = Path(file)
        if path.name == "__init__.py":
            checksums[path.parent.name] = checksum(path.parent.rglob("*.py"))
        else:
            checksums[path.name] = checksum([path])
    return checksums


def _registered_code() -> Iterator[object]:
    yield from extensions.ENCODERS.values()
    yield from extensions.AUXILIARY_LOSSES.values()
    yield from map(type, extensions.CALLBACKS)
    for code, *_ in (*extensions.TRAINERS.values(), *extensions.REWARD_SIGNALS.values()):
        if not isinstance(code, str):  # ours are given by name
            yield code


def checksum(files: Iterable[Path]) -> str:
    """The SHA-256 of the files, joined in the order of their paths."""
    digest = hashlib.sha256()
    for path in sorted(files):
        with path.open("rb") as file:
            hashlib.file_digest(file, lambda: digest)
    return digest.hexdigest()


def stream_checksums(stream: Stream) -> dict[str, str]:
    """What `sha256sum` gives for its video and its arrays."""
    checksums = {}
    for name in (stream.video, stream.arrays):
        with stream.open(name) as file:
            checksums[f"{stream.location}/{name}"] = hashlib.sha256(file.read()).hexdigest()
    return checksums
