"""What one check says, and how checks ask other programs."""

import subprocess
from typing import Literal, NamedTuple

Status = Literal["ok", "warning", "error"]
_TIMEOUT_SECONDS = 180


class Finding(NamedTuple):
    name: str
    status: Status
    detail: str
    fix: str | None = None


def ask(*command: str) -> subprocess.CompletedProcess[str]:
    """A program that is missing, or hangs, is one that failed."""
    try:
        return subprocess.run(
            command,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=_TIMEOUT_SECONDS,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        return subprocess.CompletedProcess(command, 1, "", str(error))


def last_line(text: str) -> str:
    return text.strip().rpartition("\n")[2]
