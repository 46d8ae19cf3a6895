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
from mlagents_wrapper.encoding.observations import (
    AgentState,
    encode_states,
    feature_names,
    initial_state,
    next_state,
    vector_size,
)
from mlagents_wrapper.encoding.ticks import (
    TickActions,
    actions_from_dicts,
    plain_ticks,
    read_compass,
    read_inventory,
)
from mlagents_wrapper.settings import GYMNASIUM_KEYS, WrapperSettings
from mlagents_wrapper.stepping import GymStepper, TickStepper, steps_ticks
from mlagents_wrapper.support.errors import UserError
from mlagents_wrapper.tasks import DEFAULT_ENV, FRAME_SHAPE, TASKS, get_task

GivenSettings = WrapperSettings | Mapping[str, Any] | None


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
        self._agent_id = agent_id
        self._reset_options = dict(reset_options or {})
        self.brain_parameters = self.get_brain_params(self._task.env_id, self._settings)
        self.episode = EpisodeRecord(None)
        self._running = False
        self._decode = decision_decoder(self._task.env_id, self._settings)

    def reset(self, seed: int | None = None) -> BrainInfo:
        observation = _reset(self.env, seed, self._reset_options)
        inventory = read_inventory(observation, self._task)
        self.state = initial_state(inventory, read_compass(observation, self._task))
        self.episode = EpisodeRecord(seed)
        self._log = EpisodeLog(self.episode, self._task, inventory, self._reset_options.get("inventory"))
        self._stepper: TickStepper = self.env if steps_ticks(self.env) else GymStepper(self.env, self._task)
        self._running = True
        return self._brain_info(observation["pov"])

    def step(self, actions: ArrayLike) -> BrainInfo:
        """Play one decision, given as an index for each branch."""
        if not self._running:
            return self.reset()
        decision = self._decode(tuple(np.asarray(actions).ravel().tolist()))
        ticks = limit_pitch(decision, self.state.pitch)
        self._running = False  # If the game fails, the next step begins a new episode.
        played = self._stepper.step_ticks(ticks)
        self._running = not played.done

        most_held = self.state.most_held
        for tick, counts, angle in zip(ticks, played.inventories, played.angles, strict=False):
            self.state = next_state(self.state, tick, counts, angle, self._task)
        self.episode.steps += len(played.rewards)
        if self.state.most_held != most_held:
            self.episode.last_gain = self.episode.steps
        self._log.note(decision.asked, played.inventories, played.rewards)
        if played.done:
            self._log.end(played.rewards[-1], played.max_reached)

        info = self._brain_info(played.pov, sum(played.rewards), played.done, played.max_reached)
        info.previous_vector_actions[:] = decision.choices
        return info

    def close(self) -> None:
        self.env.close()

    def _brain_info(
        self, pov: ArrayLike, reward: float = 0.0, done: bool = False, max_reached: bool = False
    ) -> BrainInfo:
        vectors = encode_states([self.state], self._task, self._settings)
        info = _one_agent(self.brain_parameters, self._agent_id, pov, vectors, reward, done, max_reached)
        info.episode_start = np.array([self.episode.steps == 0])
        return info

    @staticmethod
    def get_brain_params(env_id: str, settings: GivenSettings = None) -> BrainParameters:
        task, settings = get_task(env_id), WrapperSettings.parse(settings)
        settings.require_unset(GYMNASIUM_KEYS, f"it is for Gymnasium's envs, and {env_id} is MineRL's")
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
            vector_observation_descriptions=feature_names(task, settings),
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
        ticks = actions_from_dicts([action or {}])
        inventory, compass = read_inventory(ob, task), read_compass(ob, task)
        if previous is None or previous.local_done[0]:
            state = initial_state(inventory, compass)
        else:
            state = next_state(previous.recorded_tick.state, plain_ticks(ticks)[0], inventory, compass, task)
        vectors = encode_states([state], task, settings_of(brain_params))
        max_reached = bool(max_reached or (info or {}).get("TimeLimit.truncated"))
        done = bool(done) or max_reached
        result = _one_agent(brain_params, agent_id, ob["pov"], vectors, reward or 0.0, done, max_reached)
        result.episode_start = np.array([action is None])
        result.recorded_tick = RecordedTick(ticks, state)
        return result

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
    if "craft" in verbs:
        return DEFAULT_ENV
    return "MineRLNavigate-v0" if "place" in verbs else "MineRLTreechop-v0"


def _reset(env: Any, seed: int | None, options: Mapping[str, Any]) -> Mapping[str, Any]:
    """The first observation of a gym env, which has a `seed` method, or of a gymnasium env."""
    if options:
        result = env.reset(seed=seed, options=dict(options))
    elif seed is None:
        result = env.reset()
    elif callable(getattr(env, "seed", None)):
        env.seed(int(seed))
        result = env.reset()
    else:
        result = env.reset(seed=int(seed))
    return result[0] if isinstance(result, tuple) else result


def _one_agent(
    brain: BrainParameters,
    agent_id: Hashable,
    pov: ArrayLike,
    vectors: np.ndarray,
    reward: float,
    done: bool,
    max_reached: bool,
) -> BrainInfo:
    frame = np.array(pov)
    if frame.shape != FRAME_SHAPE or frame.dtype != np.uint8:
        raise UserError(f"`pov` must be uint8 {FRAME_SHAPE}, got {frame.dtype} {frame.shape}.")
    return BrainInfo(
        visual_observations=[frame[None]],
        vector_observations=vectors,
        rewards=np.array([reward], np.float32),
        local_done=np.array([done]),
        max_reached=np.array([max_reached]),
        agents=[agent_id],
        previous_vector_actions=np.zeros((1, len(brain.vector_action_space_size)), np.int32),
    )
