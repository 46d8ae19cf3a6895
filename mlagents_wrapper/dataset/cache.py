"""Decoded frames and encoded rows, built once for each stream and then memory-mapped.

An entry is a folder named for the stream's location. Its files are named for the fingerprint of the
stream's files, and rows for the settings and this package's code too, so nothing stale is ever opened.
Frames are kept as the video's own planes or, if those alone do not say what the colours are, as RGB.
Builders hold the entry's lock and rename whole files into place; readers need no lock.
"""

import hashlib
import json
import math
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from tokenize import TokenError
from typing import NamedTuple

import numpy as np
from filelock import FileLock

import mlagents_wrapper
from mlagents_wrapper.dataset import pruning
from mlagents_wrapper.dataset.arrays import as_task, read_recording
from mlagents_wrapper.dataset.planes import PLANAR_BYTES, to_rgb
from mlagents_wrapper.dataset.repair import Repaired, repair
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

# Raise this whenever the same stream would give other frames.
FORMAT_VERSION = 3
_ROW_TYPES = {
    **dict.fromkeys(("tick", "prev_action", "actions"), np.int32),
    **dict.fromkeys(("rewards", "vector_obs"), np.float32),
    **dict.fromkeys(("done", "gained"), bool),
}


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


class CachedStream(NamedTuple):
    frames: np.ndarray
    """One for each tick, as `to_rgb` takes them."""
    rows: np.ndarray
    counts: EncodingCounts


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


def _entry(stream: Stream, encoding: Encoding) -> _Entry:
    folder = entry_folder(stream)
    files = f"v{FORMAT_VERSION}-{_digest(*map(stream.fingerprint, (stream.video, stream.arrays)))}"
    chosen = _digest(stream.env_id, encoding, encoding.repair_labels and stream.logs_commands)
    rows = f"{files}.{_code()}.{chosen}"
    return _Entry(folder / f"{files}.frames.npy", folder / f"{rows}.rows.npy", folder / f"{rows}.json")


def _map(path: Path) -> np.ndarray | None:
    """None unless the file holds whole frames or whole rows, as its name says."""
    try:
        array = np.lib.format.open_memmap(path, "r")
        whole = array.offset + array.nbytes == path.stat().st_size and array.flags.c_contiguous
    except (FileNotFoundError, ValueError, EOFError, TypeError, OverflowError, SyntaxError, TokenError):
        return None
    if path.name.endswith(".frames.npy"):
        fits = array.dtype == np.uint8 and array.shape[1:] in ((PLANAR_BYTES,), FRAME_SHAPE)
    else:
        columns = [(name, array.dtype[name]) for name in array.dtype.names or ()]
        # A damaged header that shrinks a column leaves a gap between columns, which this detects.
        packed = array.dtype == np.dtype(columns, align=True)
        fits = array.ndim == 1 and packed and {name: kind.base for name, kind in columns} == _ROW_TYPES
    return np.asarray(array) if whole and fits and len(array) else None


def open_cached(stream: Stream, encoding: Encoding) -> CachedStream | None:
    """None if the entry is absent, stale or damaged."""
    try:
        entry = _entry(stream, encoding)
        counts = EncodingCounts(*(numbers := json.loads(entry.counts.read_bytes())))
        if len(numbers) < len(counts) or counts.decisions < 1 or not all(0 <= n < 1e18 for n in counts):
            return None
    except (FileNotFoundError, NotADirectoryError, ValueError, TypeError, RecursionError):
        return None
    frames, rows = _map(entry.frames), _map(entry.rows)
    return None if frames is None or rows is None else CachedStream(frames, rows, counts)


def build(stream: Stream, encoding: Encoding) -> str | None:
    """Fill the stream's entry. Returns what is wrong with the stream, if anything."""
    try:
        with _explaining_write_errors():
            entry = _entry(stream, encoding)
            with FileLock(entry.frames.parent.with_suffix(".lock")):
                entry.frames.parent.mkdir(parents=True, exist_ok=True)
                if open_cached(stream, encoding) is None:
                    _write(stream, encoding, entry)
    except StreamError as error:
        return str(error)
    return None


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
    """How many need new room on the disk. Stale frames give up theirs."""
    held = sum(path.stat().st_size for path in entry_folder(stream).glob("*.frames.npy"))
    return max(steps - held // PLANAR_BYTES, 0)


def _write(stream: Stream, encoding: Encoding, entry: _Entry) -> None:
    current = entry.frames.name.partition(".")[0]
    for path in pruning.our_files(entry.frames.parent):
        # Remove what came from older stream files or other code, or was left by a killed builder.
        if path != entry.frames and not path.name.startswith(f"{current}.{_code()}"):
            path.unlink()
    source, target = get_task(str(stream.env_id)), get_task(encoding.env_id)
    episode, _, hands = read_recording(stream, source)
    steps = len(episode.rewards)
    require_aligned(count_frames(stream, steps), steps)
    if _map(entry.frames) is None:
        try:
            _write_frames(entry.frames, (steps, PLANAR_BYTES), read_planes(stream, steps))
        except NotPlainError:
            _write_frames(entry.frames, (steps, *FRAME_SHAPE), read_frames(stream, steps))
    episode, pitch, was_live = (
        repair(episode, source, hands, stream.logs_commands) if encoding.repair_labels else Repaired(episode)
    )
    episode = as_task(episode, source, target, dict(encoding.inventory), encoding.compass_angle)
    tool = TOOLS.index(encoding.held_item) if encoding.held_item in TOOLS else NO_TOOL
    rows, counts = encode_episode(episode, target, encoding.wrapper, encoding.rows, tool, pitch, not was_live)
    with atomic_write(entry.rows, durable=False) as file:
        np.lib.format.write_array_header_1_0(file, np.lib.format.header_data_from_array_1_0(rows))
        file.write(rows.tobytes())
    with atomic_write(entry.counts, durable=False) as file:
        file.write(json.dumps(counts).encode())


def _write_frames(path: Path, shape: tuple[int, ...], batches: Iterator[np.ndarray]) -> None:
    with atomic_write(path, durable=False) as file:
        np.lib.format.write_array_header_1_0(file, {"descr": "|u1", "fortran_order": False, "shape": shape})
        if hasattr(os, "posix_fallocate"):  # quicker to write, and a full disk shows before decoding
            os.posix_fallocate(file.fileno(), file.tell(), math.prod(shape))
        for frames in batches:
            file.write(frames.data)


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
