"""Decoded frames and encoded rows, built once for each stream and then memory-mapped.

An entry is a folder named for the stream's location. Its files are named for the fingerprint of the
stream's files, and rows for the settings and this package's code too, so nothing stale is ever opened.
Frames are kept as the video's own planes or, if those alone do not say what the colours are, as RGB.
Builders hold the entry's lock and rename whole files into place, so readers need no lock.
Each file ends with a seal, a hash of its first line. One that is cut short or has a damaged header fails it.
"""

import hashlib
import io
import json
import math
import os
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np
from filelock import FileLock

import mlagents_wrapper
from mlagents_wrapper.dataset import pruning
from mlagents_wrapper.dataset.arrays import Recording, as_task, read_recording
from mlagents_wrapper.dataset.labels import labels_of
from mlagents_wrapper.dataset.planes import PLANAR_BYTES, to_rgb
from mlagents_wrapper.dataset.stream import Stream
from mlagents_wrapper.dataset.video import (
    NotPlainError,
    count_frames,
    read_frames,
    read_planes,
    require_aligned,
)
from mlagents_wrapper.encoding.observations import NO_TOOL
from mlagents_wrapper.encoding.rows import EncodingCounts, RowOptions, encode_episode
from mlagents_wrapper.settings import MixedTask, WrapperSettings
from mlagents_wrapper.support.errors import StreamError, UserError
from mlagents_wrapper.support.files import atomic_write, cache_root
from mlagents_wrapper.tasks import FRAME_SHAPE, TOOLS, get_task

# Raise this whenever the same stream would give another file of frames.
FORMAT_VERSION = 5
_LONGEST_HEADER = 10_000


class Encoding(NamedTuple):
    """Everything besides the stream that its rows depend on."""

    env_id: str
    wrapper: WrapperSettings
    rows: RowOptions
    repair_labels: bool = False
    inventory: tuple[tuple[str, int], ...] = ()
    held_item: str = "none"
    compass_angle: float = 0.0

    def filled_from(self, mixed: MixedTask) -> "Encoding":
        inventory = tuple(sorted((mixed.inventory or {}).items()))
        return self._replace(
            inventory=inventory, held_item=mixed.held_item, compass_angle=mixed.compass_angle or 0.0
        )


@dataclass(frozen=True)
class CachedStream:
    frames: np.ndarray
    """One for each observation, as `to_rgb` takes them."""
    rows: np.ndarray
    counts: EncodingCounts
    reference: tuple[Stream, Encoding, str]

    def __reduce__(self) -> tuple[Any, ...]:
        return _reopen, self.reference


class _Entry(NamedTuple):
    frames: Path
    rows: Path
    counts: Path


def cache_folder() -> Path:
    return cache_root() / "frames"


def _digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:20]


@cache
def _code() -> str:
    """A hash of the package's source. Rows are cheap to rebuild, so any code change invalidates them."""
    return _digest(*map(Path.read_bytes, sorted(Path(mlagents_wrapper.__file__).parent.rglob("*.py"))))


def entry_folder(stream: Stream) -> Path:
    return cache_folder() / _digest(stream.location)


def _frames_file(stream: Stream) -> Path:
    files = _digest(*map(stream.fingerprint, (stream.video, stream.arrays)))
    return entry_folder(stream) / f"v{FORMAT_VERSION}-{files}.frames.npy"


def version_of(stream: Stream) -> str:
    """Changes with the stream's files and with our code. Everything but its frames is named for it."""
    return f"{_frames_file(stream).name.partition('.')[0]}.{_code()}"


def _entry(stream: Stream, encoding: Encoding) -> _Entry:
    folder = entry_folder(stream)
    logs_commands = encoding.repair_labels and stream.logs_commands
    rows = f"{version_of(stream)}.{_digest(stream.env_id, encoding, logs_commands)}"
    return _Entry(_frames_file(stream), folder / f"{rows}.rows.npy", folder / f"{rows}.counts")


