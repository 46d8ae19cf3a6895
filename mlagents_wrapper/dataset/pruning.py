"""Keeps the whole cache under its cap, by removing the entries that were used longest ago.

Each process lists what it uses in a lease, a file that it keeps locked until it ends, however it ends.
Only files that are named as ours are counted or removed, and no link inside an entry is followed.
"""

import fcntl
import math
import os
import re
import shutil
import time
import uuid
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO, NamedTuple

from filelock import FileLock

from mlagents_wrapper.support.errors import UserError
from mlagents_wrapper.support.files import cache_root, partial_path

CAP_VARIABLE, _DEFAULT_GIGABYTES = "MINERL_AGENT_CACHE_GB", 20  # room for the diamond preset
_HOUR = 3600


class _Kind(NamedTuple):
    folder: str
    """The pattern of an entry's name. Its group, if any, is what it shares with its other versions."""
    file: str
    """The pattern of our files' paths inside it."""
    spared_seconds: float = 0
    """For entries that are used without a lease: how long after its last use one may still be wanted."""
    marker: str = ""
    """What it must hold to be ours, where the names of its files do not show that."""


_KINDS = {
    "frames": _Kind(r"[0-9a-f]{20}", r"\.?(v\d+-)?[0-9a-f]{20}\.[\w.-]*(npy|json|partial)"),
    "teacher": _Kind(
        r"[0-9a-f]{12}(|\.curated|\.written_down)",
        r"whole|MineRL[\w-]+/\.?v3_simulated_teacher[\w.-]+"
        r"(/recording\.mp4|/rendered\.npz|/metadata\.json|\.dropped-[\w-]+)",
        _HOUR,
    ),
    # Only a file's access time shows that these are read, and Linux renews that once a day.
    "compiled": _Kind(r"(\w+)-[0-9a-f]{16}", r".+\.nb[ic]", 48 * _HOUR),
    "releases": _Kind(r"[0-9a-f]{7}()", r".+", 48 * _HOUR, "minerl_sim/jit.py"),
}
_FRAMES_BEFORE_PLANES = re.compile(r"\.?[0-9a-f]{20}\.")
_own_leases: dict[Path, BinaryIO] = {}


class Entry(NamedTuple):
    last_used: float
    kind: str
    folder: Path
    files: list[Path]
    size: int


def cap_bytes() -> float:
    text = os.environ.get(CAP_VARIABLE) or str(_DEFAULT_GIGABYTES)
    with suppress(ValueError):
        if float(text) >= 0:
            return float(text) * 1e9
    raise UserError(f"{CAP_VARIABLE} is {text!r}. Set it to a number of gigabytes, or to inf for no cap.")


def _pruning_lock() -> FileLock:
    return FileLock(cache_root() / "leases" / "pruning.lock")


def lease(paths: Iterable[Path]) -> None:
    """Spare the entries that these paths are or will be in, while this process lives, and mark them used."""
    homes = {(cache_root() / kind).resolve() for kind in _KINDS}
    folders = {
        part for path in map(Path.resolve, paths) for part in (path, *path.parents) if part.parent in homes
    }
    leases = (cache_root() / "leases").absolute()
    with suppress(OSError):  # a read-only cache still serves what it holds
        leases.mkdir(parents=True, exist_ok=True)
        with _pruning_lock():
            if (file := _own_leases.get(leases)) is None or not Path(file.name).exists():
                if file:
                    file.close()
                file = _own_leases[leases] = (leases / f"{uuid.uuid4().hex}.lease").open("ab", buffering=0)
                fcntl.flock(file, fcntl.LOCK_EX)
            # By name, which is the same for a container that mounts the cache elsewhere.
            file.write(b"".join(os.fsencode(f"{folder.name}\n") for folder in folders))
            for folder in filter(Path.exists, folders):
                os.utime(folder)
            _live_leases()  # drops those of ended processes


def _live_leases() -> tuple[set[str], float]:
    """The names of the entries in use, and when the oldest of their users took its last lease."""
    names, oldest = set[str](), time.time()
    for path in (cache_root() / "leases").glob("[0-9a-f]" * 32 + ".lease"):
        with path.open("rb") as file:
            try:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
            except BlockingIOError:
                names.update(os.fsdecode(file.read()).splitlines())
                oldest = min(oldest, path.stat().st_mtime)
            else:
                path.unlink()
    return names, oldest


