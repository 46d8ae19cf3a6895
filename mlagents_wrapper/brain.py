"""ML-Agents' description of a brain, and one step of its agents."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from mlagents_wrapper.settings import WrapperSettings
from mlagents_wrapper.support.errors import UserError

MOST_CHANNELS = 16
"""An image axis longer than this is taken for its height or width, and not its channels."""


class CameraResolution(NamedTuple):
    height: int
    width: int
    num_channels: int


class EnvSpaces(NamedTuple):
    """A Gymnasium env's own spaces."""

    observed: Any
    acted: Any


@dataclass
class BrainParameters:
    brain_name: str
    vector_observation_space_size: int
    num_stacked_vector_observations: int
    camera_resolutions: list[CameraResolution]
    vector_action_space_size: list[int]
    """The number of continuous values, if there are any, and then each branch's number of choices."""
    vector_action_descriptions: list[str]
    vector_action_space_type: str
    """`discrete`, `continuous` or `hybrid`. A hybrid action is its values, then an index for each branch."""
    wrapper_settings: WrapperSettings | None = None
    """How the env's observations and actions are encoded."""
    state_size: int = 0
    """The length of each row of `BrainInfo.states`."""
    env_spaces: EnvSpaces | None = field(default=None, repr=False, compare=False)
    """Demonstrations are read in these, as live play is. A model does not store them."""
    action_bounds: list[tuple[float, float] | None] = field(default_factory=list, compare=False)
    """Of each continuous value, if known. A network is scaled to them; actions keep the env's units."""
    vector_observation_descriptions: list[str] = field(default_factory=list, repr=False, compare=False)
    """The name of each feature, for a MineRL task. They follow from the wrapper, so no file stores them."""

    @property
    def number_visual_observations(self) -> int:
        return len(self.camera_resolutions)


@dataclass
class BrainInfo:
    """Every array leads with the agents' axis. `max_reached` marks a `local_done` caused by a time limit."""

    visual_observations: list[np.ndarray]
    vector_observations: np.ndarray
    rewards: np.ndarray
    local_done: np.ndarray
    max_reached: np.ndarray
    agents: list[Hashable]
    previous_vector_actions: np.ndarray
    action_masks: np.ndarray | None = None
    """True for each allowed choice, the branches laid end to end."""
    memories: np.ndarray | None = None
    """Overrides the memory that a recurrent policy keeps for each agent."""
    episode_start: np.ndarray | None = None
    states: np.ndarray | None = None
    """The global state of a multi-agent env, which only a centralised critic sees."""
    recorded_tick: Any = field(default=None, repr=False, compare=False)
    """The MineRL tick behind a `create_brain_info` result, kept so that its episode can be encoded whole."""


@dataclass
class EpisodeRecord:
    seed: int | None
    score: float = 0.0
    steps: int = 0
    last_gain: int = 0
    """The latest step that brought a reward, or more of an item than before."""
    items: set[str] = field(default_factory=set)
    """The milestone items that were reached."""
    info: dict[str, float] = field(default_factory=dict)
    """The numbers in a Gymnasium env's last `info`, or their means over a PettingZoo env's agents."""
    milestones: dict[str, int] = field(default_factory=dict)
    """The tick at which each was reached. This field and those below are kept only for MineRL's tasks."""
    ending: str | None = None
    """`goal`, `death`, `time limit` or `stall`."""
    inventory: dict[str, int] = field(default_factory=dict)
    failed_actions: dict[str, int] = field(default_factory=dict)
    """How often each item action, such as `craft stick`, did nothing."""
    history: list[tuple[int, float, dict[str, int]]] = field(default_factory=list)
    """The tick, score and inventory, at the start and whenever one of the last two changed."""

    def add_reward(self, reward: float) -> None:
        self.score += reward
        if reward:
            self.last_gain = self.steps


class FieldSpec(NamedTuple):
    shape: tuple[int, ...]
    dtype: Any


def is_discrete(brain: BrainParameters) -> bool:
    return brain.vector_action_space_type == "discrete"


def continuous_size(brain: BrainParameters) -> int:
    return 0 if is_discrete(brain) else brain.vector_action_space_size[0]


def branch_sizes(brain: BrainParameters) -> list[int]:
    sizes = brain.vector_action_space_size
    return sizes if is_discrete(brain) else sizes[1:]


def branch_names(brain: BrainParameters) -> list[str]:
    return brain.vector_action_descriptions[continuous_size(brain) :]


def action_fields(values: int, branches: Sequence[int]) -> dict[str, Any]:
    """A brain's description of so many continuous values, and of branches of these sizes."""
    if not values:
        kind = "discrete"
    elif branches:
        kind = "hybrid"
    else:
        kind = "continuous"
    return {
        "vector_action_space_type": kind,
        "vector_action_space_size": [values, *branches] if values else list(branches),
        "vector_action_descriptions": [f"action{i}" for i in range(values + len(branches))],
    }


def settings_of(brain: BrainParameters) -> WrapperSettings:
    return brain.wrapper_settings or WrapperSettings()


def vector_length(brain: BrainParameters) -> int:
    return brain.vector_observation_space_size * brain.num_stacked_vector_observations


def action_column(brain: BrainParameters) -> FieldSpec:
    width = continuous_size(brain) + len(branch_sizes(brain))
    return FieldSpec((width,), np.int32 if is_discrete(brain) else np.float32)


def rows_of(info: BrainInfo, rows: slice) -> BrainInfo:
    parts: dict[str, Any] = {
        name: value[rows] for name, value in vars(info).items() if isinstance(value, np.ndarray | list)
    }
    parts["visual_observations"] = [camera[rows] for camera in info.visual_observations]
    return replace(info, **parts)


def join_agents(infos: Sequence[BrainInfo]) -> BrainInfo:
    """One BrainInfo for the agents of several."""

    def joined(name: str) -> Any:
        parts = [getattr(info, name) for info in infos]
        return None if parts[0] is None else np.concatenate(parts)

    cameras = zip(*(info.visual_observations for info in infos), strict=True)
    return BrainInfo(
        visual_observations=[np.concatenate(camera) for camera in cameras],
        vector_observations=joined("vector_observations"),
        rewards=joined("rewards"),
        local_done=joined("local_done"),
        max_reached=joined("max_reached"),
        agents=[agent for info in infos for agent in info.agents],
        previous_vector_actions=joined("previous_vector_actions"),
        action_masks=joined("action_masks"),
        memories=joined("memories"),
        episode_start=joined("episode_start"),
        states=joined("states"),
    )


def require_same_spaces(found: BrainParameters, expected: BrainParameters, complaint: str) -> None:
    ours, theirs = _spaces(expected), _spaces(found)
    faults = [
        f"{field} should be {value}, and is {theirs[field]}"
        for field, value in ours.items()
        if theirs.get(field, value) != value
    ]
    if faults:
        raise UserError(f"{complaint}: {'; '.join(faults)}.")


def _spaces(brain: BrainParameters) -> dict[str, Any]:
    """The env's arguments are left out: they change the env, and not what a model's numbers mean."""
    wrapper = brain.wrapper_settings or ()
    return {
        "vector_action_space_type": brain.vector_action_space_type,
        "vector_action_space_size": list(brain.vector_action_space_size),
        "vector_observation_space_size": vector_length(brain),
        "camera_resolutions": list(map(tuple, brain.camera_resolutions)),
        **{f"wrapper.{key}": value for key, value in wrapper if key != "env_arguments"},
    }
