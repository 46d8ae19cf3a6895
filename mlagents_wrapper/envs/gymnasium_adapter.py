"""Any Gymnasium env as a brain with one agent, stepped as `MineRLToMLAgentWrapper` is."""

import os
import warnings
from collections.abc import Hashable, Mapping
from typing import Any

import gymnasium
import numpy as np

from mlagents_wrapper.brain import BrainInfo, EpisodeRecord, action_column
from mlagents_wrapper.envs.faults import as_reward, checked_reset, explained
from mlagents_wrapper.envs.spaces import describe_spaces, read_mask, split_observation, to_action
from mlagents_wrapper.settings import WrapperSettings
from mlagents_wrapper.support.errors import UserError

LONGEST_EPISODE = 100_000


@explained
def make(env_id: str, **options: Any) -> gymnasium.Env:
    try:
        with warnings.catch_warnings():
            # An old version may be chosen on purpose, to match the demonstrations.
            warnings.filterwarnings("ignore", ".*is out of date", DeprecationWarning)
            env = gymnasium.make(env_id, disable_env_checker=True, **options)
    except (gymnasium.error.Error, ImportError) as error:
        message = f"{env_id!r} is no MineRL task, and Gymnasium cannot make it: {error}"
        if ":" in env_id and isinstance(error, gymnasium.error.NameNotFound):
            message += " Its module must call gymnasium.register; old gym's does not count."
        raise UserError(message) from None
    if env.spec and env.spec.max_episode_steps:
        return env
    # Without a time limit, one endless episode would use up the budget or hang a test.
    return gymnasium.wrappers.TimeLimit(env, LONGEST_EPISODE)


def make_rendered(env_id: str) -> gymnasium.Env:
    """The env, with its rendered frame added to the observation."""
    os.environ.setdefault("SDL_VIDEODRIVER", "dummy")  # or pygame looks for a display, and complains
    try:
        with warnings.catch_warnings(action="ignore"):
            env = make(env_id, render_mode="rgb_array")
            env.reset()
            frame = np.asarray(env.render())
        picture = gymnasium.spaces.Box(0, 255, (*frame.shape[:2], 3), np.uint8)
        assert picture.contains(frame), "it gives no picture"
    except Exception as error:  # each renderer has its own ways to fail
        raise UserError(f"{env_id} cannot render ({error}).") from None
    both = gymnasium.spaces.Tuple([env.observation_space, picture])
    return gymnasium.wrappers.TransformObservation(env, lambda seen: (seen, env.render()), both)


def short_seed(seed: int | None) -> int | None:
    """Hashes a longer seed to 32 bits, since many envs take no more."""
    if seed is None or 0 <= seed < 2**32:
        return seed
    return int(np.random.SeedSequence(seed).generate_state(1)[0])


class GymnasiumWrapper:
    """Of the settings, only `frame_skip` applies: it repeats each action."""

    @explained
    def __init__(self, env: Any, settings: WrapperSettings, *, env_id: str, agent_id: Hashable = 0) -> None:
        self.env = env
        self._agent_id = agent_id
        self._repeats = settings.frame_skip
        self._observed, self._acted = env.observation_space, env.action_space
        self.brain_parameters = describe_spaces(env_id, self._observed, self._acted, settings)
        self._no_action = np.zeros(*action_column(self.brain_parameters))
        self._all_allowed: np.ndarray | None = None
        self.episode = EpisodeRecord(None)
        self._running = False

    @property
    def episode_limit(self) -> int:
        return self.env.spec.max_episode_steps

    @explained
    def reset(self, seed: int | None = None) -> BrainInfo:
        self.episode = EpisodeRecord(seed)
        self._running = True
        observation, info = checked_reset(self.env.reset(seed=short_seed(seed)))
        return self._brain_info(observation, info, self._no_action, 0.0, False)

    @explained
    def step(self, actions: np.ndarray) -> BrainInfo:
        if not self._running:
            return self.reset()
        decision = np.ravel(actions)
        action = to_action(self._acted, decision)
        if isinstance(self._acted, gymnasium.spaces.Box):
            decision = action.ravel().astype(np.float32)  # report the action after clipping
        total = 0.0
        for _ in range(self._repeats):
            observation, reward, terminated, truncated, info = self.env.step(action)
            self.episode.steps += 1
            total += as_reward(reward)
            if terminated or truncated:
                self._running = False
                break
        self.episode.add_reward(total)
        return self._brain_info(observation, info, decision, total, bool(truncated and not terminated))

    def close(self) -> None:
        self.env.close()

    def _brain_info(
        self, observation: Any, info: Mapping[str, Any], decision: np.ndarray, reward: float, truncated: bool
    ) -> BrainInfo:
        images, vector = split_observation(self._observed, observation)
        mask = read_mask(self._acted, observation, info)
        if mask is None:  # Some envs that have masks give none when an episode ends.
            mask = self._all_allowed
        else:
            self._all_allowed = np.ones_like(mask)
        return BrainInfo(
            visual_observations=[image[None] for image in images],
            vector_observations=vector[None],
            rewards=np.array([reward], np.float32),
            local_done=np.array([not self._running]),
            max_reached=np.array([truncated]),
            agents=[self._agent_id],
            previous_vector_actions=decision[None],
            action_masks=None if mask is None else mask[None],
            episode_start=np.array([self.episode.steps == 0]),
        )
