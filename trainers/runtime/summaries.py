"""Writes statistics and videos for TensorBoard, and the statistics again for the report."""

import io
import json
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image
from tensorboard.plugins.image.metadata import create_summary_metadata

from mlagents_wrapper.formats.video_writer import as_rgb
from mlagents_wrapper.support.errors import UserError
from trainers.runtime.backend import tf

_VIDEO_FRAMES = 200
_VIDEO_TAG = "Sample Rollouts"
_WIDEST_VIDEO = 256
_FRAME_MILLISECONDS = 50


class Summaries:
    def __init__(self, folder: Path) -> None:
        if str(folder).encode(errors="ignore").decode() != str(folder):
            raise UserError(f"TensorBoard cannot write to {folder}, whose name is not UTF-8. Rename it.")
        self._folder = folder

    @cached_property
    def _writer(self) -> Any:
        return tf.summary.create_file_writer(str(self._folder))

    def write_means(self, step: int, means: Mapping[str, float]) -> None:
        with self._writer.as_default(step):
            for tag, mean in means.items():
                tf.summary.scalar(tag, mean)
        self._writer.flush()
        with (self._folder / "metrics.jsonl").open("a") as file:
            file.write(json.dumps({"step": step, **means}) + "\n")

    def write_videos(self, step: int, videos: Sequence[np.ndarray]) -> None:
        """As animated GIFs, which the Images tab plays."""
        height, width = videos[0].shape[1:3]
        with self._writer.as_default(step):
            contents = [str(width), str(height), *map(_gif, videos)]
            tf.summary.write(_VIDEO_TAG, contents, metadata=create_summary_metadata(None, None))
        self._writer.flush()


def _gif(frames: np.ndarray) -> bytes:
    images = [Image.fromarray(as_rgb(frame)) for frame in frames[:_VIDEO_FRAMES]]
    for image in images:
        image.thumbnail((_WIDEST_VIDEO, _WIDEST_VIDEO))
    file = io.BytesIO()
    images[0].save(file, "GIF", save_all=True, append_images=images[1:], duration=_FRAME_MILLISECONDS, loop=0)
    return file.getvalue()
