"""A live MineRL environment, or one tick of a recording, as BrainInfo."""

from collections.abc import Hashable, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from mlagents_wrapper.brain import BrainInfo, BrainParameters, CameraResolution, EpisodeRecord, settings_of
from mlagents_wrapper.encoding.actions import branches, encode_actions
from mlagents_wrapper.encoding.decisions import decision_decoder, limit_pitch
from mlagents_wrapper.encoding.episode_log import EpisodeLog
from mlagents_wrapper.encoding.observations import AgentState, LiveEncoder, initial_state, vector_size
from mlagents_wrapper.encoding.ticks import (
    Played,
    TickActions,
    actions_from_dicts,
    actions_to_dicts,
    plain_ticks,
    read_compass,
    read_inventory,
)
from mlagents_wrapper.settings import WrapperSettings
from mlagents_wrapper.support.errors import UserError
from mlagents_wrapper.tasks import DEFAULT_ENV, FRAME_SHAPE, TASKS, Task, get_task

GivenSettings = WrapperSettings | Mapping[str, Any] | None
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
        # The embedded world plays a whole decision without dicts, or at least skips drawing the frames that
        # no decision looks at. Its subclasses and wrappers get every tick, since they may change `step`.
        self._plays_decisions = "step_ticks" in vars(type(env))
        self._skips_drawing = hasattr(env, "step_unseen")
        self._decode = decision_decoder(self._task.env_id, self._settings)

    @property
    def state(self) -> AgentState:
        return self._encoder.state()

    @state.setter
    def state(self, state: AgentState) -> None:
        self._encoder = LiveEncoder(state, self._task, self._settings)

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
        given = (self._reset_options or {}).get("inventory")
        self._log = EpisodeLog(self.episode, self._task, self._encoder.inventory, given)
        return _brain_info(observation["pov"], self._encoder, self._agent_id, self.brain_parameters)

    def step(self, actions: ArrayLike) -> BrainInfo:
        """Play one decision, given as an index for each branch."""
        if not self._running:
            return self.reset()
        encoder, decision = self._encoder, self._decode(tuple(np.asarray(actions).ravel().tolist()))
        if decision.pitch > (pitch_left := STEEPEST_PITCH - encoder.pitch):
            decision = limit_pitch(decision, max(pitch_left, 0))
        if self._plays_decisions:
            played = self.env.step_ticks(decision.ticks)
            self.episode.steps += len(played.rewards)
        else:
            played = self._play(decision.actions)
        pov, inventories, angles, rewards, done, max_reached = played
        before = encoder.inventory
        if encoder.advance(decision.ticks, inventories, angles[-1]):
            self.episode.last_gain = self.episode.steps
        if decision.asked or encoder.inventory is not before or self._log.pending or any(rewards):
            self._log.note(decision.asked, inventories, rewards)
        if done:
            self._log.end(rewards[-1], max_reached)
        self._running = not done
        return _brain_info(
            pov, encoder, self._agent_id, self.brain_parameters,
            sum(rewards), done, max_reached, decision.choices.copy(),
        )  # fmt: skip

    def close(self) -> None:
        self.env.close()

    def _play(self, actions: TickActions) -> Played:
        task, dicts = self._task, actions_to_dicts(actions, self._task)
        inventories: list[list[int]] = []
        angles, rewards, last_inventory = [], [], None
        for action in dicts:
            action["camera"] = action["camera"].copy()
            observation, reward, done, max_reached = self._tick(action, seen=action is dicts[-1])
            # Only the embedded world promises a new inventory dict on each change. Others may mutate theirs.
            unchanged = self._skips_drawing and inventories and observation.get("inventory") is last_inventory
            inventories.append(inventories[-1] if unchanged else read_inventory(observation, task))
            last_inventory = observation.get("inventory")
            angles.append(read_compass(observation, task))
            rewards.append(reward)
            if done:
                break
        return Played(observation["pov"], inventories, angles, rewards, done, max_reached)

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
        encoder = LiveEncoder(state, task, settings_of(brain_params))
        if previous is not None and not previous.local_done[0]:
            encoder = LiveEncoder(previous.recorded_tick.state, task, settings_of(brain_params))
            encoder.advance(plain_ticks(ticks), state.inventory.tolist(), state.compass.item())
        max_reached = bool(max_reached or (info or {}).get("TimeLimit.truncated"))
        result = _brain_info(
            ob["pov"], encoder, agent_id, brain_params, reward or 0.0, bool(done) or max_reached, max_reached
        )
        return replace(
            result,
            episode_start=np.array([action is None]),
            recorded_tick=RecordedTick(ticks, encoder.state()),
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
    pov: ArrayLike,
    encoder: LiveEncoder,
    agent_id: Hashable,
    brain: BrainParameters,
    reward: float = 0.0,
    done: bool = False,
    max_reached: bool = False,
    decision: np.ndarray | None = None,
) -> BrainInfo:
    frame = np.array(pov)
    if frame.shape != FRAME_SHAPE or frame.dtype != np.uint8:
        raise UserError(f"`pov` must be uint8 {FRAME_SHAPE}, got {frame.dtype} {frame.shape}.")
    episode_start = np.array([decision is None])
    if decision is None:
        decision = np.zeros((1, len(brain.vector_action_space_size)), np.int32)
    return BrainInfo(
        visual_observations=[frame[None]],
        vector_observations=encoder.vector(),
        rewards=np.array([reward], np.float32),
        local_done=np.array([done]),
        max_reached=np.array([max_reached]),
        agents=[agent_id],
        previous_vector_actions=decision,
        episode_start=episode_start,
    )
