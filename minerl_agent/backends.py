"""Chooses between the real game and the embedded world, and the data that goes with the choice."""

import logging
import os
from pathlib import Path
from typing import Literal, NamedTuple

from minerl_agent.configuration import load_settings
from minerl_agent.display import ensure_display
from minerl_agent.flags import Flags
from minerl_agent.settings import RunSettings
from mlagents_wrapper.dataset.discovery import default_data_root, find_streams
from mlagents_wrapper.env_group import EnvRecipe
from mlagents_wrapper.env_pool import Accounts, EnvPool
from mlagents_wrapper.errors import UserError
from mlagents_wrapper.minerl_adapter import why_unavailable
from mlagents_wrapper.processes import cpu_count
from mlagents_wrapper.settings import WrapperSettings
from mlagents_wrapper.validation import expanded

log = logging.getLogger("minerl_agent")
Backend = Literal["minerl", "sim", "none"]
"""`none` clones human data on a machine without Minecraft, and plays nothing."""
LABELS = {
    "minerl": "minerl (the real minerl package)",
    "sim": "sim (the embedded world, not Minecraft)",
    "none": "none",
}
_FACTORIES = {"minerl": "mlagents_wrapper.minerl_adapter:make", "sim": "minerl_sim:make"}
_SIMULATOR_PATIENCE_SECONDS = 30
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
    if settings.demo_path and settings.demo_path != settings.env:
        data_root = expanded(settings.demo_path)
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


def setup_for_testing(flags: Flags, env_id: str) -> Setup:
    settings = load_settings(flags, "quick", env_id)
    backend = _backend(settings, flags)
    _announce(settings, backend)
    if backend == "minerl":
        return Setup(load_settings(flags, "diamond", env_id), backend, None, _under_evaluator(flags))
    return Setup(settings, backend)


def _under_evaluator(flags: Flags) -> bool:
    return flags.evaluator or any(map(os.environ.get, _EVALUATOR_VARIABLES))


def _backend(settings: RunSettings, flags: Flags) -> Backend:
    if settings.backend == "sim":
        return "sim"
    obstacle = why_unavailable()
    if obstacle is None:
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


def open_pool(setup: Setup, wrapper: WrapperSettings, envs: int, accounts: Accounts) -> EnvPool:
    """Each Minecraft instance gets its own worker, which spends its time waiting on the game."""
    settings = setup.settings
    if setup.backend == "minerl":
        ensure_display()
        envs = workers = min(envs, settings.budget.max_instances)
    else:
        workers = settings.num_workers or min(cpu_count(), 4)
    recipe = EnvRecipe(_FACTORIES[setup.backend], settings.env, wrapper)
    patience = _SIMULATOR_PATIENCE_SECONDS * (setup.backend == "sim")
    return EnvPool(recipe, envs, workers, settings.recovery, accounts, patience)
