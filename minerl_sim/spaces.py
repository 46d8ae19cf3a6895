"""MineRL's observation and action spaces, in gymnasium's terms."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from gymnasium import spaces

from mlagents_wrapper.tasks import BUTTONS, FRAME_SHAPE, HELD_ITEMS, Task

_MAX_ITEMS, _MAX_DAMAGE = 2304, 1562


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


class Scalar(spaces.Box):
    """Accepts any bit width, because minerl declares 32 bits and returns 64."""

    def contains(self, x: Any) -> bool:
        x = np.asarray(x)
        return (
            x.shape == ()
            and np.can_cast(x.dtype, self.dtype, "same_kind")
            and bool(self.low <= x <= self.high)
        )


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
    parts: dict[str, spaces.Space] = {"pov": spaces.Box(0, 255, FRAME_SHAPE, np.uint8)}
    if task.has_compass:
        parts["compass"] = spaces.Dict(angle=Scalar(-180, 180, (), np.float32))
    if task.items:
        parts["inventory"] = spaces.Dict({item: Scalar(0, _MAX_ITEMS, (), np.int32) for item in task.items})
    if "equip" in task.item_actions:
        wear = {key: Scalar(-1, _MAX_DAMAGE, (), np.int64) for key in ("damage", "maxDamage")}
        parts["equipped_items"] = spaces.Dict(mainhand=spaces.Dict({**wear, "type": Enum(HELD_ITEMS)}))
    return spaces.Dict(dict(sorted(parts.items())))
