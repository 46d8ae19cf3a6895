"""The episodes of one window: plays ticks for the person or the pilot, and saves the person's runs."""

import shutil
import time
from pathlib import Path
from typing import Any
from uuid import uuid4

import numpy as np

from minerl_agent.recording.tick_log import TickLog
from minerl_agent.viewer.pilots import Action, ModelPilot, Pilot
from minerl_sim.env import WorldEnv
from mlagents_wrapper.dataset.curation import reached_goal
from mlagents_wrapper.dataset.stream import PERSON_PLAYER
from mlagents_wrapper.dataset.writer import episode_arrays, new_stream_folder, write_arrays_and_metadata
from mlagents_wrapper.encoding.decisions import STEEPEST_PITCH
from mlagents_wrapper.formats.video_writer import write_video


class Session:
    """With a `root`, runs are saved there. With a `pilot`, it plays whenever the person does not."""

    def __init__(self, env_id: str, world: int, pilot: Pilot | None = None, root: Path | None = None) -> None:
        self.pilot = pilot
        self._root = root
        self._log = TickLog(env_id)
        self.env = self._log.world
        self.task = self._log.task
        self.finished: list[dict[str, Any]] = []
        self._begin(world)

    def _begin(self, world: int) -> None:
        self.world = world
        self.observation = self._log.reset(world)
        self.score = 0.0
        self.ticks = self.person_ticks = 0
        self.action: Action = {}
        self.gave_up = self._moved = False
        self._saved: Path | None = None
        self._frames: list[np.ndarray] = []
        self._name = f"v3_{PERSON_PLAYER}-{time.strftime('%Y%m%d_%H%M%S')}_{uuid4().hex[:4]}"
        if self._root:
            self._log.begin(lambda frame: self._frames.append(frame.copy()))
        if self.pilot:
            self.pilot.begin(self.env, world, self.observation)

    @property
    def ending(self) -> str | None:
        if not self._log.ended:
            return None
        if self.env.succeeded:
            return "Goal reached"
        return "Out of time" if self._log.timed_out else "Died"

    def step_person(self, keys: Action) -> None:
        if not self.ending:
            self.gave_up = False
            self._moved = self._moved or any(keys.values())
            self.person_ticks += 1
            self._step(_short_of_straight_down(self.env.action_space.noop() | keys, self.env), own=False)

    def step_pilot(self) -> None:
        if not self.pilot or self.ending:
            return
        action = self.pilot.act()
        self.gave_up = action is None
        if action is None:
            return
        if isinstance(self.pilot, ModelPilot):  # the wrapper does the same in training and testing
            action = _short_of_straight_down(action, self.env)
        self._step(action, own=True)

    def _step(self, action: Action, own: bool) -> None:
        self.observation, reward, *_ = self._log.step(action)
        self.action = action
        self.score += reward
        self.ticks += 1
        if self.pilot:
            self.pilot.observe(action, self.observation, own)

    def save(self) -> Path | None:
        """Saves the run so far, in place of its earlier save. Returns None if there is nothing to save."""
        if not (self._root and self._moved):
            return None
        folder = self._root / self.task.env_id / f"{self._name}-{self.ticks}"
        if folder != self._saved:
            self._write(folder)
            if self._saved:
                shutil.rmtree(self._saved, ignore_errors=True)
            self._saved = folder
        return folder

    def _write(self, folder: Path) -> None:
        episode = self._log.episode()
        arrays = episode_arrays(episode, self.task, self._log.hands)
        success = reached_goal(self.task, episode.rewards, lambda: episode.inventory)
        metadata = {"success": success, "simulated": True, "player": PERSON_PLAYER, "world": self.world}
        with new_stream_folder(folder) as partial:
            frame_count = write_video(partial / "recording.mp4", self._frames)
            write_arrays_and_metadata(partial, folder.name, arrays, frame_count, **metadata)

    def finish(self) -> None:
        if self.ticks:
            stream = self.save()
            run = {"seed": self.world, "score": self.score, "steps": self.ticks}
            self.finished.append(run | {"person_steps": self.person_ticks, "stream": stream and str(stream)})

    def next_world(self) -> None:
        self.finish()
        self._begin(self.world + 1)

    def restart(self) -> None:
        """Discards what was played since the last save. A save is never deleted."""
        self._begin(self.world)


def _short_of_straight_down(action: Action, env: WorldEnv) -> Action:
    pitch, yaw = action["camera"]
    return action | {"camera": np.array([min(pitch, max(STEEPEST_PITCH - env.game["pitch"], 0)), yaw])}
