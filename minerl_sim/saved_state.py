"""A moment of an episode, to go back to."""

import copy
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from minerl_sim.physics.state import GAME, Game


@dataclass(frozen=True, eq=False)
class SavedState:
    """What `save_state` returns. It is no stored format: only the same version can restore it."""

    env_id: str
    attributes: dict[str, Any] = field(repr=False)


def copy_episode(attributes: dict[str, Any], game: Game) -> dict[str, Any]:
    """A deep copy in which `game` is still backed by an array, as compiled code needs."""
    box = np.zeros(1, GAME)
    box[0] = game
    return copy.deepcopy(attributes, {id(game): box[0]})
