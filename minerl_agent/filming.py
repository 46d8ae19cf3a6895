"""Videos of the episodes that a pool plays: one frame a decision, as the policy saw it."""

from collections.abc import Callable, Hashable
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from mlagents_wrapper.dataset.writer import video_writer
from mlagents_wrapper.env_group import Turn

_QUALITY = 24


class Filming:
    """Encodes as it goes, since a whole episode's frames take 55 MB. A finished one is `world-<seed>.mp4`."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._reels: dict[Hashable, tuple[ExitStack, Callable[[np.ndarray], None]]] = {}

    def video_of(self, seed: int | None) -> Path:
        return self._folder / f"world-{seed}.mp4"

    def watch(self, turn: Turn) -> None:
        info, finished = turn.info, iter(turn.finished)
        if not info.visual_observations or info.episode_start is None:
            return
        for row, agent in enumerate(info.agents):
            unfinished = self._folder / f"agent-{agent}.mp4"
            if info.episode_start[row]:
                self._cut(agent)  # an episode that a crash broke off
                stack = ExitStack()
                self._reels[agent] = stack, stack.enter_context(video_writer(unfinished, _QUALITY))
            self._reels[agent][1](_as_rgb(info.visual_observations[0][row]))
            if info.local_done[row]:
                self._cut(agent)
                unfinished.rename(self.video_of(next(finished).seed))

    def _cut(self, agent: Hashable) -> None:
        if agent in self._reels:
            self._reels.pop(agent)[0].close()

    def close(self) -> None:
        for agent in list(self._reels):
            self._cut(agent)


def _as_rgb(image: np.ndarray) -> np.ndarray:
    """The newest of stacked frames, with the even sides that H.264 needs."""
    height, width, channels = image.shape
    image = image[: height // 2 * 2, : width // 2 * 2]
    return np.ascontiguousarray(image[..., -3:] if channels % 3 == 0 else image[..., -1:].repeat(3, axis=2))
