"""The stages of a run that learn or play."""

import logging
from itertools import count
from statistics import fmean
from typing import TYPE_CHECKING

import numpy as np

import trainers
from minerl_agent.configuration.run_settings import TRAINING_WORLDS, VALIDATION_WORLDS
from minerl_agent.report.held_out import never_chosen_warning
from minerl_agent.scoring.episodes import play_episodes, summarise
from minerl_agent.training.budget import Deadline
from minerl_agent.training.run import Run
from minerl_agent.training.sample_rollouts import write_sample_rollout
from mlagents_wrapper.support.progress import progress_bar
from mlagents_wrapper.workers.env_pool import EnvPool
from trainers.data.buffer import Buffer
from trainers.extensions import TRAINERS, resolve
from trainers.loop import play

if TYPE_CHECKING:
    from trainers.trainer import Trainer

log = logging.getLogger("minerl_agent")
_FIRST_VALIDATION_TIME = 0.2
_VALIDATION_MARGIN = 1.5


def clone(run: Run, demonstrations: Buffer, deadline: Deadline) -> None:
    settings, steps = run.settings, run.plan.cloning_steps
    trainer = trainers.BCTrainer(
        run.brain,
        run.parameters("bc", **dict(settings.cloning or {}) | {"max_steps": steps}),
        load=run.can_resume("bc"),
        seed=settings.seed,
        demonstrations=demonstrations,
    )
    with progress_bar("Cloning", steps) as show:
        while trainer.step < steps and not (trainer.step and deadline.passed()) and not trainer.stop_training:
            trainer.update_policy()
            run.after_step("bc", trainer, deadline)
            if losses := trainer.stats["Losses/Cloning Loss"][-100:]:
                show(min(trainer.step, steps), f"loss {np.mean(losses):.3f}")
    run.save(trainer)
    if deadline.interrupted():
        return
    trainer.write_summary()
    report = trainer.report()
    run.state.held_out = report if "loss" in report else None
    if run.state.held_out is None:
        log.info("No stream was held out, so there is no held-out report.")
    if warning := never_chosen_warning(report):
        log.warning("%s", warning)
    run.state.cloned = True
    run.state.shortened |= trainer.step < steps and not trainer.stop_training
    run.folder.write_state(run.state)


def _online_trainer(run: Run, demonstrations: dict[str, Buffer]) -> "Trainer":
    settings, plan, stage = run.settings, run.plan, run.settings.online_stage
    start = {"init_path": run.model_of("bc"), "init_weights": "all"} if settings.clones else {}
    parameters = run.parameters(
        stage,
        max_steps=plan.online_steps,
        critic_warmup_steps=plan.warmup_steps,
        buffer_size=plan.buffer_size,
        **start,
    )
    kind = resolve(TRAINERS[settings.trainer].code)
    return kind.for_run(run.brain, parameters, run.can_resume(stage), settings.seed, demonstrations)


def train_online(run: Run, pool: EnvPool, demonstrations: dict[str, Buffer], deadline: Deadline) -> bool:
    """Learn by playing, with a validation after each round. Returns whether the clock allowed it all."""
    settings, plan, trainer = run.settings, run.plan, _online_trainer(run, demonstrations)
    # With a camera, DAgger writes its own sample rollouts.
    renders = (
        settings.trainer == "online_bc" and not run.brain.camera_resolutions and not run.brain.state_size
    )
    rounds, in_time = settings.validation.rounds if plan.validation_episodes else 1, True
    validates, validation_seconds = plan.validation_episodes > 0, 0.0
    try:
        if validates and settings.clones and not trainer.step:
            timer = deadline.part(_FIRST_VALIDATION_TIME)
            _validate(run, pool, trainer, timer)
            validates = not timer.passed()  # with so little time, it is better spent on learning
            validation_seconds = _VALIDATION_MARGIN * timer.elapsed * validates
        for number in range(1, rounds + 1):
            if trainer.stop_training:
                break
            rounds_left, until = rounds - number + 1, plan.online_steps * number // rounds
            if trainer.step >= plan.online_steps * (number + 1) // rounds and rounds_left > 1:
                continue  # a resumed run is past this round
            timer = deadline.part(1 / rounds_left, validation_seconds)
            max_ticks = settings.usable_ticks - plan.validation_ticks * rounds_left
            _learn(run, pool, trainer, until, max_ticks, timer, deadline)
            in_time = trainer.step >= until or not timer.passed()
            if renders and not deadline.passed():
                renders = write_sample_rollout(trainer, VALIDATION_WORLDS, pool.usage, max_ticks)
            if validates and trainer.step:
                _validate(run, pool, trainer, deadline)
    except BaseException:
        if trainer.step:
            _finish(run, trainer)
        raise
    if trainer.step or not settings.clones:
        _finish(run, trainer)
    if trainer.stop_training:
        log.info("A callback stopped training at step %s.", f"{trainer.step:,}")
    _say_what_was_validated(run, trainer.step, deadline)
    return in_time and not deadline.passed()


