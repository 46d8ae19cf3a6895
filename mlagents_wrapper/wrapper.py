"""A live MineRL environment, or one tick of a recording, as BrainInfo."""

from collections.abc import Hashable, Mapping
from dataclasses import replace
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from mlagents_wrapper.brain import BrainInfo, BrainParameters, CameraResolution, EpisodeRecord, settings_of
from mlagents_wrapper.encoding.actions import branches, decode_actions, encode_actions
from mlagents_wrapper.encoding.episode_log import EpisodeLog
from mlagents_wrapper.encoding.observations import (
    AgentState,
    encode_states,
    initial_state,
    last_state,
    vector_size,
)
from mlagents_wrapper.encoding.ticks import (
    TickActions,
    actions_from_dicts,
    actions_to_dicts,
    read_compass,
    read_inventory,
)
from mlagents_wrapper.settings import WrapperSettings
from mlagents_wrapper.support.errors import UserError
from mlagents_wrapper.tasks import DEFAULT_ENV, FRAME_SHAPE, TASKS, Task, get_task

GivenSettings = WrapperSettings | Mapping[str, Any] | None
_DECODE_CACHE_SIZE = 512
STEEPEST_PITCH = 89.9
"""At exactly 90°, the game fails every nearbyCraft and nearbySmelt."""


class GameError(RuntimeError):
    """The game crashed or timed out, so minerl returned a placeholder observation."""


class RecordedTick(NamedTuple):
    action: TickActions
    state: AgentState


