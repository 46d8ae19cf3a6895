"""Groups of envs in worker processes. One steps while the policy acts for another; failures restart."""

import logging
import time
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

import numpy as np

from mlagents_wrapper.envs.faults import EnvBug
from mlagents_wrapper.settings import Recovery
from mlagents_wrapper.support.errors import UserError
from mlagents_wrapper.tasks import is_minerl
from mlagents_wrapper.workers.env_group import EnvSpec, StepRequest, StepResult
from mlagents_wrapper.workers.processes import Worker, close_all
from mlagents_wrapper.workers.remote import WorkerError

log = logging.getLogger("minerl_agent")
_RECONNECTS = 2
_SUCCESSES_TO_CLEAR_FAILURES = 50
_POLL_SECONDS = 0.2
_GRACE_SECONDS = 5
# Up to this many groups are served one by one, since they soon drift apart and then seldom wait.
_FEW_GROUPS = 8


class EnvsLost(UserError):
    """Every env has failed and no more may be started, or trying again would not help."""


class Usage:
    """Counts the pool's ticks and launches. A subclass can save them beforehand, or refuse a launch."""

    def __init__(self, ticks: int = 0) -> None:
        self.ticks = ticks
        """Game ticks played, or requested and not yet reported."""

    def reserve_ticks(self, count: int) -> None:
        self.ticks += count

    def may_launch(self) -> bool:
        return True


class Heartbeat(NamedTuple):
    """An idle game plays a one-decision episode now and then, since it logs its ticks only as one ends."""

    seconds: float
    action: np.ndarray
    world: int
    max_ticks: int


@dataclass(eq=False)
class _Group:
    number: int
    envs: list[int]
    worker: Any = None
    request: Any = None
    overdue_at: float = 0.0
    answered_at: float = -np.inf
    late: bool = False
    outdated: bool = False
    """Its pending result will be dropped: the request is a heartbeat, or older than the latest `start`."""
    worlds: dict[int, int] = field(default_factory=dict)
    """The seeds of its unfinished episodes."""
    failures: int = 0
    successes: int = 0


