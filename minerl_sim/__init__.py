"""A fast voxel stand-in for MineRL's tasks. Its scores are not Minecraft scores.

Importing it registers `VoxelSim/ObtainDiamond-v0` and the like with Gymnasium.
"""

from typing import TYPE_CHECKING

import lazy_loader

from minerl_sim.gym_api.registration import register_envs
from mlagents_wrapper.tasks import DEFAULT_ENV

if TYPE_CHECKING:
    from minerl_sim.env import WorldEnv
    from minerl_sim.gym_api.flat import FlatWrapper

__all__ = ["FlatWrapper", "make"]
__getattr__ = lazy_loader.attach(__name__, submod_attrs={"gym_api.flat": ["FlatWrapper"]})[0]

register_envs()


def make(env_id: str = DEFAULT_ENV, render_mode: str | None = None) -> "WorldEnv":
    """A gymnasium environment with MineRL's dicts, one tick a step. `reset(seed=n)` gives world n."""
    from minerl_sim.env import WorldEnv  # numba is slow to import

    return WorldEnv(env_id, render_mode)
