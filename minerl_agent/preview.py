"""A video of one stream, with the decision that the codec makes of it beside each frame."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import chain
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from mlagents_wrapper.codec import branches, encode_actions
from mlagents_wrapper.dataset.arrays import read_recording
from mlagents_wrapper.dataset.stream import Stream, bare_name
from mlagents_wrapper.dataset.video import read_frames
from mlagents_wrapper.errors import StreamError, UserError, nearest
from mlagents_wrapper.progress import progress_bar
from mlagents_wrapper.settings import WrapperSettings
from mlagents_wrapper.tasks import get_task
from mlagents_wrapper.video_writer import write_video

_ZOOM, _SIDE, _LINE = 4, 256, 16
_FONT = ImageFont.load_default(13)


def choose_stream(streams: Sequence[Stream], name: str) -> Stream:
    for stream in streams:
        if bare_name(stream.name) == bare_name(name):
            return stream
    raise UserError(
        f"There is no stream {name!r}. The nearest is {nearest(name, [s.name for s in streams])}."
    )


def write_preview(stream: Stream, settings: WrapperSettings, path: Path) -> None:
    try:
        write_video(path, _frames(stream, settings), quality=23)
    except StreamError as error:
        raise UserError(f"{stream.name} is broken: {error}.") from None


def _frames(stream: Stream, settings: WrapperSettings) -> Iterator[np.ndarray]:
    task = get_task(str(stream.env_id))
    episode = read_recording(stream, task).episode
    starts, decisions, _ = encode_actions(episode.actions, task, settings)
    steps, scores, choices = len(episode.rewards), episode.rewards.cumsum(), branches(task, settings)
    with progress_bar("Writing the preview", steps) as show:
        for tick, frame in enumerate(chain.from_iterable(read_frames(stream, steps))):
            decision = decisions[np.searchsorted(starts, tick, side="right") - 1]
            lines = [_line(f"step {tick}   reward {scores[tick]:g}", "white"), _line("", "white")]
            for (branch, names), index in zip(choices.items(), decision, strict=True):
                lines.append(_line(f"{branch}: {names[index]}", "yellow" if index else "gray"))
            panel = np.pad(np.vstack(lines), ((8, _SIDE - 8 - _LINE * len(lines)), (0, 0), (0, 0)))
            yield np.hstack([frame.repeat(_ZOOM, axis=0).repeat(_ZOOM, axis=1), panel])
            show(tick + 1)


@lru_cache(maxsize=256)
def _line(text: str, colour: str) -> np.ndarray:
    image = Image.new("RGB", (_SIDE, _LINE))
    ImageDraw.Draw(image).text((10, 0), text, colour, _FONT)
    return np.asarray(image)
