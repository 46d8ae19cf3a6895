"""The envs that one worker process hosts."""

import logging
import signal
from collections.abc import Iterator
from contextlib import contextmanager
from pkgutil import resolve_name
from typing import Any, NamedTuple

import numpy as np

from mlagents_wrapper.brain import BrainInfo, EpisodeRecord, join_agents
from mlagents_wrapper.envs.faults import EnvBug
from mlagents_wrapper.settings import WrapperSettings
from mlagents_wrapper.stepping import GameError

log = logging.getLogger("minerl_agent")


class EnvSpec(NamedTuple):
    factory: str
    """`module:function`, called with the env id."""
    env_id: str
    settings: WrapperSettings
    wrapper: str = "mlagents_wrapper.wrapper:MineRLToMLAgentWrapper"
    reset_options: dict[str, Any] | None = None
    factory_arguments: tuple[Any, ...] = ()
    """They follow the env id."""

    def make(self, agent_id: int = 0) -> Any:
        env = resolve_name(self.factory)(self.env_id, *self.factory_arguments)
        options = {"reset_options": self.reset_options} if self.reset_options else {}
        return resolve_name(self.wrapper)(
            env, self.settings, env_id=self.env_id, agent_id=agent_id, **options
        )


def is_multi_agent(env_id: str) -> bool:
    """Whether it names a PettingZoo env's factory, as `mpe2.simple_spread_v4:parallel_env` does."""
    return ":" in env_id and env_id.endswith("parallel_env")


def gymnasium_spec(env_id: str, settings: WrapperSettings | None = None, rendered: bool = False) -> EnvSpec:
    """The spec of a Gymnasium or PettingZoo env."""
    settings = settings or WrapperSettings()
    if is_multi_agent(env_id):
        factory = "mlagents_wrapper.envs.pettingzoo_adapter:make"
        wrapper = "mlagents_wrapper.envs.pettingzoo_adapter:PettingZooWrapper"
    else:
        factory = (
            "mlagents_wrapper.envs.making:make_rendered" if rendered else "mlagents_wrapper.envs.making:make"
        )
        wrapper = "mlagents_wrapper.envs.gymnasium_adapter:GymnasiumWrapper"
    return EnvSpec(factory, env_id, settings, wrapper, factory_arguments=(settings,))


class StepRequest(NamedTuple):
    actions: dict[int, np.ndarray]
    seeds: dict[int, int]
    """The envs to reset. One that also has an action (a heartbeat) plays it, and is reset again."""
    stall_ticks: float
    seconds: float


class StepResult(NamedTuple):
    """One group's answer to a StepRequest."""

    group: int
    info: BrainInfo
    rows: dict[int, slice]
    """Each env's agents in `info`."""
    ticks: int
    finished: dict[int, EpisodeRecord]
    """The envs whose episodes are over."""
    served: bool
    """Its game is the embedded world, behind the real minerl package."""


@contextmanager
def _time_limit(seconds: float) -> Iterator[None]:
    """Interrupts a call that waits on a hung game, so that the game can be reconnected."""

    def give_up(*_: object) -> None:
        raise GameError(f"The game gave no answer in {seconds:g} s.")

    signal.signal(signal.SIGALRM, give_up)
    signal.setitimer(signal.ITIMER_REAL, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)


def _restart(env: Any, seed: int, heartbeat: np.ndarray | None) -> tuple[BrainInfo, int]:
    """A new episode's first step, and the ticks that a heartbeat played before it."""
    ticks = 0
    if heartbeat is not None:
        env.reset(seed)
        env.step(heartbeat)
        ticks = env.episode.steps
    return env.reset(seed), ticks


def _step(env: Any, actions: np.ndarray, stall_ticks: float) -> tuple[BrainInfo, int]:
    """The next step and its ticks. An episode that has gained nothing for `stall_ticks` is truncated."""
    episode = env.episode
    steps_before = episode.steps
    info = env.step(actions)
    if episode.steps - episode.last_gain >= stall_ticks:
        episode.ending = episode.ending or "stall"
        info.max_reached |= ~info.local_done
        info.local_done[:] = True
    return info, episode.steps - steps_before


class EnvGroup:
    def __init__(self, spec: EnvSpec, group: int) -> None:
        self._spec, self._group = spec, group
        self._envs: dict[int, Any] = {}

    def advance(self, request: StepRequest) -> StepResult:
        try:
            return self._advance(request)
        except EnvBug:
            self.close()  # the retry gets fresh envs, so that leftover state cannot cause a second failure
            self._envs.clear()
            raise

    def _advance(self, request: StepRequest) -> StepResult:
        infos, rows, finished = [], {}, {}
        ticks = agents = 0
        with _time_limit(request.seconds):
            for number in sorted(request.seeds.keys() | request.actions.keys()):
                if number not in self._envs:
                    self._envs[number] = self._spec.make(number)
                env = self._envs[number]
                if number in request.seeds:
                    info, played = _restart(env, request.seeds[number], request.actions.get(number))
                else:
                    info, played = _step(env, request.actions[number], request.stall_ticks)
                    if all(info.local_done.tolist()):
                        finished[number] = env.episode
                infos.append(info)
                ticks += played
                rows[number] = slice(agents, agents + len(info.agents))
                agents += len(info.agents)
        served = getattr(env.env, "simulated", False)
        return StepResult(self._group, join_agents(infos), rows, ticks, finished, served)

    def close(self) -> None:
        for env in self._envs.values():
            try:
                env.close()
            except Exception as error:  # minerl's close() always raises under a remote instance manager
                log.debug("Closing an env failed: %r", error)
