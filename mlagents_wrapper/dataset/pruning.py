"""Keeps the cache under its cap, by removing the decoded frames that were used longest ago.

Frames can always be decoded again. Nothing else is removed: only a recording's own code can repeat it.
Each process lists the frames that it uses in a lease, a file that stays locked until the process ends.
"""

import fcntl
import math
import os
import uuid
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import BinaryIO, NamedTuple

from filelock import FileLock

from mlagents_wrapper.support.errors import UserError
from mlagents_wrapper.support.files import cache_root

CAP_VARIABLE = "MINERL_AGENT_CACHE_GB"
_DEFAULT_GIGABYTES = 20  # room for the diamond preset
_DIGEST = "[0-9a-f]" * 20  # the glob pattern of the hash that names an entry or one of its files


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


def lease(folders: Iterable[Path]) -> None:
    """Spare these entries while this process lives, and mark them as used."""
    with suppress(OSError), _leases_lock():  # a read-only cache still serves what it holds
        _drop_ended_leases()
        own_lease = _own_lease(_leases_folder())
        for folder in folders:
            # The name is the same for a container that mounts the cache elsewhere, and the path is not.
            own_lease.write(f"{folder.name}\n".encode())
            if folder.exists():
                os.utime(folder)


def prune(incoming: int = 0) -> None:
    """Make room under the cap for `incoming` more bytes, as far as frames that are not in use allow."""
    with suppress(OSError), _leases_lock():
        _drop_ended_leases()
        in_use = {name for path in _leases() for name in path.read_text().splitlines()}
        frames = entries()
        excess = _total_bytes(frames) + incoming - cap_bytes()
        for entry in frames:
            if excess > 0 and entry.folder.name not in in_use:
                with suppress(OSError):  # it may be another user's
                    remove(entry, wait=False)
                    excess -= entry.size


def remove(entry: Entry, wait: bool = True) -> None:
    with FileLock(entry.folder.with_suffix(".lock"), blocking=wait):
        for path in our_files(entry.folder):
            path.unlink()
        with suppress(OSError):  # it holds a file that is not ours
            entry.folder.rmdir()


def entries() -> list[Entry]:
    """The least recently used comes first."""
    found = []
    for folder in (cache_root() / "frames").glob(_DIGEST):
        with suppress(OSError):  # another process may just have removed it
            if not folder.is_symlink():
                found.append(Entry(folder.stat().st_mtime, folder, _size(our_files(folder))))
    return sorted(found)


def our_files(folder: Path) -> list[Path]:
    return list(folder.glob(f"*{_DIGEST}.*"))


def describe_cache() -> str:
    frames = entries()
    limit = "no cap" if math.isinf(cap_bytes()) else f"cap {cap_bytes() / 1e9:g} GB"
    total = _total_bytes(frames)
    if total > cap_bytes():
        limit += ", which removes only frames that are not in use"
    return (
        f"The cache holds {total / 1e9:.2f} GB in {cache_root()} ({CAP_VARIABLE}: {limit}). "
        f"`minerl-agent demos --clear-cache` frees its {sum(e.size for e in frames) / 1e9:.2f} GB of frames."
    )


def _total_bytes(frames: Iterable[Entry]) -> int:
    total = sum(entry.size for entry in frames)
    for kind in ("teacher", "compiled"):
        for parent, _, names in os.walk(cache_root() / kind):
            total += _size(Path(parent, name) for name in names)
    return total


def _size(files: Iterable[Path]) -> int:
    total = 0
    for path in files:
        with suppress(OSError):  # another process may just have removed it
            total += path.lstat().st_size
    return total


def _leases_folder() -> Path:
    return (cache_root() / "leases").absolute()


def _leases_lock() -> FileLock:
    return FileLock(_leases_folder() / "pruning.lock")


def _leases() -> list[Path]:
    return list(_leases_folder().glob("[0-9a-f]" * 32 + ".lease"))


@cache
def _own_lease(folder: Path) -> BinaryIO:
    file = (folder / f"{uuid.uuid4().hex}.lease").open("ab", buffering=0)
    fcntl.flock(file, fcntl.LOCK_EX)
    return file


def _drop_ended_leases() -> None:
    for path in _leases():
        with path.open() as file, suppress(BlockingIOError):  # its process still holds the lock
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
            path.unlink()