def entries() -> list[Entry]:
    """The least recently used comes first."""
    found = []
    for name, kind in _KINDS.items():
        for folder in (cache_root() / name).glob("*"):
            with suppress(OSError):  # another user's, or changed meanwhile
                if _is_ours(kind, folder):
                    found.append(_measure(name, folder))
    return sorted(entry for entry in found if entry.files)


def _is_ours(kind: _Kind, folder: Path) -> bool:
    named = re.fullmatch(kind.folder, folder.name) and (folder / kind.marker).exists()
    return bool(named) and not folder.is_symlink() and not (folder / ".git").exists()


def _measure(kind: str, folder: Path) -> Entry:
    below = (Path(parent, name) for parent, _, names in os.walk(folder) for name in names)
    files = [path for path in below if re.fullmatch(_KINDS[kind].file, path.relative_to(folder).as_posix())]
    statuses = [path.lstat() for path in files]
    used = max([folder.stat().st_mtime, *(max(status.st_atime, status.st_mtime) for status in statuses)])
    return Entry(used, kind, folder, files, sum(status.st_size for status in statuses))


def _surplus(incoming: int) -> Iterator[Entry]:
    """Frames of an earlier format whatever the cap, and then whatever else must go."""
    found, (leased, oldest_run) = entries(), _live_leases()
    excess = sum(entry.size for entry in found) + incoming - cap_bytes()
    newest = {_family(entry): entry for entry in found}
    for entry in sorted(found, key=lambda entry: not _is_obsolete(entry)):
        seconds = _KINDS[entry.kind].spared_seconds
        maybe_wanted = seconds and (entry is newest[_family(entry)] or entry.last_used > oldest_run - seconds)
        if entry.folder.name not in leased and not maybe_wanted and (excess > 0 or _is_obsolete(entry)):
            excess -= entry.size
            yield entry


def _family(entry: Entry) -> tuple[str, ...]:
    return entry.kind, *re.findall(_KINDS[entry.kind].folder, entry.folder.name)


def _is_obsolete(entry: Entry) -> bool:
    return entry.kind == "frames" and all(_FRAMES_BEFORE_PLANES.match(path.name) for path in entry.files)


def prunable_frame_bytes(incoming: int) -> int:
    """The room that `prune(incoming)` would make on the frames' disk."""
    with suppress(OSError), _pruning_lock():
        surplus, disk = list(_surplus(incoming)), (cache_root() / "frames").stat().st_dev
        return sum(entry.size for entry in surplus if entry.folder.stat().st_dev == disk)
    return 0


def prune(incoming: int = 0) -> None:
    """Make room under the cap for `incoming` more bytes, as far as entries that are not in use allow."""
    with suppress(OSError), _pruning_lock():
        for entry in _surplus(incoming):
            with suppress(OSError):  # another user's, or an earlier release is building it
                remove(entry, wait=False)


def remove(entry: Entry, wait: bool = True) -> None:
    if entry.kind == "frames":
        with FileLock(entry.folder.with_suffix(".lock"), blocking=wait):
            _unlink(_measure(entry.kind, entry.folder))  # anew, as a builder may have just finished
    elif entry.kind == "releases":  # hidden first, so that a kill leaves no half that passes for a whole
        shutil.rmtree(entry.folder.rename(partial_path(entry.folder)))
    else:
        _unlink(entry)


def _unlink(entry: Entry) -> None:
    for path in entry.files:
        path.unlink(missing_ok=True)
    for folder, _, _ in os.walk(entry.folder, topdown=False):
        with suppress(OSError):  # it holds a file that is not ours
            Path(folder).rmdir()


def describe_cache() -> str:
    found, cap = entries(), cap_bytes()
    total, frames = sum(e.size for e in found), sum(e.size for e in found if e.kind == "frames")
    limit = "no cap" if math.isinf(cap) else f"cap {cap / 1e9:g} GB"
    limit += ", but the rest is in use or recent" * (total > cap)
    return (
        f"The cache holds {total / 1e9:.2f} GB in {cache_root()} ({CAP_VARIABLE}: {limit}). "
        f"`minerl-agent demos --clear-cache` frees its {frames / 1e9:.2f} GB of frames."
    )
