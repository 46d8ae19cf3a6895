"""Writes an episode in MineRL's own format, as the 2020 release of the dataset has it."""

import json
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from mlagents_wrapper.dataset.stream import METADATA
from mlagents_wrapper.encoding.ticks import Episode
from mlagents_wrapper.support.files import partial_path
from mlagents_wrapper.tasks import BUTTONS, ITEM_ACTIONS, TICKS_PER_SECOND, Task

FORMAT_VERSION = 1
"""The version of the fields that we add to metadata.json."""


def episode_arrays(episode: Episode, task: Task, hands: Sequence[Mapping[str, Any]] = ()) -> dict[str, Any]:
    """The contents of rendered.npz. `hands` has each observation's `mainhand` dict."""
    actions = episode.actions
    arrays = {
        "reward": episode.rewards.astype(np.float32),
        "action$camera": actions.camera.astype(np.float32),
    }
    for column, button in enumerate(BUTTONS):
        arrays[f"action${button}"] = actions.buttons[:, column].astype(np.int64)
    for column, (verb, names) in enumerate(ITEM_ACTIONS.items()):
        if verb in task.item_actions:
            arrays[f"action${verb}"] = np.array(names)[actions.items[:, column]]
    for column, item in enumerate(task.items):
        arrays[f"observation$inventory${item}"] = episode.inventory[:, column].astype(np.int64)
    if task.has_compass:
        arrays["observation$compassAngle"] = episode.compass
    if hands:
        for key in hands[0]:
            values = [hand[key] for hand in hands]
            if key == "type":  # the recordings call an empty hand `none`, where the live game says `air`
                values = [value.replace("air", "none") for value in values]
            arrays[f"observation$equipped_items.mainhand.{key}"] = np.array(values)
    return arrays


def write_arrays_and_metadata(
    folder: Path, name: str, arrays: dict[str, Any], frames: int, **extra: Any
) -> None:
    np.savez_compressed(folder / "rendered.npz", **arrays)
    steps = len(arrays["reward"])
    metadata = {
        "duration_ms": steps * 1000 // TICKS_PER_SECOND,
        "duration_steps": steps,
        "total_reward": float(arrays["reward"].sum()),
        "stream_name": name,
        "true_video_frame_count": frames,
        "format_version": FORMAT_VERSION,
        **extra,
    }
    (folder / METADATA).write_text(json.dumps(metadata))


@contextmanager
def new_stream_folder(folder: Path) -> Iterator[Path]:
    """Yield a hidden folder that becomes `folder` once it is whole."""
    partial = partial_path(folder)
    partial.mkdir(parents=True)
    try:
        yield partial
        if not folder.exists():  # another recorder may have written the same episode meanwhile
            partial.rename(folder)
    finally:
        shutil.rmtree(partial, ignore_errors=True)
