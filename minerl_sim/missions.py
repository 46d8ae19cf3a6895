"""How the tasks differ in their worlds, their starts and their ends."""

from typing import NamedTuple

from minerl_sim.rules import CLOCK
from minerl_sim.worldgen.landscape import Biome, default_landscape, forest_landscape, hills_landscape

_SUNRISE = 0.0


class Mission(NamedTuple):
    goal: tuple[str, int] | None = None
    """The item and count that end it. None where the goal is a place."""
    biome: Biome = default_landscape
    caves: bool = True
    start_item: str | None = None
    start_time: float = CLOCK.start
    time_passes: bool = True
    pays_every_unit: bool = False
    """As the Dense forms do."""


_NAVIGATE = Mission(start_item="compass", time_passes=False)
MISSIONS = {
    "MineRLObtainDiamond-v0": Mission(("diamond", 1)),
    "MineRLObtainIronPickaxe-v0": Mission(("iron_pickaxe", 1)),
    "MineRLTreechop-v0": Mission(
        ("log", 64),
        forest_landscape,
        caves=False,
        start_item="iron_axe",
        start_time=_SUNRISE,  # its mission sets no time, so it keeps a new world's
        time_passes=False,
        pays_every_unit=True,
    ),
    "MineRLNavigate-v0": _NAVIGATE,
    "MineRLNavigateExtreme-v0": _NAVIGATE._replace(biome=hills_landscape),
}
"""By `Task.sparse_id`."""
