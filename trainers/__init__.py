"""ML-Agents' trainers on TensorFlow 2. Names load on first use, since TensorFlow takes seconds to import."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from trainers.algorithms.bc import BCTrainer
    from trainers.algorithms.dagger import OnlineBCTrainer
    from trainers.algorithms.ppo import PPOTrainer
    from trainers.data.buffer import Buffer, BufferException
    from trainers.data.from_episodes import make_demo_buffer
    from trainers.demonstrations import demo_to_buffer, get_demo_files, load_demonstration, write_demo
    from trainers.policy import Policy
    from trainers.settings import UnityTrainerException

__all__ = [
    "BCTrainer",
    "Buffer",
    "BufferException",
    "OnlineBCTrainer",
    "PPOTrainer",
    "Policy",
    "UnityTrainerException",
    "demo_to_buffer",
    "get_demo_files",
    "load_demonstration",
    "make_demo_buffer",
    "write_demo",
]
_MODULES = {
    "BCTrainer": "algorithms.bc",
    "Buffer": "data.buffer",
    "BufferException": "data.buffer",
    "OnlineBCTrainer": "algorithms.dagger",
    "PPOTrainer": "algorithms.ppo",
    "Policy": "policy",
    "UnityTrainerException": "settings",
    "demo_to_buffer": "demonstrations",
    "get_demo_files": "demonstrations",
    "load_demonstration": "demonstrations",
    "make_demo_buffer": "data.from_episodes",
    "write_demo": "demonstrations",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
