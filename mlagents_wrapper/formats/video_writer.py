"""Writes frames as H.264 video."""

import io
import itertools
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path

import av
import numpy as np
from av.video.reformatter import VideoReformatter

from mlagents_wrapper.support.files import atomic_write
from mlagents_wrapper.tasks import TICKS_PER_SECOND


@contextmanager
def video_writer(
    path: Path, quality: int, preset: str = "veryfast", comment: str = ""
) -> Iterator[Callable[[np.ndarray], None]]:
    """Yield a function that adds a frame. H.264 at 20 frames a second; `quality` is x264's CRF."""
    # It is built in memory: PyAV swallows an interrupt during a write to a file and loses a packet.
    encoded = io.BytesIO()
    with av.open(encoded, "w", format="mp4") as container:
        if comment:
            container.metadata["comment"] = comment
        options = {"crf": str(quality), "preset": preset}
        track = container.add_stream("libx264", TICKS_PER_SECOND, options=options)
        track.pix_fmt = "yuv420p"
        track.thread_count = 1

        reformatter = VideoReformatter()
        numbers = itertools.count()
        rgb_frame = lru_cache(1)(av.VideoFrame)  # reused, since making one costs as much as encoding it

        def add(pixels: np.ndarray) -> None:
            if not track.codec_context.is_open:
                track.height, track.width = pixels.shape[:2]
            frame = rgb_frame(pixels.shape[1], len(pixels), "rgb24")
            rows = np.asarray(frame.planes[0]).reshape(len(pixels), -1)
            rows[:, : pixels[0].size] = pixels.reshape(len(pixels), -1)
            # By default the conversion wakes a thread for each core, which costs more than a small frame.
            planes = reformatter.reformat(frame, track.width, track.height, "yuv420p", threads=1)
            planes.pts = next(numbers)
            container.mux(track.encode(planes))

        yield add
        container.mux(track.encode())
    with atomic_write(path, durable=False) as file:
        file.write(encoded.getvalue())


def write_video(path: Path, frames: Iterable[np.ndarray], quality: int = 16, comment: str = "") -> int:
    """Returns the number of frames."""
    count = 0
    with video_writer(path, quality, comment=comment) as add:
        for pixels in frames:
            add(pixels)
            count += 1
    return count


def as_rgb(image: np.ndarray) -> np.ndarray:
    """The newest of stacked frames, with the even sides that H.264 needs."""
    height, width, channels = image.shape
    image = image[: height // 2 * 2, : width // 2 * 2]
    if channels % 3 == 0:
        return np.ascontiguousarray(image[..., -3:])
    return image[..., -1:].repeat(3, axis=2)
