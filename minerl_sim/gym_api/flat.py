"""The world for other libraries' agents: our encoder's observations, and our codec's discrete actions."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import gymnasium
import numpy as np
from gymnasium import spaces

from minerl_sim.env import Step, WorldEnv
from minerl_sim.saved_state import SavedState
from mlagents_wrapper.brain import BrainInfo
from mlagents_wrapper.encoding.observations import AgentState, encode_states
from mlagents_wrapper.encoding.ticks import Played, Tick
from mlagents_wrapper.settings import WrapperSettings
from mlagents_wrapper.stepping import steps_ticks
from mlagents_wrapper.support.errors import UserError
from mlagents_wrapper.tasks import FRAME_SHAPE, TICKS_PER_SECOND, Task
from mlagents_wrapper.wrapper import GivenSettings, MineRLToMLAgentWrapper

_THUMBNAIL_SIDE = 16
_LOWEST_FEATURE = -1  # a compass that points behind
_LOWEST_RECKONING = -1.5  # a diagonal walk, with two keys held
_HIGHEST_FEATURE = 6  # the count of a full inventory
_MOVES = {
    "attack": {"attack": 1},
    "forward": {"forward": 1},
    "back": {"back": 1},
    "hop": {"forward": 1, "jump": 1},
    "tunnel": {"forward": 1, "attack": 1},
    "left": {"camera": [0, -10]},
    "right": {"camera": [0, 10]},
    "up": {"camera": [-10, 0]},
    "down": {"camera": [10, 0]},
}


class FlatState(NamedTuple):
    world: SavedState
    agent: AgentState


class _Relay:
    """Stands between the env and the codec, which takes no `reset` options and returns no `info`."""

    def __init__(self, env: Any) -> None:
        self.env = env
        self.first_observation: Any = None
        self.info: dict[str, Any] = {}

    def reset(self) -> Any:
        observation = self.first_observation
        if observation is None:  # the codec resets by itself when stepped past an episode's end
            raise RuntimeError("No episode is running. Call reset() first.")
        self.first_observation = None
        return observation

    def step(self, action: Any) -> Step:
        result = self.env.step(action)
        self.info = result[-1]
        return result


class _BareWorldRelay(_Relay):
    """With no wrapper in between that must see every tick, the world plays a whole decision at once."""

    def step_ticks(self, ticks: Sequence[Tick]) -> Played:
        self.info = self.env.info()
        return self.env.step_ticks(ticks)


def _one_branch(task: Task) -> dict[str, Any]:
    items = {
        f"{verb} {item}": {verb: item} for verb, names in task.item_actions.items() for item in names[1:]
    }
    return {"act": _MOVES | items}


def _thumbnail(frame: np.ndarray) -> np.ndarray:
    side = _THUMBNAIL_SIDE
    scale = len(frame) // side
    rows = frame.reshape(side, scale, -1).sum(axis=1, dtype=np.float32)
    return rows.reshape(side * side, scale, -1).sum(axis=1).ravel() / (255 * scale**2)


class FlatWrapper(gymnasium.Wrapper, gymnasium.utils.RecordConstructorArgs):
    """One step is one decision, of `frame_skip` ticks. docs/reference/world-api.md has the arguments."""

    def __init__(
        self,
        env: gymnasium.Env,
        observation: str = "flat",
        discrete: bool = False,
        settings: GivenSettings = None,
    ) -> None:
        gymnasium.utils.RecordConstructorArgs.__init__(
            self, observation=observation, discrete=discrete, settings=settings
        )
        super().__init__(env)
        world = env.unwrapped
        if not isinstance(world, WorldEnv):
            raise UserError(f"FlatWrapper takes an env of the embedded world, not {env}.")
        parsed = WrapperSettings.parse(settings)
        if discrete and not parsed.action_set:
            parsed = WrapperSettings.parse(parsed.model_dump() | {"action_set": _one_branch(world.task)})
        self._world = world
        self._settings = parsed
        self._form = observation
        self._relay = _BareWorldRelay(env) if steps_ticks(env) else _Relay(env)
        self._codec = MineRLToMLAgentWrapper(self._relay, parsed, env_id=world.env_id)
        self.metadata = {**env.metadata, "render_fps": TICKS_PER_SECOND / parsed.frame_skip}

        sizes = self._codec.brain_parameters.vector_action_space_size
        if discrete and len(sizes) > 1:
            raise UserError(f"discrete=True needs an action_set of one branch, and this has {len(sizes)}.")
        self.action_space = spaces.MultiDiscrete(sizes) if len(sizes) > 1 else spaces.Discrete(sizes[0])
        features = self._codec.brain_parameters.vector_observation_space_size
        bounds = _LOWEST_RECKONING if parsed.dead_reckoning else _LOWEST_FEATURE, _HIGHEST_FEATURE
        frame = spaces.Box(0, 255, FRAME_SHAPE, np.uint8)
        forms: dict[str, spaces.Space] = {
            "flat": spaces.Box(*bounds, (features + _THUMBNAIL_SIDE**2 * FRAME_SHAPE[-1],)),
            "pixels": frame,
            "dict": spaces.Dict(pov=frame, vector=spaces.Box(*bounds, (features,))),
        }
        if observation not in forms:
            raise UserError(f"observation cannot be {observation!r}. Use one of: {', '.join(forms)}.")
        self.observation_space = forms[observation]

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        self._relay.first_observation, info = self.env.reset(seed=seed, options=options)
        return self._observe(self._codec.reset()), info

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        result = self._codec.step(action)
        truncated = bool(result.max_reached[0])
        terminated = bool(result.local_done[0]) and not truncated
        return self._observe(result), float(result.rewards[0]), terminated, truncated, self._relay.info

    def save_state(self) -> FlatState:
        """The world's state, and what the encoder remembers of the episode."""
        return FlatState(self._world.save_state(), self._codec.state)

    def restore_state(self, state: FlatState) -> tuple[Any, dict[str, Any]]:
        if not isinstance(state, FlatState):
            raise UserError(f"restore_state takes what this wrapper saved, not a {type(state).__name__}.")
        self._relay.first_observation, info = self._world.restore_state(state.world)
        first = self._codec.reset()
        self._codec.state = state.agent
        first.vector_observations = encode_states([state.agent], self._world.task, self._settings)
        return self._observe(first), info

    def _observe(self, step: BrainInfo) -> Any:
        frame, vector = step.visual_observations[0][0], step.vector_observations[0]
        if self._form == "flat":
            return np.concatenate([vector, _thumbnail(frame)])
        return frame if self._form == "pixels" else {"pov": frame, "vector": vector}


def make_flat(env_id: str, render_mode: str | None = None, **arguments: Any) -> FlatWrapper:
    return FlatWrapper(WorldEnv(env_id, render_mode), **arguments)
