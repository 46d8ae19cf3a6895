"""MineRL's observation and action spaces, in gymnasium's terms."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from gymnasium import spaces

from mlagents_wrapper.tasks import BUTTONS, FRAME_SHAPE, HELD_ITEMS, Task

_MOST_ITEMS, _MOST_DAMAGE = 2304, 1562


class Enum(spaces.Space[str]):
    """One of a few names."""

    def __init__(self, values: Iterable[str]) -> None:
        super().__init__()
        self.values = tuple(sorted(values))

    @property
    def is_np_flattenable(self) -> bool:
        return False

    def sample(self, mask: Any = None, probability: Any = None) -> str:
        return self.values[self.np_random.integers(len(self.values))]

    def contains(self, x: Any) -> bool:
        return isinstance(x, str) and x in self.values

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Enum) and self.values == other.values

    def __repr__(self) -> str:
        return f"Enum({', '.join(self.values)})"


class ActionSpace(spaces.Dict):
    def noop(self) -> dict[str, Any]:
        action: dict[str, Any] = {key: "none" if isinstance(self[key], Enum) else 0 for key in self.spaces}
        return action | {"camera": np.zeros(2, np.float32)}


def action_space(task: Task) -> ActionSpace:
    parts: dict[str, spaces.Space] = {"camera": spaces.Box(-180, 180, (2,), np.float32)}
    parts |= {button: spaces.Discrete(2) for button in BUTTONS}
    parts |= {verb: Enum(values) for verb, values in task.item_actions.items()}
    return ActionSpace(dict(sorted(parts.items())))


def observation_space(task: Task) -> spaces.Dict:
    def integer(low: int, high: int) -> spaces.Box:
        return spaces.Box(low, high, (), np.int64)

    hand = spaces.Dict(
        damage=integer(-1, _MOST_DAMAGE), maxDamage=integer(-1, _MOST_DAMAGE), type=Enum(HELD_ITEMS)
    )
    return spaces.Dict(
        equipped_items=spaces.Dict(mainhand=hand),
        inventory=spaces.Dict({item: integer(0, _MOST_ITEMS) for item in task.items}),
        pov=spaces.Box(0, 255, FRAME_SHAPE, np.uint8),
    )
