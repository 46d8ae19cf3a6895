"""The files from which the evaluator reads an instance's score and its count of ticks."""

import json
from pathlib import Path
from typing import Any

from mlagents_wrapper.support.files import atomic_write

_TICKS_BETWEEN_WRITES = 1000


class PerformanceLog:
    """Counts ticks and episodes, and writes them to `folder` if there is one."""

    def __init__(self, folder: Path | None) -> None:
        self._folder = folder
        self._env_id = ""
        self._ticks = self._episodes = 0
        self.rewards: list[float] = []
        """One for each tick of the running episode."""
        self._write_status()

    def begin_episode(self, env_id: str) -> None:
        self._env_id = env_id
        self._write_status()

    def add_tick(self, reward: float) -> None:
        self.rewards.append(reward)
        self._ticks += 1
        if self._ticks % _TICKS_BETWEEN_WRITES == 0:
            self._write_episode()
            self._write_status()

    def end_episode(self, finished: bool) -> None:
        """As in the game, an abandoned episode is not counted, and the next one takes over its file."""
        if self.rewards:
            self._write_episode()
            self.rewards = []
            if finished:
                self._episodes += 1
            self._write_status()

    def _write_episode(self) -> None:
        episode = {"numTicks": len(self.rewards), "environment": self._env_id, "rewards": self.rewards}
        self._save(f"{self._episodes:06}-{self._env_id}.json", episode)

    def _write_status(self) -> None:
        status = {
            "totalNumberSteps": self._ticks,
            "totalNumberEpisodes": self._episodes,
            "currentEnvironment": self._env_id,
        }
        self._save("status.json", status)

    def _save(self, name: str, content: dict[str, Any]) -> None:
        if self._folder is not None:
            with atomic_write(self._folder / name, durable=False) as file:
                file.write(json.dumps(content).encode())