class MineRLToMLAgentWrapper:
    """One gym or gymnasium MineRL env as a brain with one agent.

    The step that ends an episode returns its last observation with `local_done` set. As in ML-Agents, the
    step after that ignores its action and returns the first observation of a new episode.
    `reset_options` go to a gymnasium env's every `reset`.
    """

    def __init__(
        self,
        env: Any,
        settings: GivenSettings = None,
        *,
        env_id: str | None = None,
        agent_id: Hashable = 0,
        reset_options: Mapping[str, Any] | None = None,
    ) -> None:
        self.env = env
        self._task = get_task(env_id or _infer_env_id(env))
        self._settings = WrapperSettings.parse(settings)
        self._agent_id, self._reset_options = agent_id, reset_options
        self.brain_parameters = self.get_brain_params(self._task.env_id, self._settings)
        self.episode = EpisodeRecord(None)
        self._running = False
        # The embedded world can skip drawing the frames that no decision looks at.
        self._skips_drawing = hasattr(env, "step_unseen")
        self._decode = lru_cache(_DECODE_CACHE_SIZE)(self._decoded)

    def reset(self, seed: int | None = None) -> BrainInfo:
        if self._reset_options:
            result = self.env.reset(seed=seed, options=dict(self._reset_options))
        elif seed is None:
            result = self.env.reset()
        elif callable(getattr(self.env, "seed", None)):
            self.env.seed(int(seed))
            result = self.env.reset()
        else:
            result = self.env.reset(seed=int(seed))
        observation = result[0] if isinstance(result, tuple) else result
        self.state = _observe(observation, self._task)
        self.episode, self._running = EpisodeRecord(seed), True
        self._log = EpisodeLog(self.episode, self._task, self.state.inventory[0].tolist())
        return _brain_info(observation, self.state, self._agent_id, self.brain_parameters)

    def step(self, actions: ArrayLike) -> BrainInfo:
        """Play one decision, given as an index for each branch."""
        if not self._running:
            return self.reset()
        task, choices = self._task, tuple(np.ravel(actions).tolist())
        ticks, dicts, asked = self._decode(choices)
        pitch_left = STEEPEST_PITCH - self.state.pitch.item()
        if ticks.camera[0, 0] * len(dicts) > pitch_left:
            ticks = _limit_pitch(pitch_left, ticks)
        inventories: list[list[int]] = []
        angles, rewards, last_inventory = [], [], None
        for index, action in enumerate(dicts, start=1):
            action = action | {"camera": ticks.camera[index - 1].copy()}
            observation, reward, done, max_reached = self._tick(action, seen=index == len(dicts))
            # Only the embedded world promises a new inventory dict on each change. Others may mutate theirs.
            unchanged = self._skips_drawing and inventories and observation.get("inventory") is last_inventory
            inventories.append(inventories[-1] if unchanged else read_inventory(observation, task))
            last_inventory = observation.get("inventory")
            angles.append(read_compass(observation, task))
            rewards.append(reward)
            if done:
                ticks = TickActions(*(column[:index] for column in ticks))
                break
        before, self.state = self.state, last_state(self.state, ticks, inventories, angles, task)
        changed = self.state.inventory is not before.inventory
        if changed and (self.state.most_held > before.most_held).any():
            self.episode.last_gain = self.episode.steps
        if asked or changed or self._log.pending or any(rewards):
            self._log.note(asked, inventories, rewards)
        if done:
            self._log.end(rewards[-1], max_reached)
        self._running = not done
        return _brain_info(
            observation, self.state, self._agent_id, self.brain_parameters,
            sum(rewards), done, max_reached, np.array([choices], np.int32),
        )  # fmt: skip

    def close(self) -> None:
        self.env.close()

    def _decoded(
        self, choices: tuple[int, ...]
    ) -> tuple[TickActions, list[dict[str, Any]], list[tuple[str, str]]]:
        """The decision's ticks as arrays and as dicts, and its item actions."""
        names, sizes = (
            self.brain_parameters.vector_action_descriptions,
            self.brain_parameters.vector_action_space_size,
        )
        if len(choices) != len(sizes):
            raise UserError(f"Expected {len(sizes)} branch indices ({', '.join(names)}), got {len(choices)}.")
        for name, size, index in zip(names, sizes, choices, strict=True):
            if index not in range(size):
                raise UserError(f"The branch {name!r} takes an index from 0 to {size - 1}, got {index!r}.")
        ticks = decode_actions(np.array([choices], np.int32), self._task, self._settings)
        dicts = actions_to_dicts(ticks, self._task)
        asked = [(verb, dicts[0][verb]) for verb in self._task.item_actions if dicts[0][verb] != "none"]
        return ticks, dicts, asked

    def _tick(self, action: dict[str, Any], seen: bool) -> tuple[Any, float, bool, bool]:
        step = self.env.step_unseen if self._skips_drawing and not seen else self.env.step
        observation, reward, *flags, info = step(action)
        self.episode.steps += 1
        if info and "error" in info:
            self._running = False
            raise GameError(f"The game failed: {info['error']}")
        if len(flags) == 2:
            terminated, truncated = flags
            return observation, float(reward), bool(terminated or truncated), truncated and not terminated
        # Minecraft can end the mission on the very tick of gym's limit, and gym then sets no flag.
        truncated = (info or {}).get("TimeLimit.truncated") or (
            self.episode.steps >= self._task.max_steps and reward < self._task.goal_reward
        )
        return observation, float(reward), bool(flags[0]), bool(flags[0] and truncated)

    @staticmethod
    def get_brain_params(env_id: str, settings: GivenSettings = None) -> BrainParameters:
        task, settings = get_task(env_id), WrapperSettings.parse(settings)
        choices = branches(task, settings)
        return BrainParameters(
            brain_name=env_id,
            vector_observation_space_size=vector_size(task, settings),
            num_stacked_vector_observations=1,
            camera_resolutions=[CameraResolution(*FRAME_SHAPE)],
            vector_action_space_size=[len(names) for names in choices.values()],
            vector_action_descriptions=list(choices),
            vector_action_space_type="discrete",
            wrapper_settings=settings,
        )

    @staticmethod
    def create_brain_info(
        ob: Mapping[str, Any],
        agent_id: Hashable,
        brain_params: BrainParameters,
        reward: float | None = 0.0,
        done: bool | None = False,
        info: Mapping[str, Any] | None = None,
        action: Mapping[str, Any] | None = None,
        max_reached: bool | None = False,
        settings: GivenSettings = None,
        *,
        previous: BrainInfo | None = None,
    ) -> BrainInfo:
        """One tick: `ob`, and the MineRL `action` and `reward` that led to it.

        The held tool and the pitch follow from past actions, so pass the tick before as `previous` when a
        policy is to act on the result. `make_demo_buffer` does not need it, since it has the whole episode.
        """
        task = get_task(brain_params.brain_name)
        if settings is not None:
            brain_params = MineRLToMLAgentWrapper.get_brain_params(task.env_id, settings)
        ticks, state = actions_from_dicts([action or {}]), _observe(ob, task)
        if previous is not None and not previous.local_done[0]:
            before, inventory = previous.recorded_tick.state, state.inventory.tolist()
            state = last_state(before, ticks, inventory, state.compass.tolist(), task)
        max_reached = bool(max_reached or (info or {}).get("TimeLimit.truncated"))
        result = _brain_info(
            ob, state, agent_id, brain_params, reward or 0.0, bool(done) or max_reached, max_reached
        )
        return replace(
            result, episode_start=np.array([action is None]), recorded_tick=RecordedTick(ticks, state)
        )

    @staticmethod
    def process_brain_info_through_wrapped_envs(
        env_id: str, brain_info: BrainInfo, settings: GivenSettings = None
    ) -> BrainInfo:
        """A copy of a `create_brain_info` result whose `previous_vector_actions` are branch indices."""
        if brain_info.recorded_tick is None:
            return brain_info
        decisions = encode_actions(
            brain_info.recorded_tick.action, get_task(env_id), WrapperSettings.parse(settings)
        )
        return replace(brain_info, previous_vector_actions=decisions.actions)


