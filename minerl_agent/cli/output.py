"""Results go to standard output; notices and progress go to standard error."""

import errno
import json
import logging
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import Any

log = logging.getLogger("minerl_agent")
_DATA_READERS = [Path(__file__).parents[2] / "mlagents_wrapper" / name for name in ("dataset", "formats")]
_OUT_OF_MEMORY = (
    "There is not enough memory. Close other programs, or lower batch_size, buffer_size, hidden_units, "
    "num_envs or num_workers with --set."
)


def _printable(value: Any) -> Any:
    """Escapes every string in the value, so that a name cannot add a line or drive the terminal."""
    from mlagents_wrapper.support.text import printable  # its package loads numpy, which --help does not need

    if isinstance(value, Mapping):
        return {_printable(key): _printable(each) for key, each in value.items()}
    if isinstance(value, list):
        return list(map(_printable, value))
    return printable(value) if isinstance(value, str) else value


class _Notices(logging.Handler):
    def __init__(self) -> None:
        super().__init__()
        self.said_of_data: set[str] = set()

    def emit(self, record: logging.LogRecord) -> None:
        # A command may read the same demonstrations several times, and should warn of them once.
        is_of_data = any(Path(record.pathname).is_relative_to(folder) for folder in _DATA_READERS)
        if is_of_data and record.levelno == logging.WARNING:
            if record.getMessage() in self.said_of_data:
                return
            self.said_of_data.add(record.getMessage())
        prefix = {logging.WARNING: "Warning: ", logging.ERROR: "Error: "}.get(record.levelno, "")
        # Looked up each time, since a progress bar replaces sys.stderr while it is drawn.
        print(prefix + _printable(record.getMessage()), file=sys.stderr, flush=True)


_NOTICES = _Notices()


def show_notices() -> None:
    if not log.handlers:
        log.addHandler(_NOTICES)
        log.setLevel(logging.INFO)
        log.propagate = False  # crowdai_api points the root logger at standard output


@contextmanager
def mistakes_as_messages() -> Iterator[None]:
    """A user's mistake ends the program with one message and no traceback."""
    show_notices()
    _NOTICES.said_of_data.clear()
    try:
        _require_our_trainers()
        yield
    except Exception as error:
        message = _explain(error)
        if message is None:
            raise
        log.error("%s", message)
        sys.exit(1)


def _require_our_trainers() -> None:
    """Many projects have a package called `trainers`, and one on the import path would hide ours."""
    ours = Path(__file__).parents[2] / "trainers" / "__init__.py"
    found = find_spec("trainers")
    if found and found.origin and Path(found.origin).resolve() != ours.resolve():
        log.error(
            "%s hides this program's own `trainers` package. Rename it, take its folder off PYTHONPATH, "
            "or run `minerl-agent` from another folder.",
            found.origin,
        )
        sys.exit(1)


def _explain(error: Exception) -> str | None:
    """Returns None for a fault in the code, which needs its traceback."""
    from mlagents_wrapper.support.errors import UserError  # its package loads numpy, unlike --help

    if isinstance(error, OSError):
        return _explain_os_error(error)
    kind = type(error).__name__  # by name, since TensorFlow is slow to import
    if isinstance(error, MemoryError) or kind == "ResourceExhaustedError":
        return _OUT_OF_MEMORY
    if kind == "TerminatedWorkerError" and "SIGKILL" in str(error):
        return f"A worker process was killed, and this is the usual cause: {_OUT_OF_MEMORY}"
    return str(error) if isinstance(error, UserError) else None


def _explain_os_error(error: OSError) -> str:
    if error.errno == errno.ENOMEM:
        return _OUT_OF_MEMORY
    fault = f"{error.filename}: {error.strerror}." if error.filename else None
    if error.errno in (errno.ENOSPC, errno.EDQUOT):
        fault = fault or "A file could not be written: the disk is full."
        return f"{fault} Make room, or use another disk."
    return fault or str(error)


def show_result(
    result: Mapping[str, Any], as_json: bool, describe: Callable[[Mapping[str, Any]], str]
) -> None:
    print(json.dumps(result) if as_json else describe(_printable(result)), flush=True)


def log_result(result: Mapping[str, Any], describe: Callable[[Mapping[str, Any]], str]) -> None:
    """Logs the description line by line, since a notice cannot hold a line break."""
    for line in describe(_printable(result)).splitlines():
        log.info("%s", line)
