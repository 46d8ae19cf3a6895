"""Any Gymnasium env as a brain with one agent, stepped as `MineRLToMLAgentWrapper` is."""

import math
import numbers
import random
from collections import deque
from collections.abc import Hashable, Iterator, Mapping
from itertools import islice
from typing import Any

import numpy as np

from mlagents_wrapper.brain import BrainInfo, EpisodeRecord, action_column
from mlagents_wrapper.envs.action_spaces import as_taken, read_mask, to_action
from mlagents_wrapper.envs.faults import as_reward, checked_reset, explained, naming_the_step
from mlagents_wrapper.envs.making import LONGEST_EPISODE, time_limit
from mlagents_wrapper.envs.observation_spaces import ObservationMap
from mlagents_wrapper.envs.spaces import describe_spaces
from mlagents_wrapper.settings import WrapperSettings

_MOST_INFO_NUMBERS = 200


def seed_episode(seed: int | None) -> int | None:
    """Seeds the global generators, which many envs draw from. Returns the seed to give the env's `reset`."""
    if seed is None:
        return None
    if not 0 <= seed < 2**32:  # many envs take no more than 32 bits
        seed = int(np.random.SeedSequence(seed).generate_state(1)[0])
    random.seed(seed)
    np.random.seed(seed)
    return seed


def numbers_in(info: Mapping[Any, Any], prefix: str = "") -> Iterator[tuple[str, float]]:
    """Each single number or flag, by a path such as `achievements/collect_wood`."""
    for key, value in info.items():
        if isinstance(value, np.ndarray) and value.size == 1:
            value = value.item()
        if isinstance(value, Mapping):
            yield from numbers_in(value, f"{prefix}{key}/")
        elif isinstance(value, numbers.Real | np.bool_) and math.isfinite(value):
            yield f"{prefix}{key}", float(value)


def kept_numbers(info: Mapping[Any, Any]) -> dict[str, float]:
    return dict(islice(numbers_in(info), _MOST_INFO_NUMBERS))


class GymnasiumWrapper:
    """It repeats each action `frame_skip` times, and shows the last `frame_stack` frames, oldest first."""

    @explained
    def __init__(self, env: Any, settings: WrapperSettings, *, env_id: str, agent_id: Hashable = 0) -> None:
        self.env = env
        self._agent_id = agent_id
        self._repeats = settings.frame_skip
        self._acted = env.action_space
        self.brain_parameters = describe_spaces(env_id, env.observation_space, self._acted, settings)
        self._observations = ObservationMap(env.observation_space, settings.ignored_observations)
        self._stack = settings.frame_stack
        self._recent_frames: deque[list[np.ndarray]] = deque(maxlen=self._stack)
        self._no_action = np.zeros(*action_column(self.brain_parameters))
        self._all_allowed: np.ndarray | None = None
        self.episode = EpisodeRecord(None)
        self._running = False

    @property
    def episode_limit(self) -> int:
        return time_limit(self.env) or LONGEST_EPISODE

    @explained
    def reset(self, seed: int | None = None) -> BrainInfo:
        self.episode = EpisodeRecord(seed)
        self._running = True
        self._recent_frames.clear()
        observation, info = checked_reset(self.env.reset(seed=seed_episode(seed)))
        return self._brain_info(observation, info, self._no_action, 0.0, False)

    @explained
    def step(self, actions: np.ndarray) -> BrainInfo:
        if not self._running:
            return self.reset()
        action = to_action(self._acted, np.ravel(actions))
        decision = as_taken(self._acted, np.ravel(actions))
        total = 0.0
        for _ in range(self._repeats):
            observation, reward, terminated, truncated, info = self.env.step(action)
            self.episode.steps += 1
            total += as_reward(reward)
            if terminated or truncated:
                self._running = False
                self.episode.info = kept_numbers(info)
                break
        self.episode.add_reward(total)
        return self._brain_info(observation, info, decision, total, bool(truncated and not terminated))

    def close(self) -> None:
        self.env.close()

    def _brain_info(
        self, observation: Any, info: Mapping[str, Any], decision: np.ndarray, reward: float, truncated: bool
    ) -> BrainInfo:
        with naming_the_step(self.episode):
            frames, vector = self._observations.split(observation)
        mask = read_mask(self._acted, observation, info)
        if mask is None:  # Some envs that have masks give none when an episode ends.
            mask = self._all_allowed
        else:
            self._all_allowed = np.ones_like(mask)
        return BrainInfo(
            visual_observations=self._stacked(frames),
            vector_observations=vector,
            rewards=np.array([reward], np.float32),
            local_done=np.array([not self._running]),
            max_reached=np.array([truncated]),
            agents=[self._agent_id],
            previous_vector_actions=decision[None],
            action_masks=None if mask is None else mask[None],
            episode_start=np.array([self.episode.steps == 0]),
        )

    def _stacked(self, frames: list[np.ndarray]) -> list[np.ndarray]:
        """An episode's first frame stands in for those before it."""
        self._recent_frames.append([frame.copy() for frame in frames])  # an env may draw over its array
        while len(self._recent_frames) < self._stack:
            self._recent_frames.append(self._recent_frames[0])
        return [np.concatenate(camera, axis=-1) for camera in zip(*self._recent_frames, strict=True)]