def _finish(run: Run, trainer: "Trainer") -> None:
    trainer.write_summary()
    run.save(trainer)


def _say_what_was_validated(run: Run, step: int, deadline: Deadline) -> None:
    if not (run.plan.validation_episodes and (best := run.best_validation())):
        return
    last, latest = run.state.validations[-1]["step"], run.model_of(run.settings.online_stage)
    if last:
        log.info("The best on validation is %s.", _name(run, best["step"]))
    if step > last:
        fate = f"It is kept as {latest}" if last else "It is taken as this run's model, unchecked"
        limit = "timeout_minutes" if deadline.passed() else "max_ticks"
        remedy = "--resume" if deadline.interrupted() else f"--resume with a larger budget.{limit}"
        log.warning("%s was not validated. %s; %s validates it.", _name(run, step), fate, remedy)


def _learn(
    run: Run,
    pool: EnvPool,
    trainer: "Trainer",
    until: int,
    max_ticks: int,
    timer: Deadline,
    deadline: Deadline,
) -> None:
    def stop() -> bool:
        return trainer.step >= until or timer.passed()

    if stop() or pool.usage.ticks >= max_ticks:
        return
    # Counting from the ticks spent gives each round, and each resumed run, new worlds.
    first_world = TRAINING_WORLDS + (run.settings.seed << 32) + pool.usage.ticks
    pool.start(count(first_world), run.settings.pool.stall_ticks or np.inf)
    caveat = _truncation_caveat(run)
    with progress_bar(TRAINERS[run.settings.trainer].title, run.plan.online_steps) as show:
        for _ in play(pool, trainer.policy, trainer, max_ticks, stop=stop):
            run.state.served |= pool.served
            run.after_step(run.settings.online_stage, trainer, deadline)
            recent = trainer.reward_buffer
            show(trainer.step, f"{run.state.backend} score {fmean(recent):.1f}{caveat}" if recent else "")
    run.save(trainer)


def _validate(run: Run, pool: EnvPool, trainer: "Trainer", deadline: Deadline) -> None:
    plan, state, max_ticks = run.plan, run.state, run.settings.usable_ticks
    done_before = any(validation["step"] == trainer.step for validation in state.validations)
    if done_before or pool.usage.ticks + plan.validation_ticks > max_ticks or deadline.passed():
        return
    worlds = range(VALIDATION_WORLDS, VALIDATION_WORLDS + plan.validation_episodes)
    limits = max_ticks, run.settings.pool.stall_ticks or np.inf
    if episodes := play_episodes(pool, trainer.policy, worlds, "Validating", deadline.passed, *limits):
        trainer.policy.about |= {
            "trainer": run.settings.online_stage if trainer.step else "offline_bc",
            "step": trainer.step,
        }
        trainer.export_model(run.validated_model(trainer.step))
        summary = summarise(episodes, run.settings.env)
        state.validations.append({"step": trainer.step, **summary})
        run.folder.write_state(state)
        score = f"{summary['mean_score']:.1f} over {len(worlds)} worlds{_truncation_caveat(run)}"
        log.info("Validation on %s: %s scores %s.", state.backend, _name(run, trainer.step), score)
        for callback in trainer.callbacks:
            callback.on_validation(trainer, summary)


def _truncation_caveat(run: Run) -> str:
    """Such scores are lower than a test's, which plays whole episodes."""
    ticks = run.settings.pool.stall_ticks
    return f" (episodes cut short after {ticks:,} ticks with no gain)" if ticks else ""


def _name(run: Run, step: int) -> str:
    return f"{TRAINERS[run.settings.trainer].title} at step {step:,}" if step else "the clone"
