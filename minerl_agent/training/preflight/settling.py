"""From a command's flags to the settings, the backend and the plan that its run will have."""

import logging
from typing import Any, NamedTuple

from minerl_agent.configuration.backends import Setup, resolve_for_training, setup_for_training
from minerl_agent.configuration.flags import Flags
from minerl_agent.configuration.meanings import resolved_meanings
from minerl_agent.configuration.own_recordings import keeping_own_recordings
from minerl_agent.configuration.run_settings import RunSettings
from minerl_agent.configuration.unused_keys import refuse_unused, unused_keys
from minerl_agent.resources.pools import describe_env
from minerl_agent.training.budget import Plan, make_plan, require_training
from minerl_agent.training.preflight.resuming import on_stored_settings
from minerl_agent.training.preflight.stored_shapes import with_stored_shapes
from mlagents_wrapper.brain import BrainParameters
from mlagents_wrapper.dataset.discovery import find_streams
from mlagents_wrapper.support.errors import UserError
from mlagents_wrapper.tasks import get_task
from trainers.data.transplants import require_transplantable
from trainers.settings import require_fit_with

log = logging.getLogger("minerl_agent")


class Settled(NamedTuple):
    setup: Setup
    brain: BrainParameters
    plan: Plan
    sources: list[str]
    """What the settings build on."""
    unused: dict[str, str]
    """The keys that would have no effect, and why."""


def settle(flags: Flags) -> Settled:
    resolved = resolve_for_training(flags)
    log.info("Settings: %s.", ", then ".join(resolved.sources))
    settings = with_stored_shapes(resolved, flags.stored)
    unused = unused_keys(resolved._replace(settings=settings))
    setup = setup_for_training(settings, flags)
    root = setup.data_root
    if flags.stored is None and settings.demo_paths and root and root.exists():
        task = get_task(settings.env)
        streams = [each for each in find_streams(root, task) if each.env_id in (task.env_id, task.sparse_id)]
        settings = keeping_own_recordings(settings, resolved.written, streams)

    brain, episode_limit = describe_env(setup, settings.wrapper)
    require_fit_with(settings, brain)
    settings = _with_possible_transplants(settings, brain, "transplant_share" in resolved.written)
    plays = setup.backend != "none"
    plan = make_plan(settings, plays, episode_limit)
    require_training(settings, plan, plays)
    if plan.shrunk:
        log.warning("%s", plan.shrunk)
    return Settled(setup._replace(settings=settings), brain, plan, resolved.sources, unused)


def _with_possible_transplants(settings: RunSettings, brain: BrainParameters, is_asked: bool) -> RunSettings:
    """A preset's share gives way to a network or data that cannot take it. The user's own is refused."""
    if not settings.demo_paths:
        return settings
    try:
        require_transplantable(settings, brain)
    except UserError:
        if is_asked:
            raise
        log.info("This run's task, network or data cannot take transplants, so transplant_share is 0.")
        return settings.replace(transplant_share=0)
    return settings


def settings_report(flags: Flags, resume: bool) -> dict[str, Any]:
    """What the `settings` command shows: the values that `train` would have with these flags."""
    if resume:
        flags = on_stored_settings(flags)
    settled = settle(flags)
    refuse_unused(settled.unused)
    return {"sources": settled.sources, "settings": resolved_meanings(settled.setup.settings)}
