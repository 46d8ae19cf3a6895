"""Chooses between the real game and the embedded world, and the data that goes with the choice."""

import logging
import os
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import Any, Literal, NamedTuple

from minerl_agent.configuration import load_settings
from minerl_agent.display import ensure_display
from minerl_agent.flags import Flags
from minerl_agent.settings import RunSettings
from mlagents_wrapper.brain import BrainParameters
from mlagents_wrapper.dataset.discovery import ENV_ID, default_data_root, find_streams
from mlagents_wrapper.env_group import EnvRecipe, gymnasium_recipe
from mlagents_wrapper.env_pool import Accounts, EnvPool
from mlagents_wrapper.errors import UserError
from mlagents_wrapper.formats.files import demo_files
from mlagents_wrapper.minerl_adapter import why_unavailable
from mlagents_wrapper.ports import attached_ports
from mlagents_wrapper.processes import InlineWorker, Worker, cpu_count
from mlagents_wrapper.settings import WrapperSettings
from mlagents_wrapper.tasks import get_task, is_minerl, require_same_task
from mlagents_wrapper.validation import expanded
from mlagents_wrapper.wrapper import MineRLToMLAgentWrapper

log = logging.getLogger("minerl_agent")
Backend = Literal["minerl", "sim", "gymnasium", "none"]
"""`none` clones human data on a machine without Minecraft, and plays nothing."""
LABELS = {
    "minerl": "minerl (the real minerl package)",
    "sim": "sim (the embedded world, not Minecraft)",
    "gymnasium": "gymnasium",
    "none": "none",
}
_FACTORIES = {"minerl": "mlagents_wrapper.minerl_adapter:make", "sim": "minerl_sim:make"}
# How long the others wait for a slow group, so that a run stays repeatable.
_PATIENCE_SECONDS = {"sim": 30, "gymnasium": 2, "minerl": 0}
_EVALUATOR_VARIABLES = ("CROWDAI_IS_GRADING", "MINERL_INSTANCE_MANAGER_REMOTE")


class Setup(NamedTuple):
    settings: RunSettings
    backend: Backend
    data_root: Path | None = None
    """None where the teacher's recordings serve, or no data is needed."""
    counts_instances: bool = False
    """The evaluator counts every instance ever started, where otherwise only those running matter."""


def setup_for_training(flags: Flags) -> Setup:
    settings = load_settings(flags, "quick")
    backend, data_root = _backend(settings, flags), settings.data_root
    if backend == "gymnasium":
        _announce(settings, backend)
        return Setup(settings, backend)
    if not (settings.demo_path and demo_files(expanded(settings.demo_path))):
        data_root = streams_root(settings, settings.demo_path) or data_root
    if data_root is None and settings.backend != "sim":
        usual = default_data_root()
        data_root = usual if backend == "minerl" or _holds_human_data(usual) else None
    human = data_root is not None and _holds_human_data(data_root)
    if human or backend == "minerl":
        settings = load_settings(flags, "diamond")
    if human and settings.clones and backend == "sim" and settings.backend == "auto":
        log.info(
            f"Backend: none, since {why_unavailable()}. Cloning the human data in {data_root}, and skipping "
            "PPO and scoring: the embedded world does not look like the game that it was recorded in."
        )
        return Setup(settings, "none", data_root)
    _announce(settings, backend)
    return Setup(settings, backend, data_root, backend == "minerl" and _under_evaluator(flags))


def streams_root(settings: RunSettings, demo_path: str | Path | None) -> Path | None:
    """None if `demo_path` leaves it to the data root, by naming the task or nothing."""
    if demo_path and ENV_ID.fullmatch(str(demo_path)):
        require_same_task(str(demo_path), settings.env)
        return None
    return expanded(demo_path) if demo_path else None


def setup_for_testing(flags: Flags, trained_on: str) -> Setup:
    env_id = None if flags.evaluator else trained_on  # it scores the sparse task, even of a Dense model
    settings = load_settings(flags, "quick", env_id)
    backend = _backend(settings, flags)
    _announce(settings, backend)
    if backend == "minerl":
        return Setup(load_settings(flags, "diamond", env_id), backend, None, _under_evaluator(flags))
    return Setup(settings, backend)


def _under_evaluator(flags: Flags) -> bool:
    return flags.evaluator or any(map(os.environ.get, _EVALUATOR_VARIABLES))


def _backend(settings: RunSettings, flags: Flags) -> Backend:
    if not is_minerl(settings.env):
        return "gymnasium"
    if settings.backend == "sim":
        return "sim"
    obstacle = why_unavailable()
    if obstacle is None or (settings.ray_address and settings.backend == "minerl"):  # the nodes have it
        return "minerl"
    if settings.backend == "minerl" or _under_evaluator(flags):
        raise UserError(
            f"This run needs the real game, but {obstacle}. To rehearse in the embedded world, pass "
            "--backend sim or set MINERL_BACKEND=sim."
        )
    return "sim"


def _announce(settings: RunSettings, backend: Backend) -> None:
    because = f", since {why_unavailable()}" if settings.backend == "auto" and backend == "sim" else ""
    log.info("Backend: %s%s.", LABELS[backend], because)


def _holds_human_data(path: Path) -> bool:
    return path.exists() and not all(stream.simulated for stream in find_streams(path))


def describe_env(setup: Setup, wrapper: WrapperSettings) -> tuple[BrainParameters, int]:
    """Its brain, and the most ticks that an episode lasts. No game is started."""
    env_id = setup.settings.env
    if is_minerl(env_id):
        return MineRLToMLAgentWrapper.get_brain_params(env_id, wrapper), get_task(env_id).max_steps
    with closing(_recipe(setup, wrapper).make()) as env:
        return env.brain_parameters, env.episode_limit


def _recipe(setup: Setup, wrapper: WrapperSettings) -> EnvRecipe:
    if setup.backend == "gymnasium":
        return gymnasium_recipe(setup.settings.env, wrapper)
    return EnvRecipe(_FACTORIES[setup.backend], setup.settings.env, wrapper)


def open_pool(setup: Setup, wrapper: WrapperSettings, envs: int, accounts: Accounts) -> EnvPool:
    """Each Minecraft instance gets its own worker, which spends its time waiting on the game."""
    settings = setup.settings
    start_worker: Callable[[], Any]
    if settings.ray_address:
        from mlagents_wrapper.ray_worker import RayWorker, connect  # an extra, and slow to import

        start_worker, workers = RayWorker, connect(settings.ray_address)
    else:
        start_worker, workers = Worker, min(cpu_count(), 4)
    if setup.backend == "minerl":
        envs = workers = min(envs, settings.budget.max_instances)
        if not settings.ray_address:
            envs = workers = min(envs, len(attached_ports()) or envs)
            ensure_display()
    elif settings.num_workers == 0 and not settings.ray_address:
        start_worker, workers = InlineWorker, 1
    else:
        workers = settings.num_workers or workers
    patience = _PATIENCE_SECONDS[setup.backend]
    return EnvPool(
        _recipe(setup, wrapper), envs, workers, settings.recovery, accounts, patience, start_worker
    )
