"""Chooses between the real game and the embedded world, and the data that goes with the choice."""

import logging
import os
from pathlib import Path
from typing import Literal, NamedTuple

from minerl_agent.configuration.flags import Flags
from minerl_agent.configuration.precedence import Resolved, load_settings, resolve_settings
from minerl_agent.configuration.run_settings import RunSettings
from mlagents_wrapper.dataset.discovery import ENV_ID, default_data_root, holds_human_data
from mlagents_wrapper.envs.minerl_adapter import why_unavailable
from mlagents_wrapper.formats.loading import demo_files
from mlagents_wrapper.support.base_settings import expanded
from mlagents_wrapper.support.errors import UserError
from mlagents_wrapper.tasks import DEFAULT_ENV, is_minerl, require_same_task

log = logging.getLogger("minerl_agent")
Backend = Literal["minerl", "sim", "gymnasium", "none"]
"""`none` clones human data on a machine without Minecraft, and plays nothing."""
LABELS = {
    "minerl": "minerl (the real minerl package)",
    "sim": "sim (the embedded world, not Minecraft)",
    "gymnasium": "gymnasium",
    "none": "none",
}
_EVALUATOR_VARIABLES = ("CROWDAI_IS_GRADING", "MINERL_INSTANCE_MANAGER_REMOTE")


class Setup(NamedTuple):
    settings: RunSettings
    backend: Backend
    data_root: Path | None = None
    """None where the teacher's recordings serve, or no data is needed."""
    counts_instances: bool = False
    """The evaluator counts every instance ever started, where otherwise only those running matter."""


def resolve_for_training(flags: Flags) -> Resolved:
    """With no config named, the real game and human data get `diamond`, and a rehearsal `quick`."""
    tentative = resolve_settings(flags, "quick")  # the preset counts only where no whole config is named
    settings = tentative.settings
    backend = _backend(settings, flags)
    if backend == "minerl" or _clones_human_data(settings, backend):
        return resolve_settings(flags, "diamond")
    return tentative


def setup_for_training(settings: RunSettings, flags: Flags) -> Setup:
    backend = _backend(settings, flags)
    data_root = _data_root(settings, backend)
    has_no_game = backend == "sim" and settings.backend == "auto"
    if has_no_game and settings.clones and _clones_human_data(settings, backend):
        log.info(
            f"Backend: none, since {why_unavailable()}. Cloning the human data in {data_root}, and skipping "
            "PPO and scoring: the embedded world does not look like the game that it was recorded in."
        )
        return Setup(settings, "none", data_root)
    _announce(settings, backend)
    counts_instances = backend == "minerl" and _under_evaluator(flags)
    return Setup(settings, backend, data_root, counts_instances)


def _names_demo_files(settings: RunSettings) -> bool:
    demo_path = settings.imitation.demo_path
    return bool(demo_path and demo_files(expanded(demo_path)))


def _data_root(settings: RunSettings, backend: Backend) -> Path | None:
    if backend == "gymnasium":
        return None
    root = settings.data_root
    if not _names_demo_files(settings):
        root = streams_root(settings, settings.imitation.demo_path) or root
    if root is None and settings.backend != "sim":
        usual = default_data_root()
        if backend == "minerl" or holds_human_data(usual):
            return usual
    return root


def _clones_human_data(settings: RunSettings, backend: Backend) -> bool:
    root = _data_root(settings, backend)
    return root is not None and not _names_demo_files(settings) and holds_human_data(root)


def streams_root(settings: RunSettings, demo_path: str | Path | None) -> Path | None:
    """None if `demo_path` leaves it to the data root, by naming the task or nothing."""
    if not demo_path:
        return None
    if ENV_ID.fullmatch(str(demo_path)):
        require_same_task(str(demo_path), settings.env)
        return None
    return expanded(demo_path)


def setup_for_testing(flags: Flags, trained_on: str) -> Setup:
    # The evaluator scores the sparse task, even if the model was trained on the Dense one.
    env_id = None if flags.evaluator else trained_on
    settings = load_settings(flags, "quick", env_id)
    backend = _backend(settings, flags)
    _announce(settings, backend)
    if backend == "minerl":
        settings = load_settings(flags, "diamond", env_id)
        return Setup(settings, backend, counts_instances=_under_evaluator(flags))
    return Setup(settings, backend)


def may_rehearse(flags: Flags) -> bool:
    """Whether the flags ask for ObtainDiamond in the embedded world, with no evaluator watching."""
    if flags.own_model_only or _under_evaluator(flags) or os.environ.get("EVALUATION_STAGE"):
        return False
    settings = load_settings(flags, "quick")
    if settings.env != DEFAULT_ENV:
        return False
    if settings.backend == "auto":
        return why_unavailable() is not None
    return settings.backend == "sim"


def _under_evaluator(flags: Flags) -> bool:
    return flags.evaluator or any(map(os.environ.get, _EVALUATOR_VARIABLES))


def _backend(settings: RunSettings, flags: Flags) -> Backend:
    if not is_minerl(settings.env):
        return "gymnasium"
    if settings.backend == "sim":
        return "sim"
    obstacle = why_unavailable()
    if obstacle is None:
        return "minerl"
    if settings.pool.ray_address and settings.backend == "minerl":  # only the cluster's nodes need the game
        return "minerl"
    if settings.backend == "minerl" or _under_evaluator(flags):
        raise UserError(
            f"This run needs the real game, but {obstacle}. To rehearse in the embedded world, pass "
            "--backend sim or set MINERL_BACKEND=sim."
        )
    return "sim"


def _announce(settings: RunSettings, backend: Backend) -> None:
    label = LABELS[backend]
    if settings.backend == "auto" and backend == "sim":
        label += f", since {why_unavailable()}"
    log.info("Backend: %s.", label)
