"""The ids that `gymnasium.make` knows. Their namespace cannot be taken for Minecraft's."""

import gymnasium

from mlagents_wrapper.tasks import TASKS

NAMESPACE = "VoxelSim"


def register_envs() -> None:
    """With no `max_episode_steps`: the world keeps its own limit, which a restored state rewinds."""
    for env_id in TASKS:
        name = env_id.removeprefix("MineRL").removesuffix("-v0")
        for suffix, maker in (("", "standard:StandardEnv"), ("Flat", "flat:make_flat")):
            gymnasium.register(
                f"{NAMESPACE}/{name}{suffix}-v0", f"minerl_sim.gym_api.{maker}", kwargs={"env_id": env_id}
            )