class EnvPool:
    """`start` begins episodes; then `receive` each result and `respond` to it.

    A group that fails loses its unfinished episodes, whose worlds are played again. It is reset, which
    reconnects; if that keeps failing its worker is relaunched; if that is not allowed, the rest go on.
    A bug in a user's env stops the pool if it recurs before the episodes that it interrupted are replayed.
    With `patience`, groups answer in a fixed order, which makes a run repeatable.
    """

    def __init__(
        self,
        spec: EnvSpec,
        envs: int,
        workers: int,
        recovery: Recovery | None = None,
        usage: Usage | None = None,
        patience: float = 0.0,
        start_worker: Callable[[], Any] = Worker,
    ) -> None:
        self.usage = usage or Usage()
        self.served = False
        """Whether any game has turned out to be `minerl-agent serve`."""
        self.heartbeat: Heartbeat | None = None
        self._spec = spec
        self._recovery = recovery or Recovery()
        self._patience = patience
        self._start_worker = start_worker
        parts = np.array_split(np.arange(envs), min(workers, envs))
        self._groups = {number: _Group(number, part.tolist()) for number, part in enumerate(parts)}
        self._pending: deque[_Group] = deque()
        self._seeds: Iterator[int] = iter(())
        self._replays: deque[int] = deque()
        self._lost_to: dict[str, set[int]] = {}
        """For each bug's source location, the worlds that it interrupted and that await their replay."""
        self._stall_ticks = np.inf
        self._relaunches = 0
        self._has_answered = False
        self._last_fault = "every instance that MINERL_TRAINING_MAX_INSTANCES allows has been started."

    @property
    def is_repeatable(self) -> bool:
        return self._patience > 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        close_all([group.worker for group in self._groups.values() if group.worker])

    def start(self, seeds: Iterator[int], stall_ticks: float = np.inf) -> None:
        """Reset the envs. Every episode takes the next seed; when they run out, envs fall idle.

        An episode that gains nothing for `stall_ticks` is truncated; making it terminal
        would be a hand-written penalty. A worker is launched when it first has an episode to play.
        """
        self._seeds = seeds
        self._stall_ticks = stall_ticks
        self._replays.clear()
        self._lost_to.clear()
        for group in self._groups.values():
            group.worlds.clear()
            group.outdated = group in self._pending
        self._wake_idle_groups()

    def receive(self, stop: Callable[[], bool] = lambda: False) -> StepResult | None:
        """None once no episode is left, or if `stop()` comes first."""
        while self._pending and not stop():
            if self.heartbeat and not all(group.outdated for group in self._pending):
                self.beat()
            group = self._next_to_answer()
            if group is None:
                continue
            self._pending.remove(group)
            outdated = group.outdated
            group.outdated = group.late = False
            group.answered_at = time.monotonic()
            result = self._collect(group)
            if result is not None and not outdated:
                return result
            self._wake_idle_groups()
        if not self._groups:
            raise EnvsLost(f"No env is left to play in: {self._last_fault}")
        return None

    def receive_all(self, stop: Callable[[], bool] = lambda: False) -> list[StepResult]:
        """The next result and, with many groups in no fixed order, those that wait behind it."""
        gathers = len(self._groups) > _FEW_GROUPS and not self.is_repeatable
        results = []
        result = self.receive(stop)
        while result is not None:
            results.append(result)
            # A group whose episodes are all over looks idle until it is answered, and could be woken twice.
            if not gathers or not self._groups[result.group].worlds:
                break
            result = self.receive(self._none_is_ready)
        return results

    def _none_is_ready(self) -> bool:
        return not any(group.worker.ready() for group in self._pending)

    def respond(self, result: StepResult, actions: np.ndarray, max_ticks: float = np.inf) -> None:
        """Step the result's envs and restart the finished ones, as far as `max_ticks` in all allows."""
        playing = [env for env in result.rows if env not in result.finished]
        affordable = (max_ticks - self.usage.ticks) / self._spec.settings.frame_skip
        if affordable < 1:
            return
        if affordable < len(playing):
            playing = playing[: int(affordable)]
        steps = {env: actions[result.rows[env]] for env in playing}
        self._send(self._groups[result.group], steps, list(result.finished))

    def beat(self) -> None:
        """Send the `heartbeat` to each game that is due one, starting the first if none runs."""
        assert self.heartbeat
        seconds, action, world, max_ticks = self.heartbeat
        groups = list(self._groups.values())
        running = [group for group in groups if group.worker]
        for group in running or groups[:1]:
            idle = group not in self._pending and not group.worlds
            affordable = self.usage.ticks + self._spec.settings.frame_skip <= max_ticks
            if idle and affordable and time.monotonic() > group.answered_at + seconds:
                group.outdated = True
                self._request(group, {group.envs[0]: action}, {group.envs[0]: world})

    def _wake_idle_groups(self) -> None:
        while True:
            idle = [
                group for group in self._groups.values() if group not in self._pending and not group.worlds
            ]
            if not idle or not self._send(idle[0], {}, idle[0].envs):
                return

    def _send(self, group: _Group, actions: dict[int, np.ndarray], restarting: list[int]) -> bool:
        """Returns whether there was anything to send."""
        seeds = {}
        for env in restarting:
            seed = self._replays.popleft() if self._replays else next(self._seeds, None)
            if seed is not None:
                seeds[env] = group.worlds[env] = seed
        if not actions and not seeds:
            return False
        self._request(group, actions, seeds)
        return True

    def _request(self, group: _Group, actions: dict[int, np.ndarray], seeds: dict[int, int]) -> None:
        if group.worker is None:
            if not self.usage.may_launch():
                self._retire(group, "the limit on instances is reached")
                return
            group.worker = self._start_worker()
            group.worker.host("mlagents_wrapper.workers.env_group:EnvGroup", self._spec, group.number)
        seconds = self._recovery.reset_timeout_seconds if seeds else self._recovery.step_timeout_seconds
        group.request = StepRequest(actions, seeds, self._stall_ticks, seconds)
        # The worker enforces `seconds` itself. This deadline catches a worker that hangs.
        group.overdue_at = time.monotonic() + seconds + _GRACE_SECONDS
        self.usage.reserve_ticks(len(actions) * self._spec.settings.frame_skip)
        group.worker.request("advance", group.request)
        self._pending.append(group)

    def _next_to_answer(self) -> _Group | None:
        for group in self._pending:
            if group.worker.ready(0 if group.late else self._patience):
                return group
            if time.monotonic() > group.overdue_at:
                return group
            group.late = True
        workers = [group.worker for group in self._pending]
        workers[0].wait_for_any(workers, _POLL_SECONDS)
        return None

    def _collect(self, group: _Group) -> StepResult | None:
        """A failed request's ticks still count, since the game may have played them."""
        if not group.worker.ready():
            self._recover(group, "Its worker hangs.", can_reconnect=False)
            return None
        try:
            result: StepResult = group.worker.result()
        except (WorkerError, OSError, UserError) as error:
            self._stop_if_hopeless(group, error)
            self._recover(group, str(error).strip(), can_reconnect=group.worker.alive)
            return None
        self.usage.ticks += result.ticks - len(group.request.actions) * self._spec.settings.frame_skip
        self._has_answered = True
        self.served |= result.served
        group.successes += 1
        if group.successes == _SUCCESSES_TO_CLEAR_FAILURES:
            group.failures = 0
        for env in result.finished:
            if env in group.worlds:
                world = group.worlds.pop(env)
                for lost in self._lost_to.values():
                    lost.discard(world)
        return result

    def _stop_if_hopeless(self, group: _Group, error: Exception) -> None:
        if isinstance(error, UserError) and not self._has_answered:
            raise error
        if isinstance(error, EnvBug):
            if self._lost_to.get(error.place):
                raise EnvsLost(f"The same error came again, so mend the env. {error}") from None
            self._lost_to[error.place] = set(group.worlds.values())
        elif isinstance(error, UserError) and not is_minerl(self._spec.env_id):
            raise EnvsLost(str(error)) from None

    def _recover(self, group: _Group, fault: str, can_reconnect: bool) -> None:
        log.debug("%s", fault)
        self._last_fault = summary = fault.splitlines()[-1] if fault else "unknown"
        self._replay_worlds(group)
        group.failures += 1
        group.successes = 0
        if can_reconnect and group.failures <= _RECONNECTS:
            log.warning("Env group %d failed, and is being reconnected. %s", group.number, summary)
            return
        group.worker.kill()
        group.worker = None
        group.failures = 0
        if self._relaunches < self._recovery.max_relaunches:
            self._relaunches += 1
            log.warning("Env group %d failed, and is being relaunched. %s", group.number, summary)
        else:
            self._retire(group, f"recovery.max_relaunches is used up. {summary}")

    def _replay_worlds(self, group: _Group) -> None:
        self._replays += group.worlds.values()
        group.worlds.clear()

    def _retire(self, group: _Group, why: str) -> None:
        self._replay_worlds(group)
        del self._groups[group.number]
        log.warning("Going on without env group %d: %s", group.number, why)
