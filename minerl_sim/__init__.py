"""A fast voxel stand-in for MineRL's tasks. Its scores are not Minecraft scores."""

from typing import TYPE_CHECKING

from mlagents_wrapper.tasks import DEFAULT_ENV

if TYPE_CHECKING:
    from minerl_sim.env import WorldEnv

__all__ = ["make"]


def make(env_id: str = DEFAULT_ENV, render_mode: str | None = None) -> "WorldEnv":
    """A gymnasium environment with MineRL's dicts, one tick a step. `reset(seed=n)` gives world n."""
    from minerl_sim.env import WorldEnv  # numba is slow to import

    return WorldEnv(env_id, render_mode)
