"""What PPO optimises: its reward signals, and the weights and rates that change over a run."""

import numpy as np

from trainers.extensions import REWARD_SIGNALS, resolve
from trainers.rewards.signal import RewardSignal
from trainers.signal_settings import ExtrinsicSettings
from trainers.trainer import Trainer

# As in ML-Agents.
_FINAL_BETA = 1e-5
_FINAL_EPSILON = 0.1


def reward_signals(trainer: Trainer) -> dict[str, RewardSignal]:
    """A trainer that only acts gets the env's reward alone, so that it reads no demonstrations."""
    chosen = trainer.settings.ppo.active_signals if trainer.training else {"extrinsic": ExtrinsicSettings()}
    signals = {}
    for name, settings in chosen.items():
        signal_class = resolve(REWARD_SIGNALS[name].code)
        signals[name] = signal_class(name, settings, trainer)
    return signals


def scheduled_values(trainer: Trainer, step: int) -> dict[str, np.float32]:
    """The learning rates, the loss's weights and the clip, at this step."""
    settings = trainer.settings.ppo
    progress = trainer.progress(step)

    def toward(initial: float, final: float) -> float:
        return initial + (final - initial) * progress

    beta = settings.beta
    if settings.beta_schedule == "linear":
        beta = toward(beta, min(beta, _FINAL_BETA))
    epsilon = settings.epsilon
    if settings.epsilon_schedule == "linear":
        epsilon = toward(epsilon, min(epsilon, _FINAL_EPSILON))
    clone_strength = settings.clone_kl_strength
    if settings.clone_kl_final_strength is not None:
        clone_strength = toward(clone_strength, settings.clone_kl_final_strength)
    return {
        "rate": trainer.learning_rate(progress),
        "critic_rate": trainer.learning_rate(progress, settings.critic_learning_rate),
        "clone_strength": np.float32(clone_strength),
        "beta": np.float32(beta),
        "epsilon": np.float32(epsilon),
    }


def describe_objectives(trainer: Trainer, follows_clone: bool) -> str:
    settings = trainer.settings.ppo
    parts = []
    for name, signal in settings.active_signals.items():
        parts.append(f"{name} reward (strength {signal.strength:g}, gamma {signal.gamma:g})")
    if settings.pretraining:
        steps = f"{settings.pretraining.steps:,}"
        if 0 < settings.pretraining.steps <= trainer.step:
            steps += ", which are over"
        parts.append(f"pretraining (strength {settings.pretraining.strength:g}, steps {steps})")
    if follows_clone:
        parts.append(f"KL to the clone (strength {settings.clone_kl_strength:g})")
    for name, strength in trainer.settings.optimization.auxiliary_losses.items():
        parts.append(f"auxiliary loss {name} (strength {strength:g})")
    if settings.beta:
        parts.append(f"entropy (beta {settings.beta:g})")
    return "; ".join(parts)
