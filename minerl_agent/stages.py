"""The two learning stages of a run."""

import logging
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

import trainers
from minerl_agent.budget import Deadline, Plan
from minerl_agent.evaluation import play_episodes, summarise
from minerl_agent.settings import TRAINING_WORLDS, VALIDATION_WORLDS, RunSettings
from minerl_agent.train_folder import RunState, TrainFolder
from mlagents_wrapper.brain import BrainParameters
from mlagents_wrapper.dataset.loading import Demonstrations
from mlagents_wrapper.env_pool import EnvPool
from mlagents_wrapper.progress import progress_bar
from trainers.demo_loader import cached_buffer
from trainers.loop import play
from trainers.model_file import MODEL_NAME

if TYPE_CHECKING:
    from trainers.trainer import Trainer

log = logging.getLogger("minerl_agent")
_SECONDS_BETWEEN_CHECKPOINTS = 60
_RECENT_EPISODES = 50


@dataclass
class Run:
    settings: RunSettings
    brain: BrainParameters
    plan: Plan
    folder: TrainFolder
    state: RunState

    @property
    def clone_path(self) -> Path:
        return self.folder.run / "bc" / MODEL_NAME

    def parameters(self, stage: str, **changes: Any) -> tuple[Any, bool]:
        """A trainer's parameters, and whether it has something to resume from."""
        folder = self.folder.run / stage
        return self.settings.for_trainer(model_path=folder, summary_path=folder, **changes), (
            folder / MODEL_NAME
        ).exists()

    def label(self, trainer: "Trainer") -> None:
        state = self.state
        trainer.policy.about |= {"backend": state.backend, "data_origin": state.data_origin}

    def save(self, trainer: "Trainer") -> None:
        self.label(trainer)
        self.folder.write_state(self.state)
        trainer.save_model()


def clone(run: Run, demonstrations: Demonstrations, deadline: Deadline) -> None:
    settings, steps = run.settings, run.plan.cloning_steps
    parameters, load = run.parameters("bc", **dict(settings.cloning or {}) | {"max_steps": steps})
    buffer = cached_buffer(demonstrations, settings.sequence_length if settings.use_recurrent else 1)
    trainer = trainers.BCTrainer(run.brain, parameters, load=load, seed=settings.seed, demonstrations=buffer)
    next_save = Deadline(_SECONDS_BETWEEN_CHECKPOINTS)
    with progress_bar("Cloning", steps) as show:
        while trainer.step < steps and not deadline.passed():
            trainer.time_used = deadline.used
            trainer.update_policy()
            if losses := trainer.stats["Losses/Cloning Loss"][-100:]:
                show(min(trainer.step, steps), f"loss {np.mean(losses):.3f}")
            if next_save.passed():
                run.save(trainer)
                next_save = Deadline(_SECONDS_BETWEEN_CHECKPOINTS)
    trainer.write_summary()
    run.state.shortened |= trainer.step < steps
    run.save(trainer)
    if held_out := trainer.evaluate():
        run.state.held_out = held_out._asdict()
        accuracy = ", ".join(f"{branch} {share:.1%}" for branch, share in held_out.accuracy.items())
        log.info("Loss on held-out streams: %.3f. Held-out accuracy: %s.", held_out.loss, accuracy)
    else:
        log.info("No stream was held out, so there is no held-out loss.")
    run.state.cloned = True
    run.folder.write_state(run.state)


def improve(run: Run, pool: EnvPool, deadline: Deadline) -> Path:
    """Run PPO. Returns the model that did best on validation, or the last one if there was none."""
    settings, plan, state = run.settings, run.plan, run.state
    start = {"init_path": run.clone_path} if settings.clones else {}
    parameters, load = run.parameters(
        "ppo", max_steps=plan.ppo_steps, critic_warmup_steps=plan.warmup_steps, **start
    )
    trainer = trainers.PPOTrainer(run.brain, _RECENT_EPISODES, parameters, load=load, seed=settings.seed)
    pool.ticks = state.ticks
    run.label(trainer)
    if settings.clones and not trainer.step:
        _validate(run, pool, trainer, deadline)
    rounds = settings.validation.rounds if plan.validation_episodes else 1
    for number in range(1, rounds + 1):
        until = plan.ppo_steps * number // rounds
        if trainer.step < until and not deadline.passed():
            reserved = plan.validation_ticks * (rounds - number + 1)
            _learn(run, pool, trainer, until, settings.budget.max_ticks - reserved, deadline)
        if trainer.step and (number == rounds or trainer.step < plan.ppo_steps * (number + 1) // rounds):
            _validate(run, pool, trainer, deadline)
    state.ticks = pool.ticks
    state.shortened |= deadline.passed()
    trainer.write_summary()
    run.save(trainer)
    if not state.validations:
        return parameters.model_path / MODEL_NAME
    best = max(reversed(state.validations), key=lambda validation: validation["mean_score"])
    log.info("The best on validation is %s.", _name(best["step"]))
    return _validated_path(run, best["step"])


def _learn(
    run: Run, pool: EnvPool, trainer: "Trainer", until: int, max_ticks: int, deadline: Deadline
) -> None:
    # Counting from the ticks spent gives each round, and each resumed run, new worlds.
    pool.start(
        count(TRAINING_WORLDS + (run.settings.seed << 32) + pool.ticks), run.settings.stall_ticks or np.inf
    )
    next_save = Deadline(_SECONDS_BETWEEN_CHECKPOINTS)
    with progress_bar("PPO", run.plan.ppo_steps) as show:
        for _ in play(pool, trainer.policy, trainer, max_ticks):
            trainer.time_used = deadline.used
            recent = trainer.reward_buffer
            show(trainer.step, f"{run.state.backend} score {sum(recent) / len(recent):.1f}" if recent else "")
            if trainer.step >= until or deadline.passed():
                break
            if next_save.passed():
                run.state.ticks = pool.ticks
                run.save(trainer)
                next_save = Deadline(_SECONDS_BETWEEN_CHECKPOINTS)
    run.state.ticks = pool.ticks
    run.save(trainer)


def _validate(run: Run, pool: EnvPool, trainer: "Trainer", deadline: Deadline) -> None:
    plan, state = run.plan, run.state
    affordable = pool.ticks + plan.validation_ticks <= run.settings.budget.max_ticks
    done_before = any(validation["step"] == trainer.step for validation in state.validations)
    if not plan.validation_episodes or not affordable or done_before or deadline.passed():
        return
    worlds = range(VALIDATION_WORLDS, VALIDATION_WORLDS + plan.validation_episodes)
    episodes = play_episodes(pool, trainer.policy, worlds, "Validating", deadline.passed)
    state.ticks = pool.ticks
    if episodes:
        trainer.policy.save(_validated_path(run, trainer.step))
        state.validations.append({"step": trainer.step, **summarise(episodes, run.settings.env)})
        score = state.validations[-1]["mean_score"]
        log.info(
            "Validation on %s: %s scores %.1f over %d worlds.",
            state.backend,
            _name(trainer.step),
            score,
            len(worlds),
        )
    run.folder.write_state(state)


def _validated_path(run: Run, step: int) -> Path:
    return run.folder.run / "validated" / f"{step}.npz"


def _name(step: int) -> str:
    return f"PPO at step {step:,}" if step else "the clone"