@contextmanager
def _sealed(path: Path, header: bytes) -> Iterator[BinaryIO]:
    """Yield a file that begins with the one line `header`, and that gets its seal once it is filled."""
    with atomic_write(path, durable=False) as file:
        file.write(header)
        yield file
        file.write(_digest(header).encode())


def _is_whole(path: Path) -> bool:
    if not path.exists():
        return False
    with path.open("rb") as file:
        seal = _digest(file.readline(_LONGEST_HEADER)).encode()
        file.seek(max(path.stat().st_size - len(seal), 0))
        return file.read() == seal


def open_cached(stream: Stream, encoding: Encoding) -> CachedStream | None:
    """None if the entry is absent, stale or damaged."""
    with suppress(StreamError, FileNotFoundError):  # another process may clear the cache meanwhile
        entry = _entry(stream, encoding)
        if all(_is_whole(path) for path in entry):
            counts = EncodingCounts(*json.loads(entry.counts.read_text().splitlines()[0]))
            reference = stream, encoding, version_of(stream)
            return CachedStream(_map(entry.frames), _map(entry.rows), counts, reference)
    return None


def _map(path: Path) -> np.ndarray:
    return np.asarray(np.load(path, mmap_mode="r"))


def build(stream: Stream, encoding: Encoding) -> str | None:
    """Fill the stream's entry. Returns what is wrong with the stream, if anything."""
    try:
        _open_or_write(stream, encoding)
    except StreamError as error:
        return str(error)
    return None


def _open_or_write(stream: Stream, encoding: Encoding) -> CachedStream | None:
    with _building(stream):
        if open_cached(stream, encoding) is None:
            _write(stream, encoding)
        return open_cached(stream, encoding)


def _reopen(stream: Stream, encoding: Encoding, version: str) -> CachedStream | None:
    with reading_again(stream, version):
        pruning.lease([entry_folder(stream)])
        return open_cached(stream, encoding) or _open_or_write(stream, encoding)


@contextmanager
def reading_again(stream: Stream, version: str) -> Iterator[None]:
    """For following a reference, which is sound only while the stream would be read as it was."""
    try:
        if version_of(stream) != version:
            raise UserError(
                f"{stream.location} or this package has changed since it was read. Read it again."
            )
        yield
    except StreamError as error:
        raise UserError(f"{stream.location} is broken: {error}.") from None


def map_frames(stream: Stream, steps: int) -> np.ndarray:
    """They take no lease, so that one pass over a large dataset keeps within the cap."""
    path = _frames_file(stream)
    if not path.exists():
        pruning.prune(PLANAR_BYTES * steps)
    return _map_or_write(stream, path, lambda: _decode(stream, steps, path))


def map_records(stream: Stream, key: object, make: Callable[[], np.ndarray]) -> np.ndarray:
    """`key` is everything besides the stream that `make` depends on."""
    path = entry_folder(stream) / f"{version_of(stream)}.{_digest(key)}.records.npy"
    return _map_or_write(stream, path, lambda: _write_array(path, make()))


def _map_or_write(stream: Stream, path: Path, write: Callable[[], None]) -> np.ndarray:
    with suppress(OSError):  # a read-only cache still serves what it holds
        os.utime(path.parent)
    with suppress(FileNotFoundError):  # another process may clear the cache meanwhile
        if _is_whole(path):
            return _map(path)
    with _building(stream):
        if not _is_whole(path):
            write()
        return _map(path)


@contextmanager
def _building(stream: Stream) -> Iterator[None]:
    folder = entry_folder(stream)
    with _explaining_write_errors(), FileLock(folder.with_suffix(".lock")):
        folder.mkdir(parents=True, exist_ok=True)
        _remove_stale_files(stream)
        yield


@contextmanager
def _explaining_write_errors() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise UserError(
            f"Cannot write the frame cache in {cache_folder()}: {error.strerror}. It needs about 7 kB for "
            "each step, extra runs included. Make room, or set MINERL_AGENT_CACHE to another folder."
        ) from None


