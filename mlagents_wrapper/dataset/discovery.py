"""Finds the streams under a data root, a task folder, one stream's folder or a zip archive."""

import logging
import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from mlagents_wrapper.dataset.arrays import guess_task
from mlagents_wrapper.dataset.stream import METADATA, ZIP_ERRORS, Stream, open_archive
from mlagents_wrapper.support.base_settings import expanded
from mlagents_wrapper.support.errors import StreamError, UserError
from mlagents_wrapper.support.text import printable
from mlagents_wrapper.tasks import Task

log = logging.getLogger("minerl_agent")
ENV_ID = re.compile(r"MineRL[A-Za-z]+-v\d+")
MAX_DEPTH = 6
MAX_FOLDERS = 50_000


def default_data_root() -> Path:
    return expanded(os.environ.get("MINERL_DATA_ROOT") or "data")


def find_streams(path: Path, likely: Task | None = None) -> list[Stream]:
    """Every stream, in a fixed order. One outside a task's folder counts as `likely` if its arrays fit."""
    path = Path(os.path.abspath(expanded(path)))  # noqa: PTH100  (a link's own name may name the task)
    if not path.exists():
        raise UserError(
            f"{path} does not exist. Name the dataset's folder with --data-root or MINERL_DATA_ROOT."
        )
    if path.is_dir():
        streams = list(_in_folder(path))
    elif path.suffix.lower() == ".zip":
        streams = list(_in_archive(path))
    else:
        raise UserError(f"{path} is neither a folder nor a zip archive of MineRL streams.")
    streams = [
        stream if stream.env_id else replace(stream, env_id=guess_task(stream, likely)) for stream in streams
    ]
    unpacked = {_contents(stream) for stream in streams if not stream.archive}
    streams = [stream for stream in streams if not (stream.archive and _contents(stream) in unpacked)]
    # Where an archived and an unpacked copy differ, the archived one goes first: it is less often damaged.
    return sorted(streams, key=lambda stream: (stream.env_id, stream.name, not stream.archive, stream.folder))


def _contents(stream: Stream) -> object:
    try:
        sizes = [stream.fingerprint(name)[0] for name in (stream.video, stream.arrays)]
        return stream.env_id, stream.name, *sizes
    except StreamError:
        return stream


def streams_of_task(streams: Sequence[Stream], task: Task) -> list[Stream]:
    own = [stream for stream in streams if stream.env_id == task.env_id]
    if own or not task.dense:
        return own
    sparse = [stream for stream in streams if stream.env_id == task.sparse_id]
    if sparse:
        log.warning("%s has no recordings of its own; using those of %s.", task.env_id, task.sparse_id)
    return sparse


def require_streams(found: Sequence[Stream], path: Path, task: Task) -> None:
    if not any(stream.env_id in (task.env_id, task.sparse_id) for stream in found):
        raise no_streams_error(path, found, task.env_id)


def no_streams_error(path: Path, found: Sequence[Stream], env_id: str) -> UserError:
    others = sorted({str(stream.env_id) for stream in found})
    if not others:
        return UserError(
            f"{path} holds no streams (folders with recording.mp4 and rendered.npz). Name the dataset's "
            "folder with --data-root or MINERL_DATA_ROOT, or fetch it with `minerl-agent download`."
        )
    if all("VectorObf" in other for other in others):
        remedy = "The obfuscated (VectorObf) variant cannot be trained on."
    else:
        remedy = "Choose one with --env."
    return UserError(f"{path} holds no {env_id} streams, only {', '.join(others)}. {remedy}")


def _is_stray(name: str) -> bool:
    return name.startswith(".") or name == "__MACOSX"


def _as_stream(
    parts: Sequence[str], folder: str, files: Iterable[str], archive: Path | None
) -> Stream | None:
    """A folder with only the video or only the arrays counts too, so that it is reported as broken."""
    files = sorted(name for name in files if name == METADATA or name.lower().endswith((".mp4", ".npz")))
    suffixes = {name[-4:].lower() for name in files}
    has_both_kinds = {".mp4", ".npz"} <= suffixes
    if not (has_both_kinds or "recording.mp4" in files or "rendered.npz" in files):
        return None
    env_id = None
    for part in parts[-3:]:  # the nearest folder that names a task decides
        if match := ENV_ID.search(part):
            env_id = match[0]
    return Stream(printable(parts[-1]), env_id, folder, tuple(files), archive)


def _in_folder(root: Path) -> Iterator[Stream]:
    waiting: list[tuple[Path, tuple[Path, ...]]] = [(root, ())]
    for _ in range(MAX_FOLDERS):
        if not waiting:
            return
        folder, ancestors = waiting.pop()
        real = folder.resolve()
        if real in ancestors or len(ancestors) > MAX_DEPTH:
            continue
        try:
            entries = [entry for entry in folder.iterdir() if not _is_stray(entry.name)]
            folders = {entry for entry in entries if entry.is_dir()}
        except OSError as error:
            log.warning("Skipping %s: %s.", folder, error.strerror)
            continue
        waiting += [(child, (*ancestors, real)) for child in folders]
        files = [entry.name for entry in entries if entry not in folders]
        if stream := _as_stream(folder.parts, str(folder), files, None):
            yield stream
        for name in files:
            if name.lower().endswith(".zip") and ENV_ID.search(name):
                try:
                    yield from _in_archive(folder / name)
                except UserError as error:
                    log.warning("%s", error)
    raise UserError(f"{root} has over {MAX_FOLDERS:,} folders. Name the dataset's own folder.")


def _in_archive(archive: Path) -> Iterator[Stream]:
    try:
        _, members = open_archive(archive)
    except ZIP_ERRORS as error:
        raise UserError(f"{archive} is not a whole zip archive ({error}). Download it again.") from None
    folders = defaultdict(list)
    for member in members:
        if not any(_is_stray(part) and part != "." for part in member.split("/")):
            folder, _, name = member.rpartition("/")
            folders[folder].append(name)
    if len(folders) > MAX_FOLDERS:
        raise UserError(f"{archive} has over {MAX_FOLDERS:,} folders, far more than any MineRL archive.")
    for folder, files in folders.items():
        parts = [archive.parent.name, archive.stem, *filter(None, folder.split("/"))]
        if stream := _as_stream(parts, folder, files, archive):
            yield stream


def holds_human_data(path: Path) -> bool:
    return path.exists() and not all(stream.simulated for stream in find_streams(path))
