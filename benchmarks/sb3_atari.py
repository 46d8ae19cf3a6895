"""Stable-Baselines3's PPO from scratch on Atari, with the settings that its authors tuned for that."""

import time
from typing import Any

import torch
from stable_baselines3 import PPO
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.env_util import make_atari_env
from stable_baselines3.common.vec_env import VecEnv, VecFrameStack


class Deadline(BaseCallback):
    def __init__(self, seconds: float) -> None:
        super().__init__()
        self._seconds = seconds
        self._start = time.monotonic()

    def share_left(self) -> float:
        return max(1 - (time.monotonic() - self._start) / self._seconds, 0)

    def _on_step(self) -> bool:
        return self.share_left() > 0


def make_envs(env_id: str, count: int, seed: int, **wrapper: Any) -> VecEnv:
    arguments = {"frameskip": 1, "repeat_action_probability": 0}
    return VecFrameStack(make_atari_env(env_id, count, seed, env_kwargs=arguments, wrapper_kwargs=wrapper), 4)


def train(env_id: str, frame_skip: int, seconds: float, seed: int) -> PPO:
    """Its schedules run by the clock, so that they end when its time does."""
    deadline = Deadline(seconds)
    model = PPO(
        "CnnPolicy",
        make_envs(env_id, 8, 1000 * seed, frame_skip=frame_skip),
        learning_rate=lambda _: 2.5e-4 * deadline.share_left(),
        clip_range=lambda _: 0.1 * deadline.share_left(),
        n_steps=128,
        n_epochs=4,
        batch_size=256,
        ent_coef=0.01,
        seed=seed,
    )
    # PyTorch's convolutions are quicker this way on a CPU.
    model.policy.to(memory_format=torch.channels_last)
    return model.learn(10**9, deadline)


def scores(model: PPO, env_id: str, frame_skip: int, worlds: range) -> list[float]:
    """Of whole games, with the rewards unclipped."""
    env = make_envs(env_id, 1, 0, frame_skip=frame_skip, terminal_on_life_loss=False, clip_reward=False)
    totals = []
    for world in worlds:
        env.seed(world)
        observation = env.reset()
        info: dict[str, Any] = {}
        while "episode" not in info:
            observation, _, _, (info,) = env.step(model.predict(observation)[0])
        totals.append(info["episode"]["r"])
    return totals
