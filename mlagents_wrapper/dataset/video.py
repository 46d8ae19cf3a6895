"""Decodes a stream's video to RGB, aligned with its arrays."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import av
import numpy as np

from mlagents_wrapper.dataset.arrays import MAX_STEPS
from mlagents_wrapper.dataset.stream import Stream
from mlagents_wrapper.support.errors import StreamError
from mlagents_wrapper.tasks import FRAME_SHAPE

MAX_FRAMES = 2 * MAX_STEPS
# Converting colours frame by frame costs more than decoding, so frames are stacked and converted at once.
_FRAMES_PER_STRIP = 16


@contextmanager
def _open(stream: Stream) -> Iterator[Any]:
    with stream.open(stream.video) as file:
        try:
            # Naming the format keeps FFmpeg from following a playlist that poses as a video.
            with av.open(file, "r", format="mp4", metadata_errors="ignore") as container:
                if not container.streams.video or container.streams.video[0].codec_context is None:
                    raise StreamError(f"{stream.video} has no video track")
                track = container.streams.video[0]
                track.thread_count = 1
                if track.format is None:
                    raise StreamError(f"{stream.video} is damaged: its pixel format cannot be read")
                _check_size(track.width, track.height)
                yield track
        except av.FFmpegError as error:
            raise StreamError(f"{stream.video} is truncated or damaged ({error.strerror})") from None


def _check_size(width: int, height: int) -> None:
    if (height, width) != FRAME_SHAPE[:2]:
        raise StreamError(f"wrong frame size: the video is {width}x{height}, not 64x64")


def _packets(track: Any, steps: int) -> tuple[list[Any], int]:
    """The track's packets, and how many frames they show.

    The container's own count is too high: recordings were trimmed without re-encoding, which hides frames.
    """
    if track.frames > MAX_FRAMES:
        raise StreamError(f"the video has {track.frames:,} frames; the limit is {MAX_FRAMES:,}")
    packets = [packet for packet in track.container.demux(track) if packet.size]
    if len(packets) < len(track.index_entries) or any(packet.is_corrupt for packet in packets[-1:]):
        raise StreamError(f"the video is truncated after {len(packets):,} of {track.frames:,} frames")
    shown = sum(not packet.is_discard for packet in packets)
    if shown <= steps:
        raise StreamError(f"the video is too short: {shown:,} frames for {steps + 1:,} observations")
    return packets, shown


def count_frames(stream: Stream, steps: int) -> int:
    """Checks what can be checked without decoding."""
    with _open(stream) as track:
        return _packets(track, steps)[1]


def read_frames(stream: Stream, steps: int) -> Iterator[np.ndarray]:
    """The frame seen before each of `steps` actions, in batches of shape (n, 64, 64, 3).

    Video and arrays are aligned at their ends. The very last frame follows the last action, and is left out.
    """
    with _open(stream) as track:
        packets, shown = _packets(track, steps)
        first, decoded = shown - steps - 1, 0
        strips = _Strips(track)
        for packet in (*packets, None):
            for frame in track.decode(packet):
                if first <= decoded < first + steps and strips.add(frame):
                    yield strips.take()
                decoded += 1
        if decoded != shown:
            raise StreamError(f"the video is damaged: {decoded:,} of its {shown:,} frames decode")
        if strips.waiting:
            yield strips.take()


class _Strips:
    def __init__(self, track: Any) -> None:
        self._graph = av.filter.Graph()
        self._source = self._graph.add_buffer(template=track)
        self._sink = self._graph.add("buffersink")
        self._graph.link_nodes(self._source, self._graph.add("tile", f"1x{_FRAMES_PER_STRIP}"), self._sink)
        self._graph.configure()
        self._converter = av.video.reformatter.VideoReformatter()
        self.waiting = 0

    def add(self, frame: Any) -> bool:
        """Returns whether the strip is now full."""
        _check_size(frame.width, frame.height)
        if frame.is_corrupt:
            raise StreamError("the video is damaged: a frame does not decode")
        self._source.push(frame)
        self.waiting += 1
        return self.waiting == _FRAMES_PER_STRIP

    def take(self) -> np.ndarray:
        count, self.waiting = self.waiting, 0
        if count < _FRAMES_PER_STRIP:
            self._source.push(None)
        strip: Any = self._sink.pull()
        pixels = self._converter.reformat(strip, format="rgb24", threads=1).to_ndarray()
        return np.ascontiguousarray(pixels).reshape(-1, *FRAME_SHAPE)[:count]
