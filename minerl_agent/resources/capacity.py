"""The memory and disk that this process can have, and the refusal of needs that pass them."""

import os
import resource
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from mlagents_wrapper.support.errors import UserError
from mlagents_wrapper.support.memory import shared_limits


class Need(NamedTuple):
    size: int
    """In bytes."""
    use: str
    fix: str
    processes: int = 0
    """The workers that share it. With none, it is this process's."""
    mapped: bool = False
    """A mapped file takes addresses, but no memory."""


def require_memory(needs: Sequence[Need]) -> None:
    held = [need for need in needs if not need.mapped]
    for limit, owner in sorted(shared_limits()):
        _require(held, "memory", limit, owner)
    own = [need for need in needs if not need.processes]
    workers = [need._replace(size=need.size // need.processes) for need in needs if need.processes]
    for kind, flag in ((resource.RLIMIT_AS, "-v"), (resource.RLIMIT_DATA, "-d")):
        if (limit := resource.getrlimit(kind)[0]) != resource.RLIM_INFINITY:
            counted = [need for need in own if kind == resource.RLIMIT_AS or not need.mapped]
            for part in (counted, workers):
                _require(part, "memory in one process", limit, f"`ulimit {flag}` allows")


def require_disk(needs: Sequence[tuple[Path, Need]]) -> None:
    """Folders on the same disk share its room."""
    disks: dict[int, tuple[Path, list[Need]]] = {}
    for folder, need in needs:
        existing = _existing(folder)
        disks.setdefault(existing.stat().st_dev, (existing, []))[1].append(need)
    for folder, on_it in disks.values():
        _require(on_it, "disk", free_bytes(folder), f"the disk of {folder} has free")


def free_bytes(folder: Path) -> int:
    return shutil.disk_usage(_existing(folder)).free


def in_gigabytes(size: int) -> str:
    gigabytes = min(size, 10**21) / 1e9  # a setting can be too large for a float
    return f"{gigabytes:,.0f} GB" if gigabytes >= 100 else f"{gigabytes:.3g} GB"


def _require(needs: Sequence[Need], what: str, limit: int, owner: str) -> None:
    if (total := sum(need.size for need in needs)) > limit:
        largest = max(needs)
        raise UserError(
            f"This needs at least {in_gigabytes(total)} of {what}, and {owner} {in_gigabytes(limit)}. "
            f"The largest part is {largest.use}. {largest.fix}"
        )


def _existing(folder: Path) -> Path:
    folder = folder.absolute()
    return next(filter(os.path.exists, (folder, *folder.parents)))
