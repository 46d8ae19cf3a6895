"""MineRL's dicts in Gymnasium's own spaces, which its wrappers and vector envs can handle."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium import spaces

from minerl_sim.env import Observation, WorldEnv
from minerl_sim.spaces import Enum, Scalar
from mlagents_wrapper.support.errors import UserError
from mlagents_wrapper.tasks import HELD_ITEMS


def _standard(space: spaces.Space) -> Any:
    if isinstance(space, spaces.Dict):
        return spaces.Dict({key: _standard(part) for key, part in space.items()})
    if isinstance(space, Enum):
        return spaces.Discrete(len(space.values))
    if isinstance(space, Scalar):  # declare the 64 bits that are returned
        wide = np.float64 if space.low.dtype.kind == "f" else np.int64
        return spaces.Box(space.low.item(), space.high.item(), (), wide)
    return space


def _name_of(verb: str, value: Any, names: tuple[str, ...]) -> str:
    if isinstance(value, str):
        return value
    if np.ndim(value) or value not in range(len(names)):
        raise UserError(f"{verb} cannot be {value!r}. Use an index into, or one of: {', '.join(names)}.")
    return names[int(value)]


class StandardEnv(WorldEnv):
    """Each name is an index: into `task.item_actions[verb]`, where 0 is none, or into HELD_ITEMS."""

    def __init__(self, env_id: str, render_mode: str | None = None) -> None:
        super().__init__(env_id, render_mode)
        self.action_space = _standard(self.action_space)
        self.observation_space = _standard(self.observation_space)

    def _advance(self, action: Mapping[str, Any]) -> tuple[float, bool, bool]:
        verbs = self.task.item_actions
        names = {verb: _name_of(verb, action[verb], verbs[verb]) for verb in verbs if verb in action}
        return super()._advance({**action, **names})

    def _inventory_observation(self, totals: list[int], held: int) -> Observation:
        observation = super()._inventory_observation(totals, held)
        if "equipped_items" in observation:
            hand = observation["equipped_items"]["mainhand"]
            hand["type"] = np.int64(HELD_ITEMS.index(hand["type"]))
        return observation
