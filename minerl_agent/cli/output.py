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

from minerl_agent.report.held_out import describe_held_out
from minerl_agent.scoring.wording import describe_start

log = logging.getLogger("minerl_agent")
_OUT_OF_MEMORY = (
    "There is not enough memory. Close other programs, or lower batch_size, buffer_size, hidden_units, "
    "num_envs or num_workers with --set."
)


def _printable(value: Any) -> Any:
    """Every text in it as one line, so that no name can forge another, or carry terminal escapes."""
    from mlagents_wrapper.support.text import printable  # its package loads numpy, which --help does not need

    if isinstance(value, Mapping):
        return {_printable(key): _printable(each) for key, each in value.items()}
    if isinstance(value, list):
        return list(map(_printable, value))
    return printable(value) if isinstance(value, str) else value


class _Notices(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        prefix = {logging.WARNING: "Warning: ", logging.ERROR: "Error: "}.get(record.levelno, "")
        # Looked up each time, since a progress bar replaces sys.stderr while it is drawn.
        print(prefix + _printable(record.getMessage()), file=sys.stderr, flush=True)


def show_notices() -> None:
    if not log.handlers:
        log.addHandler(_Notices())
        log.setLevel(logging.INFO)
        log.propagate = False  # crowdai_api points the root logger at standard output


@contextmanager
def mistakes_as_messages() -> Iterator[None]:
    """A user's mistake ends the program with one message and no traceback."""
    show_notices()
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
    """Many projects have a package of that name."""
    ours, found = Path(__file__).parents[2] / "trainers" / "__init__.py", find_spec("trainers")
    if found and found.origin and Path(found.origin).resolve() != ours.resolve():
        log.error(
            "%s hides this program's own `trainers` package. Rename it, take its folder off PYTHONPATH, "
            "or run `minerl-agent` from another folder.",
            found.origin,
        )
        sys.exit(1)


def _explain(error: Exception) -> str | None:
    """None for a fault in the code, which needs its traceback."""
    from mlagents_wrapper.support.errors import UserError  # its package loads numpy, unlike --help

    kind = type(error).__name__  # by name, since TensorFlow is slow to import
    number = error.errno if isinstance(error, OSError) else None
    if isinstance(error, MemoryError) or kind == "ResourceExhaustedError" or number == errno.ENOMEM:
        return _OUT_OF_MEMORY
    if kind == "TerminatedWorkerError" and "SIGKILL" in str(error):
        return f"A worker process was killed, and this is the usual cause: {_OUT_OF_MEMORY}"
    if isinstance(error, OSError):
        fault = f"{error.filename}: {error.strerror}." if error.filename else None
        if number in (errno.ENOSPC, errno.EDQUOT):
            return (
                f"{fault or 'A file could not be written: the disk is full.'} Make room, or use another disk."
            )
        return fault or str(error)
    return str(error) if isinstance(error, UserError) else None


def show_result(
    result: Mapping[str, Any], as_json: bool, describe: Callable[[Mapping[str, Any]], str]
) -> None:
    print(json.dumps(result) if as_json else describe(_printable(result)), flush=True)


def log_result(result: Mapping[str, Any], describe: Callable[[Mapping[str, Any]], str]) -> None:
    """A notice is one line."""
    for line in describe(_printable(result)).splitlines():
        log.info("%s", line)


def describe_training(result: Mapping[str, Any]) -> str:
    shown = result["demo_steps"] + result.get("extra_steps", 0)
    summary = (
        f"Trained {result['env']} on backend {result['backend']} in {result['seconds']:.0f} s, from "
        f"{shown:,} demonstration ticks and {result['env_steps']:,} played ticks."
    )
    lines = [summary]
    if result.get("model"):
        lines.append(result["model"]["reason"])
    if result.get("held_out"):
        lines += describe_held_out(result["held_out"])
    return "\n".join(lines)


def _episodes_of(result: Mapping[str, Any]) -> str:
    count = len(result["episodes"])
    return f"{count} episode{'s' * (count != 1)} of {result['env']}"


def describe_test(result: Mapping[str, Any]) -> str:
    embedded = result["backend"] == "sim" or result.get("served")
    caveat = " (the embedded world; not a Minecraft score)" if embedded else ""
    lines = [
        f"Mean score {result['mean_score']:.2f} over {_episodes_of(result)}, "
        f"backend {result['backend']}{caveat}."
    ]
    if result.get("rehearsal"):
        lines.append("This is the package's rehearsal model. `minerl-agent train` makes one of your own.")
    if start := result.get("custom_start"):
        lines.append(f"Custom start: {describe_start(start)}. This is not comparable with an ordinary score.")
    if rates := result["item_rates"]:
        lines.append(
            f"Share of episodes that reach each item (geometric mean {result['geometric_mean']:.1%}):"
        )
        lines += [f"  {item:<16}{share:5.0%}" for item, share in rates.items()]
    if dead_ends := result.get("dead_ends"):
        lines.append("The commonest dead ends:")
        lines += [f"  {row['episodes']:>3} {row['reason']}" for row in dead_ends[:5]]
    return "\n".join(lines)


def describe_recording(result: Mapping[str, Any]) -> str:
    steps, scores = ([episode[key] for episode in result["episodes"]] for key in ("steps", "score"))
    return (
        f"Wrote {_episodes_of(result)} ({sum(steps):,} decisions) to {result['file']}. "
        f"Their mean score on backend {result['backend']} is {sum(scores) / len(scores):.2f}."
    )


def _describe_repairs(repairs: Mapping[str, Any]) -> str:
    parts = [f"{verb} {n['recorded']} labels to {n['repaired']}" for verb, n in repairs["labels"].items()]
    if ticks := repairs["inventory_ticks"]:
        parts.append(f"the inventory on {ticks:,} ticks")
    return "; ".join([*parts, f"starts at a pitch of {repairs['first_pitch']:g}°"])


def describe_streams(result: Mapping[str, Any]) -> str:
    streams, lines, env = result["streams"], [], None
    width = max(len(stream["name"]) for stream in streams)
    for stream in streams:
        if stream["env"] != env:
            env = stream["env"]
            lines.append(f"{env:<{width + 2}} {'steps':>7} {'reward':>8}  {'furthest item':<15} verdict")
        lines.append(
            f"  {stream['name']:<{width}} {stream['steps']:>7,} {stream['total_reward']:>8g}  "
            f"{stream['furthest_item'] or '-':<15} {stream['reason']}"
        )
        lines += [f"      repaired: {_describe_repairs(stream['repairs'])}"] if stream["repairs"] else []
        lines += [f"      warning: {warning}" for warning in stream["warnings"]]
    kept = [stream["steps"] for stream in streams if stream["kept"]]
    return "\n".join([*lines, f"Kept {len(kept)} of {len(streams)} streams, {sum(kept):,} steps."])
