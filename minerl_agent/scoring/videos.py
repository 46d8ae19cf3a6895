"""Videos of the episodes that a pool plays: one frame a decision, as the policy saw it."""

from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from minerl_agent.scoring.captions import Captions, make_captions
from mlagents_wrapper.brain import EpisodeRecord
from mlagents_wrapper.formats.video_writer import as_rgb, video_writer
from mlagents_wrapper.settings import WrapperSettings
from mlagents_wrapper.tasks import TASKS
from mlagents_wrapper.workers.env_group import StepResult

_QUALITY = 24


class EpisodeVideos:
    """Encodes as it goes, since a whole episode's frames take 55 MB. A finished one is `world-<seed>.mp4`."""

    def __init__(self, folder: Path, env_id: str, settings: WrapperSettings) -> None:
        self.frame_ticks = settings.frame_skip
        self._folder = folder
        self._env_id = env_id
        self._settings = settings
        self._decisions: dict[int, list[np.ndarray]] = {}
        self._played: dict[int | None, tuple[EpisodeRecord, np.ndarray]] = {}
        self._open_videos: dict[int, ExitStack] = {}
        self._add_frame: dict[int, Callable[[np.ndarray], None]] = {}

    def video_of(self, seed: int | None) -> Path:
        return self._folder / f"world-{seed}.mp4"

    def captions_of(self, seed: int | None) -> Captions | None:
        """None unless the task is MineRL's."""
        if self._env_id not in TASKS:
            return None
        return make_captions(*self._played[seed], self._env_id, self._settings)

    def watch(self, result: StepResult) -> None:
        info = result.info
        if not info.visual_observations or info.episode_start is None:
            return
        for env, rows in result.rows.items():  # of several agents, the first is recorded
            unfinished = self._folder / f"env-{env}.mp4"
            if info.episode_start[rows.start]:
                self._finish(env)  # an episode that a crash broke off
                self._open_videos[env] = ExitStack()
                self._add_frame[env] = self._open_videos[env].enter_context(
                    video_writer(unfinished, _QUALITY)
                )
                self._decisions[env] = []
            else:
                self._decisions[env].append(info.previous_vector_actions[rows.start])
            stack = info.visual_observations[0][rows.start]
            newest = np.split(stack, self._settings.frame_stack, axis=-1)[-1]
            self._add_frame[env](as_rgb(newest))
            if env in result.finished:
                self._finish(env)
                episode = result.finished[env]
                unfinished.rename(self.video_of(episode.seed))
                self._played[episode.seed] = episode, np.array(self._decisions.pop(env))

    def _finish(self, env: int) -> None:
        if env in self._open_videos:
            del self._add_frame[env]
            self._open_videos.pop(env).close()

    def close(self) -> None:
        for env in list(self._open_videos):
            self._finish(env)
