"""Lower bounds on the memory that envs and their workers take."""

from operator import attrgetter
from types import SimpleNamespace

from minerl_agent.configuration.backends import Backend, Setup
from minerl_agent.configuration.run_settings import RunSettings
from minerl_agent.resources.capacity import Need, require_memory
from minerl_agent.resources.pools import usual_workers
from mlagents_wrapper.brain import BrainParameters
from mlagents_wrapper.envs.ports import attached_ports
from trainers.networks import sizes

_WORKER_BYTES = 20_000_000
_ENV_BYTES = {"sim": 14_000_000, "gymnasium": 2_000}  # Minecraft may be on another machine
ENTRY_BYTES = 40  # a number in a list
_EPISODE_BYTES = 150  # its result, or its job


def require_room_to_test(setup: Setup, brain: BrainParameters, envs: int) -> None:
    settings = setup.settings
    require_memory([_episodes(settings), *env_needs(setup, brain, envs)])


def require_room_to_record(settings: RunSettings, backend: Backend) -> None:
    workers = min(_workers(settings), settings.episodes)
    size = workers * (_WORKER_BYTES + _ENV_BYTES[backend])
    require_memory([_episodes(settings), Need(size, "the workers", "Lower num_workers.", workers)])


def advise_lowering(settings: RunSettings, *keys: str) -> str:
    named = [f"{key} ({attrgetter(key)(SimpleNamespace(**settings.by_key())):,})" for key in keys]
    return f"Lower {' or '.join(named)}."


def _episodes(settings: RunSettings) -> Need:
    return Need(
        settings.episodes * _EPISODE_BYTES, "the list of episodes", advise_lowering(settings, "episodes")
    )


def _workers(settings: RunSettings) -> int:
    return usual_workers() if settings.pool.num_workers is None else settings.pool.num_workers


def env_count(setup: Setup, envs: int) -> int:
    if setup.backend != "minerl":
        return envs
    return min(envs, setup.settings.budget.max_instances, len(attached_ports()) or envs)


def env_needs(setup: Setup, brain: BrainParameters, envs: int) -> list[Need]:
    settings, envs = setup.settings, env_count(setup, envs)
    fix, observed = advise_lowering(settings, "num_envs"), sizes.observation_bytes(brain)
    if settings.pool.ray_address:  # they are on other machines
        return [Need(envs * ENTRY_BYTES, "the envs", fix)]
    is_real = setup.backend == "minerl"
    workers = envs if is_real else min(_workers(settings), envs)
    return [
        Need(envs * max(_ENV_BYTES.get(setup.backend, 0), observed), "the envs", fix, workers),
        Need(workers * _WORKER_BYTES, "the workers", fix if is_real else "Lower num_workers.", workers),
    ]
