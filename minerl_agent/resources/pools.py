"""Describes and opens the envs of a chosen backend."""

from collections.abc import Callable
from contextlib import closing
from typing import Any

import loky

from minerl_agent.configuration.backends import Setup
from minerl_agent.resources.display import ensure_display
from mlagents_wrapper.brain import BrainParameters
from mlagents_wrapper.envs.ports import attached_ports
from mlagents_wrapper.settings import WrapperSettings
from mlagents_wrapper.tasks import get_task, is_minerl
from mlagents_wrapper.workers.env_group import EnvSpec, gymnasium_spec
from mlagents_wrapper.workers.env_pool import EnvPool, Usage
from mlagents_wrapper.workers.processes import InlineWorker, Worker
from mlagents_wrapper.wrapper import MineRLToMLAgentWrapper

_FACTORIES = {"minerl": "mlagents_wrapper.envs.minerl_adapter:make", "sim": "minerl_sim:make"}
# How long the others wait for a slow group, so that a run stays repeatable.
_PATIENCE_SECONDS = {"sim": 30, "gymnasium": 2, "minerl": 0}


def describe_env(setup: Setup, wrapper: WrapperSettings) -> tuple[BrainParameters, int]:
    """Its brain, and the most ticks that an episode lasts. No game is started."""
    env_id = setup.settings.env
    if is_minerl(env_id):
        return MineRLToMLAgentWrapper.get_brain_params(env_id, wrapper), get_task(env_id).max_steps
    with closing(_env_spec(setup, wrapper).make()) as env:
        return env.brain_parameters, env.episode_limit


def _env_spec(setup: Setup, wrapper: WrapperSettings) -> EnvSpec:
    if setup.backend == "gymnasium":
        return gymnasium_spec(setup.settings.env, wrapper)
    return EnvSpec(_FACTORIES[setup.backend], setup.settings.env, wrapper)


def usual_workers() -> int:
    return min(loky.cpu_count(), 4)


def open_pool(
    setup: Setup,
    wrapper: WrapperSettings,
    envs: int,
    usage: Usage,
    reset_options: dict[str, Any] | None = None,
) -> EnvPool:
    """Each Minecraft instance gets its own worker, which spends its time waiting on the game."""
    settings = setup.settings
    start_worker: Callable[[], Any]
    if settings.pool.ray_address:
        from mlagents_wrapper.workers.ray_worker import RayWorker, connect  # an extra, and slow to import

        start_worker = RayWorker
        workers = connect(settings.pool.ray_address)
    else:
        start_worker = Worker
        workers = usual_workers()

    if setup.backend == "minerl":
        envs = min(envs, settings.budget.max_instances)
        if not settings.pool.ray_address:
            ensure_display()
            if attached_ports():
                envs = min(envs, len(attached_ports()))
        workers = envs
    elif settings.pool.num_workers:
        workers = settings.pool.num_workers
    elif settings.pool.num_workers == 0 and not settings.pool.ray_address:
        start_worker = InlineWorker
        workers = 1
    patience = _PATIENCE_SECONDS[setup.backend]
    spec = _env_spec(setup, wrapper)._replace(reset_options=reset_options)
    return EnvPool(spec, envs, workers, settings.pool.recovery, usage, patience, start_worker)