def _limit_pitch(degrees: float, ticks: TickActions) -> TickActions:
    """The same ticks, but looking down by no more than `degrees` in all."""
    camera = ticks.camera.copy()
    camera[:, 0] = np.diff(np.minimum(camera[:, 0].cumsum(), max(degrees, 0)), prepend=0)
    return ticks._replace(camera=camera)


def _infer_env_id(env: Any) -> str:
    """The env's task by its id or, for a bare env such as the evaluator's, by the actions that it takes."""
    name = getattr(getattr(env, "unwrapped", env), "env_id", None)
    name = name or getattr(getattr(env, "spec", None), "id", None)
    if name and (name in TASKS or name.startswith("MineRL")):
        return name
    verbs = getattr(getattr(env, "action_space", None), "spaces", ())
    if "camera" not in verbs:
        raise UserError(f"{env!r} does not have MineRL's action dict. If it is a MineRL env, pass env_id.")
    return (
        DEFAULT_ENV if "craft" in verbs else "MineRLNavigate-v0" if "place" in verbs else "MineRLTreechop-v0"
    )


def _observe(observation: Mapping[str, Any], task: Task) -> AgentState:
    return initial_state(np.array(read_inventory(observation, task), int), read_compass(observation, task))


def _brain_info(
    observation: Mapping[str, Any],
    state: AgentState,
    agent_id: Hashable,
    brain: BrainParameters,
    reward: float = 0.0,
    done: bool = False,
    max_reached: bool = False,
    decision: np.ndarray | None = None,
) -> BrainInfo:
    frame = np.array(observation["pov"])
    if frame.shape != FRAME_SHAPE or frame.dtype != np.uint8:
        raise UserError(f"`pov` must be uint8 {FRAME_SHAPE}, got {frame.dtype} {frame.shape}.")
    episode_start = np.array([decision is None])
    if decision is None:
        decision = np.zeros((1, len(brain.vector_action_space_size)), np.int32)
    settings = settings_of(brain)
    return BrainInfo(
        visual_observations=[frame[None]],
        vector_observations=encode_states(state, get_task(brain.brain_name), settings),
        rewards=np.array([reward], np.float32),
        local_done=np.array([done]),
        max_reached=np.array([max_reached]),
        agents=[agent_id],
        previous_vector_actions=decision,
        episode_start=episode_start,
    )
