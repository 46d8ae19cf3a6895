"""Frames as the videos hold them: YUV 4:2:0 planes, which are half the size of RGB and give it exactly."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import av
import numpy as np

from mlagents_wrapper.tasks import FRAME_SHAPE

_HEIGHT, _WIDTH, _ = FRAME_SHAPE
_LUMA = _HEIGHT * _WIDTH
_PLANES = (slice(0, _LUMA), slice(_LUMA, _LUMA * 5 // 4), slice(_LUMA * 5 // 4, _LUMA * 3 // 2))
PLANAR_BYTES = _PLANES[-1].stop
"""One frame: its Y plane, then U, then V."""
# Setting up libswscale for another height costs more than converting this many frames.
_FRAMES_PER_STRIP = 32
_BT601_OR_UNSTATED = (2, 5, 6)  # values of FFmpeg's AVColorSpace
_FULL_RANGE = 2  # a value of its AVColorRange


def is_plain(picture: Any) -> bool:
    """Whether its planes alone say what its colours are, as in all of MineRL's videos."""
    return (
        picture.format.name == "yuv420p"
        and picture.colorspace in _BT601_OR_UNSTATED
        and picture.color_range != _FULL_RANGE
        and not picture.interlaced_frame
    )


def planes_of(strip: Any) -> np.ndarray:
    """A plain picture of frames, one above another, as a row for each frame."""
    count = strip.height // _HEIGHT
    frames = np.empty((count, PLANAR_BYTES), np.uint8)
    for plane, columns in zip(strip.planes, _PLANES, strict=True):
        lines = np.frombuffer(plane, np.uint8).reshape(count, -1, plane.line_size)[..., : plane.width]
        frames[:, columns].reshape(lines.shape)[:] = lines
    return frames


class _Converter:
    """Only one thread may use it at a time, since libswscale's context cannot be shared."""

    def __init__(self) -> None:
        pixels = np.zeros(_FRAMES_PER_STRIP * PLANAR_BYTES, np.uint8)
        self._strip = av.VideoFrame.from_numpy_buffer(pixels.reshape(-1, _WIDTH), "yuv420p")
        self._planes = [
            part.reshape(_FRAMES_PER_STRIP, -1)
            for part in np.split(pixels, [_FRAMES_PER_STRIP * columns.start for columns in _PLANES[1:]])
        ]
        self._reformatter = av.video.reformatter.VideoReformatter()

    def convert(self, frames: np.ndarray) -> np.ndarray:
        for plane, columns in zip(self._planes, _PLANES, strict=True):
            plane[: len(frames)] = frames[:, columns]
        strip = self._reformatter.reformat(self._strip, format="rgb24", threads=1)
        return strip.to_ndarray().reshape(-1, *FRAME_SHAPE)[: len(frames)]


_idle_converters: list[_Converter] = []


@contextmanager
def _converter() -> Iterator[_Converter]:
    """Not a threading.local: tf.data's threads drop theirs after each call, and freeing it there crashes."""
    try:
        converter = _idle_converters.pop()
    except IndexError:
        converter = _Converter()
    yield converter
    _idle_converters.append(converter)


def to_rgb(frames: Sequence[np.ndarray] | np.ndarray) -> np.ndarray:
    """A copy of shape (n, 64, 64, 3). Each frame is a row of planes, or is RGB already."""
    pixels = np.empty((len(frames), *FRAME_SHAPE), np.uint8)
    planar = []
    for place, frame in enumerate(frames):
        if frame.ndim == 1:
            planar.append(place)
        else:
            pixels[place] = frame
    for start in range(0, len(planar), _FRAMES_PER_STRIP):
        places = planar[start : start + _FRAMES_PER_STRIP]
        rows = np.concatenate([frames[place] for place in places]).reshape(-1, PLANAR_BYTES)
        with _converter() as converter:
            pixels[places] = converter.convert(rows)
    return pixels
