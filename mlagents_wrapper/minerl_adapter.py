"""The real game. This is the only module that imports minerl and gym."""

import os
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from mlagents_wrapper.errors import UserError


def why_unavailable() -> str | None:
    """What stands between this machine and Minecraft. It imports nothing, so it cannot start Gradle."""
    spec = find_spec("minerl")
    if spec is None or spec.origin is None:
        return "minerl is not installed"
    if os.environ.get("MINERL_INSTANCE_MANAGER_REMOTE"):
        return None
    if not any(Path(spec.origin).parent.glob("**/Minecraft/build/libs/MalmoMod-*-fat.jar")):
        return "minerl's Minecraft is not built"
    return None


def make(env_id: str) -> Any:
    if obstacle := why_unavailable():
        raise UserError(f"The minerl backend cannot start: {obstacle}. Use --backend sim to rehearse.")
    import gym
    import minerl  # noqa: F401  (registers the envs)

    return gym.make(env_id)
