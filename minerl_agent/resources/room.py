"""Refuses at once a setting that is absurd for this machine's memory, such as one with a few zeros too many.

Each size is a rough lower bound. A run that passes may still run out, and then says so.
"""

import math

from minerl_agent.configuration.backends import Setup
from minerl_agent.configuration.run_settings import RunSettings
from minerl_agent.resources.pools import usual_workers
from mlagents_wrapper.brain import BrainParameters, vector_length
from mlagents_wrapper.support.errors import UserError
from mlagents_wrapper.support.memory import shared_limits

_WEIGHT_BYTES = 12  # float32, with Adam's two moments
_LAYER_BYTES = 10_000  # the objects behind even the narrowest layer
_EPISODE_BYTES = 150
_WORKER_BYTES = 20_000_000
_WORLD_BYTES = 14_000_000
_OTHER_ENV_BYTES = 40


def require_room_to_train(setup: Setup, brain: BrainParameters, played_steps: int) -> None:
    settings = setup.settings
    network = settings.network
    layer = _WEIGHT_BYTES * network.hidden_units**2 + _LAYER_BYTES
    _require("hidden_units or num_layers", network.num_layers * layer)
    if network.use_recurrent:
        _require("memory_size", _WEIGHT_BYTES * network.memory_size**2)
    for name, signal in settings.ppo.active_signals.items():
        size = getattr(signal, "encoding_size", 0)
        _require(f"reward_signals.{name}.encoding_size", _WEIGHT_BYTES * size**2)

    pixel_bytes = sum(map(math.prod, brain.camera_resolutions))
    step = pixel_bytes + 4 * vector_length(brain)
    _require("sequence_length", step * settings.trained_sequence_length)
    if settings.cloning:
        _require("cloning.batch_size", step * min(settings.cloning.batch_size, settings.recorded_steps))
    if settings.trainer == "online_bc":
        _require("replay_capacity", step * min(settings.dagger.replay_capacity, played_steps))
    else:
        _require("buffer_size", step * min(settings.optimization.buffer_size, played_steps))
    if setup.backend != "none":
        _require_envs(setup, settings.pool.num_envs)


def require_room_to_test(setup: Setup, envs: int) -> None:
    _require("episodes", _EPISODE_BYTES * setup.settings.episodes)
    _require_envs(setup, envs)


def require_room_to_record(settings: RunSettings) -> None:
    _require("episodes", _EPISODE_BYTES * settings.episodes)
    _require_workers(settings, settings.episodes)


def _require_envs(setup: Setup, envs: int) -> None:
    if setup.backend == "minerl":  # budget.max_instances limits these
        return
    is_local = not setup.settings.pool.ray_address
    holds_worlds = is_local and setup.backend == "sim"
    _require("num_envs", envs * (_WORLD_BYTES if holds_worlds else _OTHER_ENV_BYTES))
    if is_local:
        _require_workers(setup.settings, envs)


def _require_workers(settings: RunSettings, jobs: int) -> None:
    workers = min(settings.pool.num_workers or usual_workers(), jobs)
    _require("num_workers", workers * _WORKER_BYTES)


def _require(keys: str, size: int) -> None:
    limit, owner = min(shared_limits())
    if size > limit:
        raise UserError(f"This needs more memory than the {limit / 1e9:.3g} GB that {owner}. Lower {keys}.")
