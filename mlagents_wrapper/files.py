"""Atomic writes, locks, and the place where rebuildable files live."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import platformdirs
from filelock import FileLock, Timeout

from mlagents_wrapper.errors import UserError


def cache_root() -> Path:
    named = os.environ.get("MINERL_AGENT_CACHE")
    return Path(named).expanduser() if named else platformdirs.user_cache_path("minerl-mlagents")


def partial_path(path: Path) -> Path:
    """A hidden, unique neighbour to fill and then rename to `path`."""
    return path.with_name(f".{path.name}.{uuid.uuid4().hex[:8]}.partial")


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
