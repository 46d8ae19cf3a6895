"""A PettingZoo parallel env as a brain with several agents, which share one policy."""

from collections.abc import Hashable, Mapping
from dataclasses import replace
from pkgutil import resolve_name
from statistics import fmean
from typing import Any

import numpy as np

from mlagents_wrapper.brain import BrainInfo, EpisodeRecord, action_column, branch_sizes
from mlagents_wrapper.envs.action_spaces import as_taken, read_mask, to_action
from mlagents_wrapper.envs.faults import as_reward, checked_reset, explained, naming_the_step
from mlagents_wrapper.envs.gymnasium_adapter import kept_numbers, seed_episode
from mlagents_wrapper.envs.making import LONGEST_EPISODE
from mlagents_wrapper.envs.observation_spaces import ObservationMap
from mlagents_wrapper.envs.spaces import describe_spaces
from mlagents_wrapper.settings import WrapperSettings
from mlagents_wrapper.support.errors import UserError


@explained
def make(env_id: str, settings: WrapperSettings) -> Any:
    try:
        factory = resolve_name(env_id)
    except (ImportError, AttributeError, ValueError, TypeError) as error:
        raise UserError(f"{env_id!r} should name a function that makes a PettingZoo env: {error}") from None
    return factory(**settings.env_arguments.as_dict())


class PettingZooWrapper:
    """A step has a row for each agent that is playing or has just ended. The score is their mean return."""

    @explained
    def __init__(self, env: Any, settings: WrapperSettings, *, env_id: str, agent_id: Hashable = 0) -> None:
        self.env = env
        self._number = agent_id
        self._names = list(env.possible_agents)
        for key in ("frame_skip", "frame_stack"):
            if getattr(settings, key) > 1:
                raise UserError(f"wrapper.{key} must be 1 for {env_id}, which has several agents.")
        settings.require_unset(["gymnasium_wrappers"], f"{env_id} has several agents")
        self._observed, self._acted = env.observation_space(self._names[0]), env.action_space(self._names[0])
        brain = describe_spaces(env_id, self._observed, self._acted, settings)
        for name in self._names:
            for found, shared in (
                (env.observation_space(name), self._observed),
                (env.action_space(name), self._acted),
            ):
                if found != shared:
                    raise UserError(
                        f"The agents of {env_id} share one policy, so they need the same spaces. "
                        f"{self._names[0]} has {shared}, and {name} has {found}."
                    )
        self._observations = ObservationMap(self._observed, settings.ignored_observations)
        state_space = getattr(env, "state_space", None)
        self._states = None if state_space is None else ObservationMap(state_space)
        own_size = self._states.vector_size if self._states else 0
        joined_size = brain.vector_observation_space_size * len(self._names)
        self.brain_parameters = replace(brain, state_size=own_size or joined_size)
        self.episode_limit = getattr(env.unwrapped, "max_cycles", None) or LONGEST_EPISODE
        self.episode = EpisodeRecord(None)
        self._masked = False

    @explained
    def reset(self, seed: int | None = None) -> BrainInfo:
        self.episode = EpisodeRecord(seed)
        self._last_numbers: dict[str, list[float]] = {}
        observations, infos = checked_reset(self.env.reset(seed=seed_episode(seed)))
        return self._brain_info(observations, infos, {}, {}, {})

    @explained
    def step(self, actions: np.ndarray) -> BrainInfo:
        """`actions` has a row for each agent in the last BrainInfo."""
        decided = {
            name: row for name, row in zip(self._shown, actions, strict=True) if name in self.env.agents
        }
        observations, rewards, terminated, _, infos = self.env.step(
            {name: to_action(self._acted, row) for name, row in decided.items()}
        )
        self.episode.steps += 1
        rewards = {name: as_reward(reward) for name, reward in rewards.items()}
        self.episode.add_reward(sum(rewards.values()) / len(self._names))
        taken = {name: as_taken(self._acted, row) for name, row in decided.items()}
        step = self._brain_info(observations, infos, taken, rewards, terminated)
        for name, done in zip(self._shown, step.local_done, strict=True):
            if done:
                self._note_last_info(infos.get(name, {}))
        return step

    def _note_last_info(self, info: Mapping[Any, Any]) -> None:
        """The episode keeps each number's mean over the agents that gave it."""
        for key, value in kept_numbers(info).items():
            self._last_numbers.setdefault(key, []).append(value)
            self.episode.info[key] = fmean(self._last_numbers[key])

    def close(self) -> None:
        self.env.close()

    def _brain_info(
        self,
        observations: Mapping[Any, Any],
        infos: Mapping[Any, Any],
        decided: Mapping[Any, np.ndarray],
        rewards: Mapping[Any, float],
        terminated: Mapping[Any, bool],
    ) -> BrainInfo:
        self._shown = shown = list(dict.fromkeys([*decided, *self.env.agents]))
        with naming_the_step(self.episode):
            seen = [self._observations.split(observations[name]) for name in shown]
        images = [frames for frames, _ in seen]
        vectors = [vector[0] for _, vector in seen]
        out_of_time = self.episode.steps >= self.episode_limit
        done = np.array([out_of_time or name not in self.env.agents for name in shown])
        masks = [read_mask(self._acted, observations[name], infos.get(name, {})) for name in shown]
        no_action = np.zeros(*action_column(self.brain_parameters))
        state = self._state(dict(zip(shown, vectors, strict=True)))
        return BrainInfo(
            visual_observations=[np.concatenate(camera) for camera in zip(*images, strict=True)],
            vector_observations=np.array(vectors),
            rewards=np.array([rewards.get(name, 0) for name in shown], np.float32),
            local_done=done,
            max_reached=done & [not terminated.get(name) for name in shown],
            agents=[(self._number, name) for name in shown],
            previous_vector_actions=np.array([decided.get(name, no_action) for name in shown]),
            action_masks=self._masks(masks),
            episode_start=np.array([name not in decided for name in shown]),
            states=np.tile(state, (len(shown), 1)),
        )

    def _state(self, vectors: Mapping[Any, np.ndarray]) -> np.ndarray:
        """The env's global state, or else every agent's vector, with zeros for agents that have left."""
        if self._states and self._states.vector_size:
            _, vectors_of_state = self._states.split(self.env.state())
            return vectors_of_state[0]
        absent = np.zeros(self.brain_parameters.vector_observation_space_size, np.float32)
        return np.concatenate([vectors.get(name, absent) for name in self._names])

    def _masks(self, masks: list[np.ndarray | None]) -> np.ndarray | None:
        self._masked |= any(mask is not None for mask in masks)
        if not self._masked:
            return None
        everything = np.ones(sum(branch_sizes(self.brain_parameters)), bool)
        return np.array([everything if mask is None else mask for mask in masks])
