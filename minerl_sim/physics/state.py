"""Everything about an episode except its terrain, in one record, so that a tick is one cheap call."""

from typing import Any, TypeAlias

import numpy as np

from minerl_sim.jit import jit
from minerl_sim.rules import BODY, HEALTH, INTERACTION, ITEM_KINDS
from mlagents_wrapper.tasks import BUTTONS

Game: TypeAlias = Any
"""A record of `GAME`."""

ATTACK, BACK, FORWARD, JUMP, LEFT, RIGHT, SNEAK, SPRINT = (1 << bit for bit in range(len(BUTTONS)))
SLOTS = int(INTERACTION.slots)
HAND = 0
"""The selected hotbar slot. No action selects another."""
MAX_DROPS = 128
MAX_UPDATES = 256

GAME = np.dtype(
    [
        ("ticks", "i8"),
        ("rng_state", "u8"),
        # The body. Its position is the bottom centre of its box.
        ("position", "f8", 3),
        ("velocity", "f8", 3),
        ("yaw", "f8"),
        ("pitch", "f8"),
        ("eye_height", "f8"),
        ("on_ground", "?"),
        ("against_wall", "?"),
        ("in_water", "?"),
        ("in_lava", "?"),
        ("sprinting", "?"),
        ("jump_delay", "f8"),
        ("fall_distance", "f8"),
        ("health", "f8"),
        ("food", "f8"),
        ("air", "f8"),
        ("burning", "f8"),
        ("hurt_delay", "f8"),
        # The block being broken: x, y, z and progress from 0 to 1.
        ("crack", "f8", 4),
        ("crack_tool", "i8"),
        ("break_delay", "f8"),
        # The inventory.
        ("slot_item", "i8", SLOTS),
        ("slot_count", "i8", SLOTS),
        ("slot_wear", "i8", SLOTS),
        ("totals", "i8", ITEM_KINDS),
        ("most_held", "i8", ITEM_KINDS),
        ("fuel", "f8"),
        ("inventory_changed", "?"),
        # Dropped items, oldest first.
        ("drop_count", "i8"),
        ("drop_item", "i8", MAX_DROPS),
        ("drop_born", "i8", MAX_DROPS),
        ("drop_position", "f8", (MAX_DROPS, 3)),
        ("drop_velocity", "f8", (MAX_DROPS, 3)),
        # Cells that something may fall or flow into: x, y, z, the tick when due, and the spread left.
        ("update_count", "i8"),
        ("updates", "i8", (MAX_UPDATES, 5)),
    ],
    align=True,
)


def new_game(position: tuple[float, float, float], yaw: float, rng_state: int) -> Game:
    game = np.zeros(1, GAME)[0]
    game["position"], game["yaw"], game["rng_state"] = position, yaw, rng_state
    game["health"], game["food"], game["air"] = HEALTH.full, HEALTH.food, HEALTH.air
    game["eye_height"], game["on_ground"] = BODY.eye_height, True
    return game


def boxed(game: Game) -> np.ndarray:
    """The one-element array that holds a record, which numba takes as an argument far faster."""
    return game.base


@jit
def random_uniform(game: Game) -> float:
    """A number in [0, 1) from the episode's own generator (Knuth's 64-bit LCG)."""
    game.rng_state = game.rng_state * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
    return (game.rng_state >> np.uint64(11)) / 2.0**53
