"""Each task's world, starting conditions and goal."""

from typing import NamedTuple

from minerl_sim.rules import CLOCK
from minerl_sim.worldgen.landscape import Biome, default_landscape, forest_landscape, hills_landscape

_SUNRISE = 0.0


class Mission(NamedTuple):
    goal: tuple[str, int] | None = None
    """The item and count that end the episode. None where the goal is a place."""
    biome: Biome = default_landscape
    caves: bool = True
    start_item: str | None = None
    start_time: float = CLOCK.start
    time_passes: bool = True
    rewards_every_unit: bool = False
    """Reward each unit of an item, not only the first, as the Dense tasks do."""


_NAVIGATE = Mission(start_item="compass", time_passes=False)
MISSIONS = {
    "MineRLObtainDiamond-v0": Mission(("diamond", 1)),
    "MineRLObtainIronPickaxe-v0": Mission(("iron_pickaxe", 1)),
    "MineRLTreechop-v0": Mission(
        ("log", 64),
        forest_landscape,
        caves=False,
        start_item="iron_axe",
        start_time=_SUNRISE,  # MineRL sets no time for it, and new worlds start at sunrise
        time_passes=False,
        rewards_every_unit=True,
    ),
    "MineRLNavigate-v0": _NAVIGATE,
    "MineRLNavigateExtreme-v0": _NAVIGATE._replace(biome=hills_landscape),
}
"""Keyed by `Task.sparse_id`."""
