"""Reads rendered.npz, in the 2019 layout and the later one, without trusting it."""

import io
import math
import re
import tokenize
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from mlagents_wrapper.dataset.stream import ZIP_ERRORS, Stream
from mlagents_wrapper.encoding.ticks import Episode, TickActions
from mlagents_wrapper.support.errors import StreamError
from mlagents_wrapper.tasks import BUTTONS, DEFAULT_ENV, HELD_ITEMS, ITEM_ACTIONS, TASKS, Task

MAX_STEPS = 500_000
MAX_ARRAY_BYTES = 128 << 20
_MAX_MAGNITUDE = 1e9
_MAX_HEADER_BYTES = 10_000  # numpy's own limit
# The later layout's keys that differ from the 2019 ones by more than their separators.
_SPELLINGS = {
    "observation_compass_angle": "observation_compassAngle",
    "observation_equipped_items_mainhand_type": "observation_type",
}


class Recording(NamedTuple):
    episode: Episode
    unknown_actions: int
    """Item actions that name something outside the task's lists. They are read as none."""
    hands: np.ndarray | None
    """For each observation, an index into HELD_ITEMS. None if the hand was not recorded."""


class _Arrays:
    """The members of an npz, under one spelling of their keys, checked as they are read."""

    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._archive = archive
        self.members = {}
        for member in archive.infolist():
            key = re.sub(r"[$.]", "_", member.filename.removesuffix(".npy"))
            self.members[_SPELLINGS.get(key, key)] = member

    def read(self, key: str, shape: tuple[int, ...] | None = None, text: bool = False) -> np.ndarray:
        if key not in self.members:
            raise StreamError(f"the array {key} is missing")
        array = self._load(key)
        if array.dtype.kind not in ("biufUS" if text else "biuf"):
            raise StreamError(f"{key} holds {array.dtype}, not numbers")
        if array.dtype.kind in "iuf" and not (np.abs(array.astype(np.float64)) <= _MAX_MAGNITUDE).all():
            raise StreamError(f"{key} holds NaN, infinite or absurdly large values")
        if shape is None:
            return array
        if array.shape not in (shape, (*shape, 1)):
            raise StreamError(
                f"unequal lengths: {key} has shape {array.shape}, and the rewards imply {shape}"
            )
        return array.reshape(shape)

    def _load(self, key: str) -> np.ndarray:
        """The header is checked first: numpy would allocate whatever it claims."""
        with self._archive.open(self.members[key]) as file:
            is_first_version = np.lib.format.read_magic(file) == (1, 0)
            length = file.read(2 if is_first_version else 4)
            text = file.read(min(int.from_bytes(length, "little"), _MAX_HEADER_BYTES))
            shape, fortran_order, dtype = _parse_header(length + text, is_first_version)
            if dtype.hasobject:
                raise StreamError(f"{key} holds pickled objects, which are never loaded")
            size = math.prod(shape) * dtype.itemsize
            if not 0 <= size <= MAX_ARRAY_BYTES or max(shape, default=0) > MAX_STEPS + 1:
                raise StreamError(
                    f"{key} has shape {shape}; the limits are {MAX_STEPS:,} steps and "
                    f"{MAX_ARRAY_BYTES:,} bytes"
                )
            return np.frombuffer(file.read(size), dtype).reshape(shape, order="F" if fortran_order else "C")


@lru_cache(maxsize=64)
def _parse_header(header: bytes, is_first_version: bool) -> tuple[tuple[int, ...], bool, np.dtype]:
    """Parsing one takes as long as reading its array, and most of a stream's are the same."""
    read = np.lib.format.read_array_header_1_0 if is_first_version else np.lib.format.read_array_header_2_0
    return read(io.BytesIO(header))


@contextmanager
def _open(stream: Stream) -> Iterator[_Arrays]:
    with stream.open(stream.arrays) as file:
        try:
            with zipfile.ZipFile(file) as archive:
                yield _Arrays(archive)
        except StreamError:
            raise
        except (*ZIP_ERRORS, SyntaxError, TypeError, tokenize.TokenError) as error:
            raise StreamError(f"{stream.arrays} is not a valid npz file ({error})") from None


