"""The streams as plain arrays, for a researcher's own code."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from mlagents_wrapper.dataset import cache
from mlagents_wrapper.dataset.arrays import read_recording
from mlagents_wrapper.dataset.discovery import (
    ENV_ID,
    default_data_root,
    find_streams,
    no_streams_error,
    streams_of_task,
)
from mlagents_wrapper.dataset.labels import labels_of
from mlagents_wrapper.dataset.planes import to_rgb
from mlagents_wrapper.dataset.stream import Stream
from mlagents_wrapper.dataset.video import count_frames, require_aligned
from mlagents_wrapper.support.errors import StreamError, UserError
from mlagents_wrapper.tasks import BUTTONS, DEFAULT_ENV, FRAME_SHAPE, ITEM_ACTIONS, TASKS, Task, get_task
from mlagents_wrapper.workers.parallel import ordered_map

log = logging.getLogger("minerl_agent")
_STREAMS_WORTH_WORKERS = 32
_OPEN_FILES = 64  # of each kind; a memory map holds a descriptor, and some systems allow only 256
_FRAMES_PER_PASS = 256


@dataclass(frozen=True)
class RecordedStream:
    """T ticks of play. It holds only where they are, so it is cheap to keep and to pickle."""

    name: str
    env_id: str
    simulated: bool
    _source: Stream = field(repr=False)
    _version: str = field(repr=False)
    _repair_labels: bool = field(repr=False)
    _ticks: int = field(repr=False)

    def __len__(self) -> int:
        return self._ticks

    @property
    def frames(self) -> "Frames":
        return Frames(self)

    @property
    def rewards(self) -> np.ndarray:
        return _records(self)["reward"][:-1]

    @property
    def actions(self) -> dict[str, np.ndarray]:
        keys = *BUTTONS, "camera", *get_task(self.env_id).item_actions
        records = _records(self)[:-1]
        return {key: records[key] for key in keys}

    @property
    def inventory(self) -> dict[str, np.ndarray]:
        records = _records(self)
        return {item: records[item] for item in get_task(self.env_id).items}

    @property
    def compass(self) -> np.ndarray | None:
        return _records(self)["compass"] if get_task(self.env_id).has_compass else None


@dataclass(frozen=True)
class Frames:
    """A stream's T + 1 pictures, indexed like an array. The first to be asked for decodes them to disk."""

    _stream: RecordedStream
    dtype = np.dtype(np.uint8)
    ndim = 1 + len(FRAME_SHAPE)

    def __len__(self) -> int:
        return len(self._stream) + 1

    @property
    def shape(self) -> tuple[int, ...]:
        return len(self), *FRAME_SHAPE

    def __getitem__(self, key: Any) -> Any:
        first, *rest = key if isinstance(key, tuple) else (key,)
        ticks = np.arange(len(self))[first]
        pixels = to_rgb(_stored_frames(self._stream)[ticks.ravel()])
        # Index what was read as `first` indexed the whole, so that numpy's rules hold for the rest.
        if isinstance(first, slice):
            first = slice(None)
        elif first is not None and first is not Ellipsis:
            first = np.arange(ticks.size).reshape(ticks.shape)
        return pixels[first, *rest]

    def __iter__(self) -> Iterator[np.ndarray]:
        for start in range(0, len(self), _FRAMES_PER_PASS):
            yield from self[start : start + _FRAMES_PER_PASS]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.asarray(self[:], dtype)


def read_streams(path: str | Path, repair_labels: bool = False) -> list[RecordedStream]:
    """Every readable stream at `path`, or of that env id under MINERL_DATA_ROOT. None is curated away."""
    env_id = path if isinstance(path, str) and ENV_ID.fullmatch(path) else None
    root = default_data_root() if env_id else Path(path)
    task = get_task(env_id) if env_id else None
    found = find_streams(root, task)
    sources = streams_of_task(found, task) if task else found
    if not any(source.env_id in TASKS for source in sources):
        raise no_streams_error(root, found, env_id or DEFAULT_ENV)

    jobs = [(source, repair_labels) for source in sources]
    workers = 0 if len(jobs) < _STREAMS_WORTH_WORKERS else None
    streams = []
    faults = []
    for result in ordered_map(read_or_explain, jobs, workers):
        if isinstance(result, str):
            faults.append(result)
        else:
            streams.append(result)
    if not streams:
        raise UserError(f"No stream in {root} can be read. {faults[0]}.")
    for fault in faults:
        log.warning("%s, so it is skipped.", fault)
    return streams


def read_or_explain(source: Stream, repair_labels: bool) -> RecordedStream | str:
    if source.env_id not in TASKS:
        return f"{source.name} is of {source.env_id}, which is not supported"
    try:
        version = cache.version_of(source)
        ticks = len(_map_records(source, repair_labels)) - 1
    except StreamError as error:
        return f"{source.name} is broken: {error}"
    return RecordedStream(source.name, source.env_id, source.simulated, source, version, repair_labels, ticks)


@lru_cache(_OPEN_FILES)
def _records(stream: RecordedStream) -> np.ndarray:
    with cache.reading_again(stream._source, stream._version):
        return _map_records(stream._source, stream._repair_labels)


@lru_cache(_OPEN_FILES)
def _stored_frames(stream: RecordedStream) -> np.ndarray:
    with cache.reading_again(stream._source, stream._version):
        return cache.map_frames(stream._source, len(stream))


def _map_records(source: Stream, repair_labels: bool) -> np.ndarray:
    """They are kept on disk, so that a loader can shuffle across any number of streams."""
    task = get_task(str(source.env_id))
    key = task.env_id, repair_labels, repair_labels and source.logs_commands
    return cache.map_records(source, key, lambda: _make_records(source, task, repair_labels))


def _make_records(source: Stream, task: Task, repair_labels: bool) -> np.ndarray:
    """One for each observation. The last has no action and no reward."""
    recording = read_recording(source, task)
    ticks = len(recording.episode.rewards)
    require_aligned(count_frames(source, ticks), ticks)
    episode = labels_of(source, recording, repair_labels).episode

    columns = {"reward": episode.rewards, "camera": episode.actions.camera, "compass": episode.compass}
    columns |= zip(BUTTONS, episode.actions.buttons.T.astype(np.int64), strict=True)
    columns |= zip(task.items, episode.inventory.T.astype(np.int64), strict=True)
    for verb, choices in zip(ITEM_ACTIONS, episode.actions.items.T, strict=True):
        if verb in task.item_actions:
            columns[verb] = np.array(task.item_actions[verb])[choices]

    layout = [(name, column.dtype, column.shape[1:]) for name, column in columns.items()]
    records = np.zeros(ticks + 1, np.dtype(layout, align=True))
    for name, column in columns.items():
        records[name][: len(column)] = column
    return records
