"""The envs that one worker process hosts."""

import logging
import signal
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np

from mlagents_wrapper.brain import BrainInfo, EpisodeRecord, join_agents
from mlagents_wrapper.processes import resolve
from mlagents_wrapper.settings import WrapperSettings
from mlagents_wrapper.wrapper import GameError

log = logging.getLogger("minerl_agent")


class EnvRecipe(NamedTuple):
    factory: str
    """`module:function`, called with the env id."""
    env_id: str
    settings: WrapperSettings
    wrapper: str = "mlagents_wrapper.wrapper:MineRLToMLAgentWrapper"

    def make(self, agent_id: int = 0) -> Any:
        env = resolve(self.factory)(self.env_id)
        return resolve(self.wrapper)(env, self.settings, env_id=self.env_id, agent_id=agent_id)


def gymnasium_recipe(env_id: str, settings: WrapperSettings | None = None) -> EnvRecipe:
    module = "mlagents_wrapper.gymnasium_wrapper"
    return EnvRecipe(f"{module}:make", env_id, settings or WrapperSettings(), f"{module}:GymnasiumWrapper")


class Order(NamedTuple):
    actions: dict[int, np.ndarray]
    seeds: dict[int, int]
    """The agents to reset, and their worlds."""
    stall_ticks: float
    seconds: float


class Turn(NamedTuple):
    """What one group did with its last order."""

    group: int
    info: BrainInfo
    ticks: int
    finished: list[EpisodeRecord]
    served: bool
    """Its game is the embedded world, behind the real minerl package."""


@contextmanager
def _time_limit(seconds: float) -> Iterator[None]:
    """Breaks off a call that waits on a hung game, so that the game can be reconnected."""

    def give_up(*_: object) -> None:
        raise GameError(f"The game gave no answer in {seconds:g} s.")

    signal.signal(signal.SIGALRM, give_up)
    signal.setitimer(signal.ITIMER_REAL, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)


class EnvGroup:
    def __init__(self, recipe: EnvRecipe, group: int) -> None:
        self._recipe, self._group = recipe, group
        self._envs: dict[int, Any] = {}

    def advance(self, order: Order) -> Turn:
        infos, ticks, finished = [], 0, []
        with _time_limit(order.seconds):
            for agent in sorted(order.seeds.keys() | order.actions.keys()):
                if agent not in self._envs:
                    self._envs[agent] = self._recipe.make(agent)
                env = self._envs[agent]
                if agent in order.seeds:
                    infos.append(env.reset(order.seeds[agent]))
                    continue
                episode, before = env.episode, env.episode.steps
                infos.append(info := env.step(order.actions[agent]))
                ticks += episode.steps - before
                if episode.steps - episode.last_gain >= order.stall_ticks and not info.local_done[0]:
                    info.local_done[0] = info.max_reached[0] = True
                if info.local_done[0]:
                    finished.append(episode)
        return Turn(self._group, join_agents(infos), ticks, finished, getattr(env.env, "simulated", False))

    def close(self) -> None:
        for env in self._envs.values():
            try:
                env.close()
            except Exception as error:  # minerl's close() always raises under a remote instance manager
                log.debug("Closing an env failed: %r", error)
