"""What MineRL's tasks observe, accept as actions, and reward."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace

from mlagents_wrapper.support.errors import UserError, nearest

FRAME_SHAPE = (64, 64, 3)
FIELD_OF_VIEW = 130
"""Degrees, from edge to edge of a frame, in the game and in the dataset."""
TICKS_PER_SECOND = 20
BUTTONS = ("attack", "back", "forward", "jump", "left", "right", "sneak", "sprint")
# The default action branches of the buttons. The buttons of one branch exclude each other.
BUTTON_BRANCHES = {
    "move": ("forward", "back"),
    "strafe": ("left", "right"),
    "jump": ("jump",),
    "pace": ("sprint", "sneak"),
    "attack": ("attack",),
}
CAMERA_AXES = ("pitch", "yaw")
TOOLS = ("wooden_axe", "wooden_pickaxe", "stone_axe", "stone_pickaxe", "iron_axe", "iron_pickaxe")
HELD_ITEMS = ("none", "air", *TOOLS, "other")

# Alphabetical, which is the column order of the 2019 inventory matrix. There is no diamond slot.
# fmt: off
ITEMS = (
    "coal", "cobblestone", "crafting_table", "dirt", "furnace", "iron_axe", "iron_ingot", "iron_ore",
    "iron_pickaxe", "log", "planks", "stick", "stone", "stone_axe", "stone_pickaxe", "torch", "wooden_axe",
    "wooden_pickaxe",
)
# fmt: on

# Verbs in the order that the game applies them; values in the order of the 2019 integer enums.
ITEM_ACTIONS = {
    "place": ("none", "dirt", "stone", "cobblestone", "crafting_table", "furnace", "torch"),
    "equip": ("none", "air", *TOOLS),
    "craft": ("none", "torch", "stick", "planks", "crafting_table"),
    "nearbyCraft": ("none", *TOOLS, "furnace"),
    "nearbySmelt": ("none", "iron_ingot", "coal"),
}

MILESTONES = {
    "log": 1,
    "planks": 2,
    "stick": 4,
    "crafting_table": 4,
    "wooden_pickaxe": 8,
    "cobblestone": 16,
    "furnace": 32,
    "stone_pickaxe": 32,
    "iron_ore": 64,
    "iron_ingot": 128,
    "iron_pickaxe": 256,
    "diamond": 1024,
}


@dataclass(frozen=True)
class Task:
    env_id: str
    max_steps: int
    goal: str
    """What ends an episode in success: an item, `64 logs` or `diamond block`."""
    items: tuple[str, ...] = ()
    """The inventory slots that it observes."""
    item_actions: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    milestones: Mapping[str, int] = field(default_factory=dict)
    """The reward for each item, in the order that a player reaches them."""
    has_compass: bool = False
    dense: bool = False

    @property
    def goal_reward(self) -> int:
        """The reward on the tick that reaches the goal."""
        return 100 if self.has_compass else max(self.milestones.values())

    @property
    def sparse_id(self) -> str:
        return self.env_id.replace("Dense", "")


def _with_dense(task: Task) -> tuple[Task, Task]:
    return task, replace(task, env_id=task.env_id.replace("-v0", "Dense-v0"), dense=True)


_TO_IRON_PICKAXE = {item: reward for item, reward in MILESTONES.items() if item != "diamond"}
_NAVIGATE = Task(
    "MineRLNavigate-v0", 6000, "diamond block", ("dirt",), {"place": ("none", "dirt")}, has_compass=True
)
TASKS = {
    task.env_id: task
    for task in (
        *_with_dense(Task("MineRLObtainDiamond-v0", 18000, "diamond", ITEMS, ITEM_ACTIONS, MILESTONES)),
        *_with_dense(
            Task("MineRLObtainIronPickaxe-v0", 6000, "iron_pickaxe", ITEMS, ITEM_ACTIONS, _TO_IRON_PICKAXE)
        ),
        Task("MineRLTreechop-v0", 8000, "64 logs", milestones={"log": 1}),
        *_with_dense(_NAVIGATE),
        *_with_dense(replace(_NAVIGATE, env_id="MineRLNavigateExtreme-v0")),
    )
}
DEFAULT_ENV = "MineRLObtainDiamond-v0"


def require_same_task(recorded: str, wanted: str) -> None:
    if get_task(recorded).sparse_id != get_task(wanted).sparse_id:
        raise UserError(
            f"The demonstrations are of {recorded}, and the task is {wanted}. Add another task's streams "
            "with `demonstrations.mix`."
        )


def is_minerl(env_id: str) -> bool:
    """Also true of a mistyped MineRL id, which then gets our error. Any other id goes to Gymnasium."""
    return env_id.lower().startswith("minerl")


def get_task(env_id: str) -> Task:
    if env_id in TASKS:
        return TASKS[env_id]
    if "VectorObf" in env_id:
        raise UserError(
            f"{env_id} is the obfuscated (VectorObf) variant, whose actions and inventory are opaque "
            f"vectors. It cannot be trained on; use {env_id.replace('VectorObf', '')}."
        )
    raise UserError(f"Unknown task {env_id!r}. The nearest is {nearest(env_id, TASKS)}.")


def milestones_reached(
    task: Task, seen: Collection[str], score: float, asked_for: Collection[str] = ()
) -> set[str]:
    """The items `seen` in the inventory, and those that account for the rest of the `score`.

    The inventory lags, so an episode's last item may never show, and the diamond has no slot. Where two
    items have the same reward, the one that the agent last `asked_for` counts.
    """
    items = task.milestones.keys() & seen
    unexplained = score - sum(task.milestones[item] for item in items)
    unseen = [item for item in task.milestones if item not in items]
    for item in sorted(unseen, key=lambda item: (-task.milestones[item], item not in asked_for)):
        if task.milestones[item] <= unexplained:
            items.add(item)
            unexplained -= task.milestones[item]
    return items
