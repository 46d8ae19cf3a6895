"""What a video's frames do not show: the score, the action and the inventory at each of them."""

import math
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import groupby
from pathlib import Path
from textwrap import wrap

import av
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from minerl_agent.scoring.wording import list_items
from mlagents_wrapper.brain import EpisodeRecord
from mlagents_wrapper.encoding.action_table import action_table
from mlagents_wrapper.formats.video_writer import video_writer
from mlagents_wrapper.settings import WrapperSettings

Captions = dict[str, list[tuple[int, str]]]
"""For each label, the frames at which its text changes, and the new text."""
_ZOOM = 4
_WIDTH = 320
_LINE_HEIGHT = 16
_LETTERS_IN_A_LINE = 48
_FONT = ImageFont.load_default(13)


def make_captions(
    episode: EpisodeRecord, decisions: np.ndarray, env_id: str, settings: WrapperSettings
) -> Captions:
    """`decisions[n]` was chosen on seeing frame n."""
    table = action_table(env_id, settings)
    names = [
        choice if choice == branch.name else f"{branch.name} {choice}".replace("_", " ")
        for branch in table.branches
        for choice in branch.choices
    ]
    is_item = np.any(table.items, axis=1)
    actions = []
    item_actions = [(0, "")]
    for frame, choices in enumerate(decisions):
        rows = (choices + table.offsets)[choices > 0]
        actions.append((frame, ", ".join(names[row] for row in rows)))
        if is_item[rows].any():  # an item action gets a caption that stays, or it would flash by unread
            item_actions.append((frame, ", ".join(names[row] for row in rows[is_item[rows]])))
    history = [(math.ceil(tick / settings.frame_skip), score, held) for tick, score, held in episode.history]
    captions = {
        "Score": [(frame, f"{round(score, 1):g}") for frame, score, _ in history],
        "Action": [*actions, (len(decisions), "")],
        "Last item action": item_actions,
        "Inventory": [(frame, list_items(held)) for frame, _, held in history],
    }
    return {label: _changes(texts) for label, texts in captions.items()}


def _changes(texts: Iterable[tuple[int, str]]) -> list[tuple[int, str]]:
    """Keeps each frame's last text, and only if it differs from the text before."""
    return [next(run) for _, run in groupby(dict(texts).items(), lambda each: each[1])]


def write_captioned(source: Path, target: Path, title: str, captions: Captions) -> None:
    """An enlarged copy with the captions beside it, for any video player."""
    with video_writer(target, quality=28, preset="ultrafast") as add:
        for frame in _captioned_frames(source, title, captions):
            add(frame)


def _captioned_frames(source: Path, title: str, captions: Captions) -> Iterator[np.ndarray]:
    changes = {label: dict(texts) for label, texts in captions.items()}
    shown = dict.fromkeys(captions, "")
    with av.open(source) as video:
        for number, frame in enumerate(video.decode(video=0)):
            view = frame.to_ndarray(format="rgb24").repeat(_ZOOM, axis=1).repeat(_ZOOM, axis=0)
            shown = {label: changes[label].get(number, text) for label, text in shown.items()}
            parts = [_paragraph(title, 2, "gray")]
            for label, text in shown.items():
                lines = {"Score": 1, "Inventory": 7}.get(label, 3)
                parts.append(_paragraph(f"{label}: {text}", lines, "white"))
            yield np.hstack([view, np.vstack(parts)])


@lru_cache(maxsize=512)
def _paragraph(text: str, lines: int, colour: str) -> np.ndarray:
    image = Image.new("RGB", (_WIDTH, lines * _LINE_HEIGHT))
    for number, line in enumerate(wrap(text, _LETTERS_IN_A_LINE)):
        ImageDraw.Draw(image).text((10, number * _LINE_HEIGHT), line, colour, _FONT)
    return np.asarray(image)
