"""Fits the stages of training into the limits on ticks and minutes."""

import time
from collections.abc import Callable
from typing import NamedTuple

from minerl_agent.configuration.run_settings import RunSettings
from mlagents_wrapper.support.errors import UserError

_HUMAN_CURATED_STEPS = 272_000
# However small the budget, each stage gets enough to be worth running.
_FEWEST_CLONING_STEPS = 100
_FEWEST_UPDATES = 4
_FEWEST_RECORDED_STEPS = 24_000


class Plan(NamedTuple):
    recorded_steps: int
    cloning_steps: int
    online_steps: int
    warmup_steps: int
    buffer_size: int
    validation_episodes: int
    validation_ticks: int
    """The most that one validation can take."""


def make_plan(settings: RunSettings, plays: bool, episode_limit: int) -> Plan:
    """If the settings need more ticks than the budget has, every stage shrinks by the same share."""
    online_steps = settings.playing_steps
    episodes = settings.validation.episodes if online_steps else 0
    episode_ticks = episode_limit + settings.wrapper.frame_skip
    validations = settings.validation.rounds + settings.clones
    needed = online_steps * settings.wrapper.frame_skip + validations * episodes * episode_ticks
    share = min(1.0, settings.usable_ticks / needed) if needed else 1.0

    def shrunk(amount: int, least: int = 0) -> int:
        return max(int(amount * share), min(amount, least))

    episodes = shrunk(episodes) * plays
    left = settings.usable_ticks - validations * episodes * episode_ticks
    played = min(online_steps, left // settings.wrapper.frame_skip) * plays
    # A shrunken run gets a smaller buffer too, so that it still makes a few updates.
    largest_buffer = shrunk(online_steps) // _FEWEST_UPDATES if share < 1 else online_steps
    return Plan(
        recorded_steps=shrunk(
            settings.imitation.demonstrations.max_total_steps or _HUMAN_CURATED_STEPS, _FEWEST_RECORDED_STEPS
        ),
        cloning_steps=shrunk(settings.cloning_steps, _FEWEST_CLONING_STEPS),
        online_steps=played,
        warmup_steps=min(shrunk(settings.ppo.critic_warmup_steps), played // 2),
        buffer_size=min(settings.optimization.buffer_size, max(largest_buffer, 1)),
        validation_episodes=episodes,
        validation_ticks=episodes * episode_ticks,
    )


def require_training(settings: RunSettings, plan: Plan, plays: bool) -> None:
    """Or an untrained network would replace the model."""
    asked = settings.playing_steps
    if asked and (not settings.usable_ticks or (plays and not plan.online_steps)):
        raise UserError(
            f"budget.max_ticks is {settings.budget.max_ticks}, which leaves no decision to learn from. "
            "Raise it (or MINERL_TRAINING_MAX_STEPS), or to clone without playing, set max_steps=0."
        )
    if not (plan.online_steps or (settings.clones and plan.cloning_steps) or settings.init_policy):
        key = "cloning.max_steps" if settings.cloning else "max_steps"
        raise UserError(f"{key} is 0, so nothing would be trained. Raise it.")


class Deadline:
    """It also passes as soon as `interrupted()`."""

    def __init__(
        self, seconds: float, interrupted: Callable[[], bool] = lambda: False, spent: float = 0
    ) -> None:
        self._start, self._seconds, self.interrupted = time.monotonic() - spent, seconds, interrupted

    @property
    def elapsed(self) -> float:
        return time.monotonic() - self._start

    @property
    def used(self) -> float:
        """The share of the time that has gone."""
        return self.elapsed / self._seconds if self._seconds > 0 else 1.0

    def passed(self) -> bool:
        return self.used >= 1 or self.interrupted()

    def part(self, share: float, less_seconds: float = 0, spent: float = 0) -> "Deadline":
        """A deadline for `share` of the time that is left. A resumed stage has `spent` some already."""
        return Deadline(
            share * (self._seconds - self.elapsed + spent) - less_seconds, self.interrupted, spent
        )
