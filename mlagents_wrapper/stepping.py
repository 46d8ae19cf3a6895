"""The wrapper plays an env in one way, by `step_ticks`. This gives that method to an env that lacks it."""

from collections.abc import Sequence
from typing import Any, Protocol

from mlagents_wrapper.encoding.ticks import Played, Tick, read_compass, read_inventory, tick_to_dict
from mlagents_wrapper.tasks import Task


class GameError(RuntimeError):
    """The game crashed or timed out, so minerl returned a placeholder observation."""


class TickStepper(Protocol):
    def step_ticks(self, ticks: Sequence[Tick]) -> Played:
        """Play these ticks, or as many of them as the episode has left."""


def steps_ticks(env: Any) -> bool:
    """Whether the env's own class has `step_ticks`. An inherited one would bypass a subclass's `step`."""
    return "step_ticks" in vars(type(env))


class GymStepper:
    """Plays one episode of a gym or gymnasium env, with MineRL's dicts and one `step` for each tick."""

    def __init__(self, env: Any, task: Task) -> None:
        self._env, self._task = env, task
        self._steps = 0

    def step_ticks(self, ticks: Sequence[Tick]) -> Played:
        inventories, angles, rewards = [], [], []
        for tick in ticks:
            observation, reward, done, max_reached = self._step(tick_to_dict(tick, self._task))
            inventories.append(read_inventory(observation, self._task))
            angles.append(read_compass(observation, self._task))
            rewards.append(float(reward))
            if done:
                break
        return Played(observation["pov"], inventories, angles, rewards, bool(done), bool(max_reached))

    def _step(self, action: dict[str, Any]) -> tuple[Any, float, bool, bool]:
        observation, reward, *flags, info = self._env.step(action)
        info = info or {}
        self._steps += 1
        if "error" in info:
            raise GameError(f"The game failed: {info['error']}")
        if len(flags) == 2:
            terminated, truncated = flags
            return observation, reward, terminated or truncated, truncated and not terminated
        done = flags[0]
        # Minecraft can end the mission on the very tick of gym's limit, and gym then sets no flag.
        out_of_time = self._steps >= self._task.max_steps and reward < self._task.goal_reward
        return observation, reward, done, done and (info.get("TimeLimit.truncated") or out_of_time)
