"""Atomic writes, locks, and the place where rebuildable files live."""

import atexit
import os
import re
import shutil
import socket
import tempfile
import time
import uuid
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path
from typing import BinaryIO

import platformdirs
from filelock import FileLock, Timeout

from mlagents_wrapper.support.errors import UserError

_PARTIAL = re.compile(r"\..+\.(?:(?P<host>[0-9a-f]{8})-(?P<pid>\d{1,9})-)?[0-9a-f]{8}\.partial", re.DOTALL)
_ABANDONED_SECONDS = 30 * 24 * 3600


def cache_root() -> Path:
    named = os.environ.get("MINERL_AGENT_CACHE")
    return Path(named).expanduser() if named else platformdirs.user_cache_path("minerl-mlagents")


def partial_path(path: Path) -> Path:
    """A hidden, unique path beside it, to fill and then rename to `path`."""
    _sweep_once(path.parent.absolute())
    return path.with_name(f".{path.name}.{_host()}-{os.getpid()}-{uuid.uuid4().hex[:8]}.partial")


def _host() -> str:
    return f"{zlib.crc32(socket.gethostname().encode()):08x}"


def sweep(folder: Path) -> None:
    """Remove the partial files and folders of writers that were killed."""
    for path in folder.glob(".*.partial"):
        named = _PARTIAL.fullmatch(path.name)
        with suppress(OSError):  # it may be another user's, or have gone meanwhile
            if named and _is_abandoned(path, named):
                if path.is_dir():
                    shutil.rmtree(path)
                else:
                    path.unlink()


_sweep_once = lru_cache(256)(sweep)


def _is_abandoned(path: Path, named: re.Match[str]) -> bool:
    if named["host"] != _host():  # we cannot check whether a process on another machine is alive
        return time.time() - path.lstat().st_mtime > _ABANDONED_SECONDS
    try:
        os.kill(int(named["pid"]), 0)
    except ProcessLookupError:
        return True
    return False


def own_temporary_folder() -> None:
    """Keep this process's temporary files, such as minerl's copy of the game, where `sweep` finds them."""
    folder = partial_path(Path(tempfile.gettempdir(), "minerl-agent"))
    folder.mkdir(0o700)
    tempfile.tempdir = str(folder)
    atexit.register(shutil.rmtree, folder, ignore_errors=True)


@contextmanager
def atomic_write(path: Path, durable: bool = True) -> Iterator[BinaryIO]:
    """Yield a file that takes the place of `path` only once it is whole and, if `durable`, on disk."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = partial_path(path)
    try:
        with partial.open("wb") as file:
            yield file
            if durable:
                file.flush()
                os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


@contextmanager
def exclusively(lock_path: Path, refusal: str) -> Iterator[None]:
    """Hold a lock that ends with this process, however it dies."""
    lock_path.parent.mkdir(parents=True, exist_ok=True)
    try:
        held = FileLock(lock_path).acquire(blocking=False)
    except Timeout:
        raise UserError(refusal) from None
    with held:
        yield
