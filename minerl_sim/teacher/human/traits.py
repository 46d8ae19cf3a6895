"""What differs from one run to the next. The ranges are tuned by `benchmarks/human_play.py`."""

from random import Random
from typing import NamedTuple

from minerl_sim.grid import HEIGHT

MOST_TICKS = 32_000
"""People had no time limit. This one is the most that `Memory.seen_at` can count, nearly."""


class Traits(NamedTuple):
    slowness: float
    """Scales its pauses. A slow player also gathers more and takes the longer ways down."""
    patience: int
    """The tick at which it quits."""
    logs: int
    first_logs: int
    """Those that it gathers before it makes a pickaxe."""
    early_planks: int
    """The logs with which it makes planks, if it has not needed any by then."""
    first_stone: int
    """The cobblestone that it gathers before it makes a stone pickaxe."""
    pickaxes_at_once: int
    coal: int
    iron_ore: int
    ore_to_smelt: int
    torch_batches: int
    furnace_stone: int
    """The cobblestone with which it makes a furnace, if it has not needed one by then."""
    saves_iron_pickaxe: bool
    leaves_stations: float
    """A chance, as is `sneaks`."""
    sneaks: float
    stairs_down_to: int
    """Below this height it sinks a shaft."""
    iron_level: int
    """The height at which it first tunnels for iron."""
    explores_caves: bool
    search: str
    """`straight` tunnels, `branches` off them, or `holes` in their walls."""


def draw_traits(random: Random, goal: str) -> Traits:
    def about(median: float, spread: float, least: int, most: int) -> int:
        return min(max(round(median * random.lognormvariate(0, spread)), least), most)

    for_diamond = goal == "diamond"
    slowness = min(random.lognormvariate(-0.1, 0.55), 3)
    logs = about(12.5 * slowness**0.3, 0.2, 8, 28) if for_diamond else about(7, 0.3, 5, 14)
    pickaxes = random.choice((1, 2, 3, 3, 3) if for_diamond else (1, 1, 2))
    return Traits(
        slowness=slowness,
        patience=about(21_000, 0.3, 4000, MOST_TICKS),
        logs=logs,
        first_logs=min(random.randint(4, 2 * logs), logs),
        early_planks=random.randint(3, 25),
        first_stone=about(6, 0.6, 3 * pickaxes, 30),
        pickaxes_at_once=pickaxes,
        coal=about(16, 0.5, 3, 60) if for_diamond else about(4, 0.7, 1, 20),
        iron_ore=about(22, 0.4, 8, 50),
        ore_to_smelt=about(4.5 * slowness**0.3, 0.3, 3, 9) if for_diamond else 3,
        torch_batches=random.choice((0, 1, 2, 3, 3, 4, 4, 6)),
        furnace_stone=about(100, 0.6, 8, 300),
        saves_iron_pickaxe=random.random() < 0.15,
        leaves_stations=random.uniform(0.2, 1),
        sneaks=random.choice((0, 0, 0, 0.2)),
        stairs_down_to=random.choices((0, random.randint(50, 62), HEIGHT), (slowness, 3 * slowness, 9))[0],
        iron_level=random.randint(20, 50) if random.random() < 0.08 * slowness else 0,
        explores_caves=random.random() < 0.95,
        search=random.choices(("straight", "branches", "holes"), (1, 1, 10))[0],
    )
