"""Decodes a stream's video to RGB or to its own planes, aligned with its arrays."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain
from typing import Any

import av
import numpy as np

from mlagents_wrapper.dataset.arrays import MAX_STEPS
from mlagents_wrapper.dataset.planes import is_plain, planes_of
from mlagents_wrapper.dataset.stream import Stream
from mlagents_wrapper.support.errors import StreamError
from mlagents_wrapper.tasks import FRAME_SHAPE

MAX_FRAMES = 2 * MAX_STEPS
# The dataset cuts a run's opening from its arrays only. That is some 40 frames, and seldom over 1,000.
_LONGEST_OPENING = 1500
# Taking pixels out of FFmpeg frame by frame costs more than decoding, so frames are stacked into strips.
_RGB_PER_STRIP = 16
_PLANAR_PER_STRIP = 64
# The decoder is quicker when nothing else runs between its frames.
_PACKETS_PER_BATCH = 16


class NotPlainError(Exception):
    """The video is interlaced, or has another pixel format, range or colour matrix than MineRL's."""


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
    if len(packets) < len(track.index_entries) or (packets and packets[-1].is_corrupt):
        raise StreamError(f"the video is truncated after {len(packets):,} of {track.frames:,} frames")
    shown = sum(not packet.is_discard for packet in packets)
    if shown <= steps:
        raise StreamError(f"the video is too short: {shown:,} frames for {steps + 1:,} observations")
    return packets, shown


def count_frames(stream: Stream, steps: int) -> int:
    """Checks what can be checked without decoding."""
    with _open(stream) as track:
        return _packets(track, steps)[1]


def require_aligned(frames: int, steps: int) -> None:
    """A video that is far longer than its arrays may be another run's, or end elsewhere than they do."""
    if frames - (steps + 1) > _LONGEST_OPENING:
        raise StreamError(
            f"the video is too long: {frames:,} frames for {steps + 1:,} observations, "
            f"and a cut opening accounts for at most {_LONGEST_OPENING:,}"
        )


def read_frames(stream: Stream, steps: int) -> Iterator[np.ndarray]:
    """The frame seen before each of `steps` actions and that after the last, in batches of (n, 64, 64, 3).

    Video and arrays are aligned at their ends.
    """
    converter = av.video.reformatter.VideoReformatter()
    for strip, count in _strips(stream, steps, planar=False):
        try:
            pixels = converter.reformat(strip, format="rgb24", threads=1).to_ndarray()
        except av.FFmpegError as error:
            raise StreamError(f"{stream.video} has colours that cannot be read ({error.strerror})") from None
        yield np.ascontiguousarray(pixels).reshape(-1, *FRAME_SHAPE)[:count]


def frames_at(stream: Stream, steps: int, ticks: np.ndarray) -> np.ndarray:
    """Only these observations' frames are held in memory."""
    frames = np.empty((len(ticks), *FRAME_SHAPE), np.uint8)
    start = 0
    for batch in read_frames(stream, steps):
        wanted = (start <= ticks) & (ticks < start + len(batch))
        frames[wanted] = batch[ticks[wanted] - start]
        start += len(batch)
    return frames


def read_planes(stream: Stream, steps: int) -> Iterator[np.ndarray]:
    """The same frames as rows of planes, from which `to_rgb` gives the same pixels."""
    for strip, count in _strips(stream, steps, planar=True):
        yield planes_of(strip)[:count]


def _strips(stream: Stream, steps: int, planar: bool) -> Iterator[tuple[Any, int]]:
    """Pictures of several frames, one above another, and how many of those are filled."""
    length = _PLANAR_PER_STRIP if planar else _RGB_PER_STRIP
    with _open(stream) as track:
        graph = av.filter.Graph()
        graph.threads = 1
        source, sink = graph.add_buffer(template=track), graph.add("buffersink")
        graph.link_nodes(source, graph.add("tile", f"1x{length}"), sink)
        graph.configure()
        count = 0
        for frames in _batches(track, steps):
            for frame in frames:
                # In `read_frames`, the first frame of each strip decides the colours of all of them.
                if planar and count % _RGB_PER_STRIP == 0 and not is_plain(frame):
                    raise NotPlainError
                source.push(frame)
                count += 1
                if count % length == 0:
                    yield sink.pull(), length
        if count % length:
            source.push(None)
            yield sink.pull(), count % length


def _batches(track: Any, steps: int) -> Iterator[list[Any]]:
    packets, shown = _packets(track, steps)
    require_aligned(shown, steps)
    packets.append(None)  # flushes the decoder
    first = shown - steps - 1
    decoded = 0
    for start in range(0, len(packets), _PACKETS_PER_BATCH):
        frames = list(chain.from_iterable(map(track.decode, packets[start : start + _PACKETS_PER_BATCH])))
        wanted = frames[max(first - decoded, 0) :]
        decoded += len(frames)
        for frame in wanted:
            _check_size(frame.width, frame.height)
            if frame.is_corrupt:
                raise StreamError("the video is damaged: a frame does not decode")
        yield wanted
    if decoded != shown:
        raise StreamError(f"the video is damaged: {decoded:,} of its {shown:,} frames decode")
