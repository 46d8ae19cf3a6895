"""A video of one stream, with the decisions of its raw and its repaired labels beside each frame."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import chain, islice
from pathlib import Path

import av
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from mlagents_wrapper.dataset.arrays import read_recording
from mlagents_wrapper.dataset.labels import labels_of
from mlagents_wrapper.dataset.stream import Stream, bare_name
from mlagents_wrapper.dataset.video import read_frames
from mlagents_wrapper.encoding.action_table import ActionTable, action_table
from mlagents_wrapper.encoding.actions import Decisions, encode_actions
from mlagents_wrapper.formats.video_writer import write_video
from mlagents_wrapper.settings import WrapperSettings
from mlagents_wrapper.support.errors import StreamError, UserError, nearest
from mlagents_wrapper.support.progress import progress_bar
from mlagents_wrapper.support.replacing import require_replaceable, staged
from mlagents_wrapper.tasks import get_task

_ZOOM = 4
_SIDE = 256
_LINE = 16
_LINGER_TICKS = 15
_COMMENT = "A preview by minerl-agent demos"
_FONT = ImageFont.load_default(13)


def choose_stream(streams: Sequence[Stream], name: str) -> Stream:
    for stream in streams:
        if bare_name(stream.name) == bare_name(name):
            return stream
    raise UserError(
        f"There is no stream {name!r}. The nearest is {nearest(name, [s.name for s in streams])}."
    )


def write_preview(stream: Stream, settings: WrapperSettings, repair_labels: bool, path: Path) -> None:
    require_replaceable(path, "an earlier preview", _is_preview, "Choose another --output.")
    is_in_stream = path.parent.resolve() == Path(stream.folder).resolve()
    # A stream's video is its recording.mp4 or, failing that, its only video.
    if is_in_stream and stream.video not in ("recording.mp4", path.name):
        raise UserError(
            f"A second video in {path.parent} would hide the stream's own. Choose another --output."
        )
    try:
        with staged(path, _is_preview) as output:
            write_video(output, _frames(stream, settings, repair_labels), quality=23, comment=_COMMENT)
    except StreamError as error:
        raise UserError(f"{stream.name} is broken: {error}.") from None


def _is_preview(path: Path) -> bool:
    try:
        with path.open("rb") as file, av.open(file, "r", format="mp4", metadata_errors="replace") as video:
            return video.metadata.get("comment") == _COMMENT
    except av.FFmpegError:
        return False


def _frames(stream: Stream, settings: WrapperSettings, repair_labels: bool) -> Iterator[np.ndarray]:
    task = get_task(str(stream.env_id))
    recording = read_recording(stream, task)
    raw = recording.episode
    columns = {"raw": encode_actions(raw.actions, task, settings)}
    if repair_labels:
        repaired = labels_of(stream, recording, repair_labels=True)
        carry = not repaired.was_live
        columns["repaired"] = encode_actions(repaired.episode.actions, task, settings, carry_clipped=carry)
    steps = len(raw.rewards)
    scores = raw.rewards.cumsum()
    table = action_table(task.env_id, settings)
    with progress_bar("Writing the preview", steps) as show:
        frames = chain.from_iterable(read_frames(stream, steps))
        for tick, frame in enumerate(islice(frames, steps)):
            panels = [
                _panel(f"{title}   step {tick}   reward {scores[tick]:g}", _shown(decisions, tick, table))
                for title, decisions in columns.items()
            ]
            yield np.hstack([frame.repeat(_ZOOM, axis=0).repeat(_ZOOM, axis=1), *panels])
            show(tick + 1)


def _shown(decisions: Decisions, tick: int, table: ActionTable) -> Iterator[tuple[str, str]]:
    """Each branch's choice as a line and its colour. Item actions stay up long enough to be read."""
    earliest, now = np.searchsorted(decisions.starts, [max(tick - _LINGER_TICKS, 0), tick], side="right") - 1
    for branch, recent in zip(table.branches, decisions.actions[earliest : now + 1].T, strict=True):
        items = recent[table.items[branch.rows][recent].any(axis=1)].tolist()
        choice = items[-1] if items and not recent[-1] else recent[-1]
        times = items.count(choice)
        text = f"{branch.name}: {branch.choices[choice]}"
        if times > 1:
            text += f" x{times}"
        yield text, "yellow" if choice else "gray"


def _panel(title: str, shown: Iterator[tuple[str, str]]) -> np.ndarray:
    lines = [_line(title, "white"), _line("", "white"), *(_line(*each) for each in shown)]
    height = min(_LINE, (_SIDE - 8) // len(lines))  # an action set may have up to 15 branches
    text = np.vstack([line[_LINE - height :] for line in lines])
    return np.pad(text, ((8, _SIDE - 8 - len(text)), (0, 0), (0, 0)))


@lru_cache(maxsize=256)
def _line(text: str, colour: str) -> np.ndarray:
    image = Image.new("RGB", (_SIDE, _LINE))
    ImageDraw.Draw(image).text((10, 0), text, colour, _FONT)
    return np.asarray(image)
