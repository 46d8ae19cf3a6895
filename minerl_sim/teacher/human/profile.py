"""Play-style parameters, sampled for each episode. The ranges are tuned by `benchmarks/human_play.py`."""

from random import Random
from typing import NamedTuple

from minerl_sim.grid import HEIGHT

MAX_TICKS = 32_000
"""Human-style episodes ignore the task's time limit, but ticks must fit `Memory.seen_at`'s int16."""


class Profile(NamedTuple):
    slowness: float
    """Scales its pauses. A slow player also gathers more and takes the longer ways down."""
    quit_tick: int
    """The tick at which it quits."""
    logs: int
    first_logs: int
    """The logs that it gathers before it makes a pickaxe."""
    early_planks: int
    """The log count at which it makes planks, even if it needs none yet."""
    first_stone: int
    """The cobblestone that it gathers before it makes a stone pickaxe."""
    pickaxes_at_once: int
    coal: int
    iron_ore: int
    ore_to_smelt: int
    torch_batches: int
    furnace_stone: int
    """The cobblestone count at which it makes a furnace, even if it needs none yet."""
    saves_iron_pickaxe: bool
    leave_station_prob: float
    sneak_prob: float
    stairs_down_to: int
    """Below this height it digs a shaft instead of stairs."""
    iron_level: int
    """The height at which it first tunnels for iron."""
    explores_caves: bool
    search: str
    """`straight` tunnels, `branches` off them, or `holes` in their walls."""


def sample_profile(random: Random, goal: str) -> Profile:
    def lognormal(median: float, spread: float, minimum: int, maximum: int) -> int:
        return min(max(round(median * random.lognormvariate(0, spread)), minimum), maximum)

    for_diamond = goal == "diamond"
    slowness = min(random.lognormvariate(-0.1, 0.55), 3)
    logs = lognormal(12.5 * slowness**0.3, 0.2, 8, 28) if for_diamond else lognormal(7, 0.3, 5, 14)
    pickaxes = random.choice((1, 2, 3, 3, 3) if for_diamond else (1, 1, 2))
    return Profile(
        slowness=slowness,
        quit_tick=lognormal(21_000, 0.3, 4000, MAX_TICKS),
        logs=logs,
        first_logs=min(random.randint(4, 2 * logs), logs),
        early_planks=random.randint(3, 25),
        first_stone=lognormal(6, 0.6, 3 * pickaxes, 30),
        pickaxes_at_once=pickaxes,
        coal=lognormal(16, 0.5, 3, 60) if for_diamond else lognormal(4, 0.7, 1, 20),
        iron_ore=lognormal(22, 0.4, 8, 50),
        ore_to_smelt=lognormal(4.5 * slowness**0.3, 0.3, 3, 9) if for_diamond else 3,
        torch_batches=random.choice((0, 1, 2, 3, 3, 4, 4, 6)),
        furnace_stone=lognormal(100, 0.6, 8, 300),
        saves_iron_pickaxe=random.random() < 0.15,
        leave_station_prob=random.uniform(0.2, 1),
        sneak_prob=random.choice((0, 0, 0, 0.2)),
        stairs_down_to=random.choices((0, random.randint(50, 62), HEIGHT), (slowness, 3 * slowness, 9))[0],
        iron_level=random.randint(20, 50) if random.random() < 0.08 * slowness else 0,
        explores_caves=random.random() < 0.95,
        search=random.choices(("straight", "branches", "holes"), (1, 1, 10))[0],
    )
