"""Fits the stages of training into the limits on ticks and minutes."""

import logging
import time
from collections.abc import Callable
from typing import NamedTuple

from minerl_agent.configuration.run_settings import RunSettings
from mlagents_wrapper.support.errors import UserError

log = logging.getLogger("minerl_agent")
_FEWEST_UPDATES = 4


class Plan(NamedTuple):
    """The part of a run that plays. Recording and cloning spend no ticks, so only the clock limits them."""

    online_steps: int = 0
    warmup_steps: int = 0
    buffer_size: int = 1
    validation_episodes: int = 0
    episode_ticks: int = 0
    """The most that one episode can take."""
    shrunk: str | None = None
    """What the budget took away, in words."""

    @property
    def validation_ticks(self) -> int:
        return self.validation_episodes * self.episode_ticks


def make_plan(settings: RunSettings, plays: bool, episode_limit: int) -> Plan:
    """If the ticks are too few, validation keeps up to half of them, and learning gets the rest."""
    asked_steps = settings.playing_steps
    if not plays or not asked_steps:
        return Plan()
    usable = settings.usable_ticks
    frame_skip = settings.wrapper.frame_skip
    episode_ticks = episode_limit + frame_skip
    validations = len(settings.first_models) + settings.validation.rounds
    ticks_a_world = validations * episode_ticks

    validation_budget = max(usable - asked_steps * frame_skip, usable // 2)
    episodes = min(settings.validation.episodes, validation_budget // ticks_a_world)
    steps = min(asked_steps, (usable - episodes * ticks_a_world) // frame_skip)

    cuts = []
    buffer_size = min(settings.optimization.buffer_size, asked_steps)
    if steps < asked_steps:
        cuts.append(f"max_steps from {asked_steps:,} to {steps:,}")
        buffer_size = min(buffer_size, max(steps // _FEWEST_UPDATES, 1))
    if episodes < settings.validation.episodes:
        cuts.append(f"validation.episodes from {settings.validation.episodes:,} to {episodes:,}")
    shrunk = None
    if cuts:
        shrunk = f"The budget of {settings.tick_limit:,} ticks shrinks {', and '.join(cuts)}."
    warmup_steps = min(settings.ppo.critic_warmup_steps * steps // asked_steps, steps // 2)
    if warmup_steps:  # it takes the first update, and the policy needs another
        buffer_size = min(buffer_size, steps // 2)
    return Plan(steps, warmup_steps, buffer_size, episodes, episode_ticks, shrunk)


def require_training(settings: RunSettings, plan: Plan, plays: bool) -> None:
    """Refuses a run that would learn nothing, since its untrained network would replace the model."""
    if plays and settings.playing_steps and not plan.online_steps:
        raise UserError(
            f"budget.max_ticks is {settings.tick_limit}, which leaves no decision to learn from. "
            "Raise it (or MINERL_TRAINING_MAX_STEPS), or to clone without playing, set max_steps=0."
        )
    clones = settings.clones and settings.cloning_steps > 0
    if not (plan.online_steps or clones or settings.init_policy):
        key = "cloning.max_steps" if settings.cloning else "max_steps"
        raise UserError(f"{key} is 0, so nothing would be trained. Raise it.")


class Deadline:
    """A time limit, which also passes as soon as `interrupted()`."""

    def __init__(
        self, seconds: float, interrupted: Callable[[], bool] = lambda: False, spent: float = 0
    ) -> None:
        self._start = time.monotonic() - spent
        self._seconds = seconds
        self.interrupted = interrupted

    @property
    def elapsed(self) -> float:
        return time.monotonic() - self._start

    @property
    def used(self) -> float:
        """The share of the time that has gone."""
        return self.elapsed / self._seconds if self._seconds > 0 else 1.0

    def passed(self) -> bool:
        return self.used >= 1 or self.interrupted()

    def say_it_cut(self, what: str) -> None:
        if not self.interrupted():
            log.warning("The clock cut short %s. budget.timeout_minutes sets it.", what)

    def part(self, share: float, less_seconds: float = 0, spent: float = 0) -> "Deadline":
        """A deadline for `share` of the time that is left. A resumed stage has `spent` some already."""
        left = self._seconds - self.elapsed + spent
        return Deadline(share * left - less_seconds, self.interrupted, spent)
