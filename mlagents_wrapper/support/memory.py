"""The most memory that the machine, and any container around this process, will give."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

_PROC = Path("/proc")
_CGROUPS = Path("/sys/fs/cgroup")


def shared_limits() -> Iterator[tuple[int, str]]:
    """Upper bounds in bytes, each with its source. They include swap, and memory that is now in use."""
    swap_kilobytes = re.search(r"SwapTotal:\s*(\d+)", _text(_PROC / "meminfo"))
    swap = 1024 * int(swap_kilobytes[1]) if swap_kilobytes else 0
    yield os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") + swap, "this machine has"
    for controller, group in re.findall(r"^\d+:(|memory):/(.*)", _text(_PROC / "self/cgroup"), re.MULTILINE):
        name = "memory.limit_in_bytes" if controller else "memory.max"  # cgroups version 1, or 2
        for folder in (Path(group), *Path(group).parents):
            limit = _text(_CGROUPS / controller / folder / name).strip()
            if limit.isdecimal():
                yield int(limit) + swap, "this container or cgroup allows"


def _text(path: Path) -> str:
    return path.read_text() if os.access(path, os.R_OK) else ""
