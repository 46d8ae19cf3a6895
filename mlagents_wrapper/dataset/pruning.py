"""Keeps the cache under its cap, by removing the decoded frames that were used longest ago.

Frames can always be decoded again. Nothing else is removed: only a recording's own code can repeat it.
Each process lists the frames that it uses in a lease, a file that stays locked until the process ends.
"""

import fcntl
import math
import os
import re
import uuid
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO, NamedTuple

from filelock import FileLock

from mlagents_wrapper.support.errors import UserError
from mlagents_wrapper.support.files import cache_root

CAP_VARIABLE = "MINERL_AGENT_CACHE_GB"
_DEFAULT_GIGABYTES = 20  # room for the diamond preset
_OUR_FILE = re.compile(r"\.?(v\d+-)?[0-9a-f]{20}\.[\w.-]*(npy|json|partial)")
_own_leases: dict[Path, BinaryIO] = {}


class Entry(NamedTuple):
    """One stream's frames and rows."""

    last_used: float
    folder: Path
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
    """Spare the entries among these paths while this process lives, and mark them used."""
    folders = [path for path in paths if path.parent == cache_root() / "frames"]
    leases = (cache_root() / "leases").absolute()
    with suppress(OSError), _pruning_lock():  # a read-only cache still serves what it holds
        if leases not in _own_leases or not Path(_own_leases[leases].name).exists():
            _own_leases[leases] = (leases / f"{uuid.uuid4().hex}.lease").open("ab", buffering=0)
            fcntl.flock(_own_leases[leases], fcntl.LOCK_EX)
        # By name, which is the same for a container that mounts the cache elsewhere.
        _own_leases[leases].write("".join(f"{folder.name}\n" for folder in folders).encode())
        for folder in filter(Path.exists, folders):
            os.utime(folder)
        _leased_names()  # drops the leases of ended processes


def _leased_names() -> set[str]:
    names: set[str] = set()
    for path in (cache_root() / "leases").glob("[0-9a-f]" * 32 + ".lease"):
        with path.open() as file:
            try:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
            except BlockingIOError:
                names.update(file.read().splitlines())
            else:
                path.unlink()
    return names


def our_files(folder: Path) -> list[Path]:
    return [path for path in folder.glob("*") if _OUR_FILE.fullmatch(path.name)]


def _size(files: Iterable[Path]) -> int:
    total = 0
    for path in files:
        with suppress(OSError):  # another user's, or gone meanwhile
            total += path.lstat().st_size
    return total


def entries() -> list[Entry]:
    """The least recently used comes first."""
    found = []
    for folder in (cache_root() / "frames").glob("[0-9a-f]" * 20):
        with suppress(OSError):  # another user's, or gone meanwhile
            if not folder.is_symlink():
                found.append(Entry(folder.stat().st_mtime, folder, _size(our_files(folder))))
    return sorted(found)


def _bytes_in(name: str) -> int:
    return _size(Path(parent, file) for parent, _, files in os.walk(cache_root() / name) for file in files)


def _total(frames: Iterable[Entry]) -> int:
    return sum(entry.size for entry in frames) + _bytes_in("teacher") + _bytes_in("compiled")


def prune(incoming: int = 0) -> None:
    """Make room under the cap for `incoming` more bytes, as far as frames that are not in use allow."""
    with suppress(OSError), _pruning_lock():
        frames, leased = entries(), _leased_names()
        excess = _total(frames) + incoming - cap_bytes()
        for entry in frames:
            if excess > 0 and entry.folder.name not in leased:
                with suppress(OSError):  # another user's, or being built
                    remove(entry, wait=False)
                    excess -= entry.size


def remove(entry: Entry, wait: bool = True) -> None:
    with FileLock(entry.folder.with_suffix(".lock"), blocking=wait):
        for path in our_files(entry.folder):
            path.unlink()
        with suppress(OSError):  # it holds a file that is not ours
            entry.folder.rmdir()


def describe_cache() -> str:
    frames, cap = entries(), cap_bytes()
    limit = "no cap" if math.isinf(cap) else f"cap {cap / 1e9:g} GB"
    total = _total(frames)
    if total > cap:
        limit += ", which removes only frames that are not in use"
    return (
        f"The cache holds {total / 1e9:.2f} GB in {cache_root()} ({CAP_VARIABLE}: {limit}). "
        f"`minerl-agent demos --clear-cache` frees its {sum(e.size for e in frames) / 1e9:.2f} GB of frames."
    )
