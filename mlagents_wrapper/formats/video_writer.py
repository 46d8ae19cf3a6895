"""Writes frames as H.264 video."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import av
import numpy as np

from mlagents_wrapper.support.files import atomic_write
from mlagents_wrapper.tasks import TICKS_PER_SECOND


@contextmanager
def video_writer(
    path: Path, quality: int, preset: str = "veryfast"
) -> Iterator[Callable[[np.ndarray], None]]:
    """Yield a function that adds a frame. H.264 at 20 frames a second; `quality` is x264's CRF."""
    with atomic_write(path, durable=False) as file, av.open(file, "w", format="mp4") as container:
        options = {"crf": str(quality), "preset": preset}
        track = container.add_stream("libx264", TICKS_PER_SECOND, options=options)
        track.pix_fmt, track.thread_count = "yuv420p", 1

        def add(pixels: np.ndarray) -> None:
            if not track.codec_context.is_open:
                track.height, track.width = pixels.shape[:2]
            container.mux(track.encode(av.VideoFrame.from_ndarray(pixels, "rgb24")))

        yield add
        container.mux(track.encode())


def write_video(path: Path, frames: Iterable[np.ndarray], quality: int = 16) -> int:
    """Returns the number of frames."""
    count = 0
    with video_writer(path, quality) as add:
        for pixels in frames:
            add(pixels)
            count += 1
    return count


def as_rgb(image: np.ndarray) -> np.ndarray:
    """The newest of stacked frames, with the even sides that H.264 needs."""
    height, width, channels = image.shape
    image = image[: height // 2 * 2, : width // 2 * 2]
    return np.ascontiguousarray(image[..., -3:] if channels % 3 == 0 else image[..., -1:].repeat(3, axis=2))
