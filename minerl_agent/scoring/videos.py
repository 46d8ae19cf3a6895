"""Videos of the episodes that a pool plays: one frame a decision, as the policy saw it."""

from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from mlagents_wrapper.formats.video_writer import as_rgb, video_writer
from mlagents_wrapper.workers.env_group import StepResult

_QUALITY = 24


class EpisodeVideos:
    """Encodes as it goes, since a whole episode's frames take 55 MB. A finished one is `world-<seed>.mp4`."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._writers: dict[int, tuple[ExitStack, Callable[[np.ndarray], None]]] = {}

    def video_of(self, seed: int | None) -> Path:
        return self._folder / f"world-{seed}.mp4"

    def watch(self, result: StepResult) -> None:
        info = result.info
        if not info.visual_observations or info.episode_start is None:
            return
        for env, rows in result.rows.items():  # of several agents, the first is recorded
            unfinished = self._folder / f"env-{env}.mp4"
            if info.episode_start[rows.start]:
                self._finish(env)  # an episode that a crash broke off
                stack = ExitStack()
                self._writers[env] = stack, stack.enter_context(video_writer(unfinished, _QUALITY))
            self._writers[env][1](as_rgb(info.visual_observations[0][rows.start]))
            if env in result.finished:
                self._finish(env)
                unfinished.rename(self.video_of(result.finished[env].seed))

    def _finish(self, env: int) -> None:
        if env in self._writers:
            self._writers.pop(env)[0].close()

    def close(self) -> None:
        for env in list(self._writers):
            self._finish(env)