def missing_frames(stream: Stream, steps: int) -> int:
    """How many of the stream's frames need new room on the disk. They reuse the room of stale ones."""
    held = sum(path.stat().st_size for path in entry_folder(stream).glob("*.frames.npy"))
    return max(steps - held // PLANAR_BYTES, 0)


def _write(stream: Stream, encoding: Encoding) -> None:
    entry = _entry(stream, encoding)
    recording = read_recording(stream, get_task(str(stream.env_id)))
    steps = len(recording.episode.rewards)
    require_aligned(count_frames(stream, steps), steps)
    if not _is_whole(entry.frames):
        _decode(stream, steps, entry.frames)
    rows, counts = _encode(stream, recording, encoding)
    _write_array(entry.rows, rows)
    with _sealed(entry.counts, f"{json.dumps(counts)}\n".encode()):
        pass  # the header is all that it holds


def _decode(stream: Stream, steps: int, path: Path) -> None:
    try:
        _write_frames(path, (steps + 1, PLANAR_BYTES), read_planes(stream, steps))
    except NotPlainError:
        _write_frames(path, (steps + 1, *FRAME_SHAPE), read_frames(stream, steps))


def _write_array(path: Path, array: np.ndarray) -> None:
    with _sealed(path, _npy_header(array.dtype, array.shape)) as file:
        file.write(array.tobytes())


def _remove_stale_files(stream: Stream) -> None:
    """They came from earlier files of the stream or from other code, or were left by a killed builder."""
    frames = _frames_file(stream)
    version = version_of(stream)
    for path in pruning.our_files(frames.parent):
        if path != frames and not path.name.startswith(version):
            path.unlink()


def _encode(stream: Stream, recording: Recording, encoding: Encoding) -> tuple[np.ndarray, EncodingCounts]:
    source, target = get_task(str(stream.env_id)), get_task(encoding.env_id)
    labelled = labels_of(stream, recording, encoding.repair_labels)
    episode = as_task(labelled.episode, source, target, dict(encoding.inventory), encoding.compass_angle)
    tool = TOOLS.index(encoding.held_item) if encoding.held_item in TOOLS else NO_TOOL
    return encode_episode(
        episode,
        target,
        encoding.wrapper,
        encoding.rows,
        first_tool=tool,
        first_pitch=labelled.first_pitch,
        repaired=not labelled.was_live,
    )


def _write_frames(path: Path, shape: tuple[int, ...], batches: Iterator[np.ndarray]) -> None:
    with _sealed(path, _npy_header(np.dtype(np.uint8), shape)) as file:
        if hasattr(os, "posix_fallocate"):  # quicker to write, and a full disk shows before decoding
            os.posix_fallocate(file.fileno(), file.tell(), math.prod(shape))
        for frames in batches:
            file.write(frames.data)


def _npy_header(dtype: np.dtype, shape: tuple[int, ...]) -> bytes:
    header = io.BytesIO()
    fields = {"descr": np.lib.format.dtype_to_descr(dtype), "fortran_order": False, "shape": shape}
    np.lib.format.write_array_header_1_0(header, fields)
    return header.getvalue()


def map_as_rgb(frames: np.ndarray) -> np.ndarray:
    """All of a stream's frames, in a nameless file that lasts as long as the array, and so not in memory."""
    folder = cache_folder() if os.access(cache_folder(), os.W_OK) else None
    with _explaining_write_errors(), tempfile.TemporaryFile(dir=folder) as file:
        for start in range(0, len(frames), 256):
            file.write(to_rgb(frames[start : start + 256]).data)
        file.flush()
        return np.asarray(np.memmap(file, np.uint8, "r", shape=(len(frames), *FRAME_SHAPE)))


def clear_cache() -> int:
    """Remove every entry, waiting for any that is being built. Returns the bytes freed."""
    found = pruning.entries()
    for entry in found:
        pruning.remove(entry)
    return sum(entry.size for entry in found)
