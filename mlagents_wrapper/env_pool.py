"""Many wrapped envs in worker processes, stepped while the policy works on another group's turn."""

import logging
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing
from multiprocessing.connection import wait
from typing import Any, NamedTuple, Self

import numpy as np

from mlagents_wrapper.brain import BrainInfo, join_agents
from mlagents_wrapper.processes import Worker, resolve
from mlagents_wrapper.settings import WrapperSettings
from mlagents_wrapper.wrapper import EpisodeRecord, MineRLToMLAgentWrapper

log = logging.getLogger("minerl_agent")
# Groups take turns, which makes a run repeatable. One that is later than this is passed over.
_PATIENCE_SECONDS = 5.0


class EnvRecipe(NamedTuple):
    factory: str
    """`module:function`, called with the env id."""
    env_id: str
    settings: WrapperSettings


class Turn(NamedTuple):
    """What one group of envs did with its last orders."""

    group: int
    info: BrainInfo
    ticks: int
    finished: list[EpisodeRecord]


class EnvGroup:
    """The envs of one worker."""

    def __init__(self, recipe: EnvRecipe, group: int, agents: Sequence[int]) -> None:
        make = resolve(recipe.factory)
        self._group = group
        self._envs: dict[Any, MineRLToMLAgentWrapper] = {
            agent: MineRLToMLAgentWrapper(
                make(recipe.env_id), recipe.settings, env_id=recipe.env_id, agent_id=agent
            )
            for agent in agents
        }

    def advance(self, actions: dict[int, np.ndarray], seeds: dict[int, int], stall_ticks: float) -> Turn:
        infos, ticks, finished = [], 0, []
        for agent, env in self._envs.items():
            if agent in seeds:
                infos.append(env.reset(seeds[agent]))
            elif agent in actions:
                before = env.episode.steps
                infos.append(info := env.step(actions[agent]))
                ticks += env.episode.steps - before
                if (
                    env.episode.steps - env.episode.last_rewarded_step >= stall_ticks
                    and not info.local_done[0]
                ):
                    info.local_done[0] = info.max_reached[0] = True
                if info.local_done[0]:
                    finished.append(env.episode)
        return Turn(self._group, join_agents(infos), ticks, finished)

    def close(self) -> None:
        for env in self._envs.values():
            try:
                env.close()
            except Exception as error:  # minerl's close() always raises under a remote instance manager
                log.debug("Closing an env failed: %r", error)


class EnvPool:
    """`start` begins episodes; then `receive` a turn and `respond` to it, while the pool is `busy`."""

    def __init__(self, recipe: EnvRecipe, envs: int, workers: int) -> None:
        self._frame_skip = recipe.settings.frame_skip
        self._agents = [part.tolist() for part in np.array_split(np.arange(envs), min(workers, envs))]
        self._seeds: Iterator[int] = iter(())
        self._stall_ticks = np.inf
        self._pending: deque[int] = deque()
        self._late: set[int] = set()
        self._ordered_ticks: dict[int, int] = {}
        self.ticks = 0
        """Game ticks played, or ordered and not yet reported."""
        with ExitStack() as cleanup:
            self._workers = [cleanup.enter_context(closing(Worker())) for _ in self._agents]
            for group, worker in enumerate(self._workers):
                worker.request(f"{__name__}:EnvGroup", recipe, group, self._agents[group], keep=True)
            for worker in self._workers:
                worker.result()
            self._cleanup = cleanup.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    @property
    def busy(self) -> bool:
        return bool(self._pending)

    def start(self, seeds: Iterator[int], stall_ticks: float = np.inf) -> None:
        """Reset the envs. Every episode takes the next seed; when they run out, envs fall idle.

        An episode that earns nothing for `stall_ticks` is cut short, as by a time limit.
        """
        while self.busy:
            self.receive()
        self._seeds, self._stall_ticks = seeds, stall_ticks
        for group, agents in enumerate(self._agents):
            self._order(group, {}, agents)

    def receive(self) -> Turn:
        pending = {self._workers[group].connection: group for group in self._pending}
        for connection, group in pending.items():
            if connection.poll(0 if group in self._late else _PATIENCE_SECONDS):
                break
            self._late.add(group)
        else:
            group = pending[wait(list(pending))[0]]  # type: ignore[index]
        self._pending.remove(group)
        self._late.discard(group)
        turn: Turn = self._workers[group].result()
        self.ticks += turn.ticks - self._ordered_ticks.pop(group)
        return turn

    def respond(self, turn: Turn, actions: np.ndarray, max_ticks: float = np.inf) -> None:
        """Step the turn's agents and restart the finished ones, as far as `max_ticks` in all allows."""
        agents: list[Any] = turn.info.agents
        playing = np.flatnonzero(~turn.info.local_done)
        affordable = max(0, (max_ticks - self.ticks) / self._frame_skip)
        steps = {agents[row]: actions[row] for row in playing[: int(min(affordable, len(playing)))]}
        ended = [agents[row] for row in np.flatnonzero(turn.info.local_done)] if affordable >= 1 else []
        self._order(turn.group, steps, ended)

    def _order(self, group: int, actions: dict[int, np.ndarray], restarting: list[int]) -> None:
        seeds = dict(zip(restarting, self._seeds, strict=False))
        if actions or seeds:
            self._ordered_ticks[group] = len(actions) * self._frame_skip
            self.ticks += self._ordered_ticks[group]
            self._workers[group].request("advance", actions, seeds, self._stall_ticks)
            self._pending.append(group)