def guess_task(stream: Stream, likely: Task | None) -> str:
    """The task of a stream that lies in no task's folder, from the arrays that it has."""
    fallback = likely.env_id if likely else DEFAULT_ENV
    try:
        with _open(stream) as arrays:
            keys = arrays.members
    except StreamError:
        return fallback
    if "action_vector" in keys:
        return fallback.replace("-v0", "VectorObf-v0")
    if "observation_compassAngle" in keys:
        guess = TASKS["MineRLNavigate-v0"]
    elif "action_craft" in keys:
        guess = TASKS[DEFAULT_ENV]
    else:
        guess = TASKS["MineRLTreechop-v0"]
    if likely and likely.items == guess.items:
        return likely.env_id
    return guess.env_id


def read_rewards(stream: Stream) -> np.ndarray:
    with _open(stream) as arrays:
        return _rewards(arrays)


def _rewards(arrays: _Arrays) -> np.ndarray:
    rewards = arrays.read("reward")
    if rewards.ndim == 0 or rewards.size != len(rewards) or rewards.size == 0:
        raise StreamError(f"reward has shape {rewards.shape}; expected one number for each step")
    return rewards.ravel().astype(np.float32)


def read_recording(stream: Stream, task: Task) -> Recording:
    with _open(stream) as arrays:
        rewards = _rewards(arrays)
        steps = len(rewards)
        buttons = np.column_stack([arrays.read(f"action_{button}", (steps,)) != 0 for button in BUTTONS])
        camera = arrays.read("action_camera", (steps, 2)).astype(np.float32)
        items = np.zeros((steps, len(ITEM_ACTIONS)), np.int8)
        for column, verb in enumerate(ITEM_ACTIONS):
            if verb in task.item_actions:
                items[:, column] = _enum(arrays, f"action_{verb}", steps, task.item_actions[verb])
        actions = TickActions(buttons, camera, items.clip(0))
        compass = _compass(arrays, steps + 1) if task.has_compass else np.zeros(steps + 1)
        episode = Episode(actions, rewards, _inventory(arrays, steps + 1, task), compass)
        return Recording(episode, int((items < 0).sum()), _hands(arrays, steps + 1))


def _hands(arrays: _Arrays, rows: int) -> np.ndarray | None:
    """The held item at each observation. It is optional, so a bad array does not fail the stream."""
    try:
        hands = _enum(arrays, "observation_type", rows, HELD_ITEMS)
    except StreamError:
        return None
    return np.where(hands < 0, HELD_ITEMS.index("other"), hands)


def _enum(arrays: _Arrays, key: str, rows: int, names: tuple[str, ...]) -> np.ndarray:
    """Indices into `names`, or -1. The 2019 layout stores them as such; the later one stores the names."""
    values = arrays.read(key, (rows,), text=True)
    if values.dtype.kind not in "US":
        return np.where(np.isin(values, range(len(names))), values.astype(np.int64), -1)
    indices = np.full(rows, -1)
    for index, name in enumerate(names):
        indices[values == (name if values.dtype.kind == "U" else name.encode())] = index
    return indices


def _inventory(arrays: _Arrays, rows: int, task: Task) -> np.ndarray:
    counts = np.zeros((rows, len(task.items)), np.int32)
    if task.items and "observation_inventory" in arrays.members:
        shape = counts.shape if len(task.items) > 1 else (rows,)
        counts[:] = arrays.read("observation_inventory", shape).reshape(rows, -1)
    else:
        for column, item in enumerate(task.items):
            counts[:, column] = arrays.read(f"observation_inventory_{item}", (rows,))
    return counts


def _compass(arrays: _Arrays, rows: int) -> np.ndarray:
    angles = arrays.read("observation_compassAngle")
    if angles.ndim not in (1, 2) or len(angles) != rows or angles.size == 0:
        raise StreamError(
            f"unequal lengths: the compass has shape {angles.shape}, and the rewards imply {rows} rows"
        )
    return angles.reshape(rows, -1)[:, 0].astype(np.float64)


def as_task(
    episode: Episode, source: Task, target: Task, inventory: Mapping[str, int], compass_angle: float
) -> Episode:
    """Another task's episode with `target`'s fields: recorded where `source` has them, else as stated."""
    counts = np.zeros((len(episode.inventory), len(target.items)), np.int32)
    for column, item in enumerate(target.items):
        if item in source.items:
            counts[:, column] = episode.inventory[:, source.items.index(item)]
        else:
            counts[:, column] = inventory.get(item, 0)
    compass = episode.compass if source.has_compass else np.full(len(counts), compass_angle)
    return episode._replace(inventory=counts, compass=compass)
