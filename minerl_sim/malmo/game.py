"""One game instance: a world, and the client whose mission is running in it."""

import struct
from collections.abc import Iterable

import minerl_sim
from minerl_sim.malmo.performance import PerformanceLog
from minerl_sim.malmo.protocol import ProtocolError, frame_of, info_of, read_action
from mlagents_wrapper.support.errors import UserError


class Instance:
    """Methods return the messages to reply with. A `client` is any object that stands for a connection."""

    def __init__(self, log: PerformanceLog, seeds: Iterable[int], episode_ticks: int | None) -> None:
        self._log = log
        self._seeds = iter(seeds)
        self._episode_ticks = episode_ticks
        self._player: object = None
        # Load the compiled code now, so that no client waits for it.
        self._env = minerl_sim.make()
        self._env.reset(seed=0)
        self._observation = self._env.step({})[0]

    def start(self, client: object, env_id: str, seed: int | None) -> None:
        try:
            env = minerl_sim.make(env_id[:100])
        except UserError as error:
            raise ProtocolError(f"bad mission: {error}") from None
        self.quit()
        seed = next(self._seeds, seed)  # as in the game, the launcher's seeds override the client's
        self._observation = env.reset(seed=None if seed is None else seed % 2**63)[0]
        self._env = env
        self._player = client
        self._log.begin_episode(env_id)

    def peek(self, client: object) -> list[bytes]:
        self._require_mission(client)
        return [frame_of(self._observation), info_of(self._observation, self._env.task), b"\0"]

    def step(self, client: object, message: str) -> list[bytes]:
        self._require_mission(client)
        task = self._env.task
        self._observation, reward, terminated, truncated, _ = self._env.step(read_action(message, task))
        self._log.add_tick(float(reward))
        done = bool(terminated or truncated or len(self._log.rewards) == self._episode_ticks)
        if done:
            self.quit(finished=True)
        outcome = struct.pack("!dbb", reward, done, True)
        return [frame_of(self._observation), outcome, info_of(self._observation, task)]

    def quit(self, finished: bool = False) -> None:
        self._player = None
        self._log.end_episode(finished)

    def leave(self, client: object) -> None:
        if client is self._player:
            self.quit()

    def _require_mission(self, client: object) -> None:
        if client is not self._player:
            raise ProtocolError("no mission: this connection has no episode running")
