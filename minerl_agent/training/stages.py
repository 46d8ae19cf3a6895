"""The stages of a run that learn or play."""

import logging
from itertools import count
from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING

import numpy as np

import trainers
from minerl_agent.configuration.run_settings import TRAINING_WORLDS, VALIDATION_WORLDS
from minerl_agent.report.held_out import never_chosen_warning
from minerl_agent.scoring.episodes import play_episodes, summarise
from minerl_agent.train_folder import copy_file
from minerl_agent.training.budget import Deadline
from minerl_agent.training.episode_log import log_episodes
from minerl_agent.training.publishing import kept_first_models, name_of, provenance
from minerl_agent.training.run import Run
from minerl_agent.training.sample_rollouts import write_sample_rollout
from mlagents_wrapper.brain import settings_of
from mlagents_wrapper.support.plain_arguments import Arguments
from mlagents_wrapper.support.progress import progress_bar
from mlagents_wrapper.workers.env_pool import EnvPool
from trainers.data.buffer import Buffer
from trainers.extensions import TRAINERS, resolve
from trainers.loop import play
from trainers.runtime.model_file import model_file, read_stored, write_stored

if TYPE_CHECKING:
    from trainers.trainer import Trainer

log = logging.getLogger("minerl_agent")
_FIRST_VALIDATION_TIME = 0.2
_VALIDATION_MARGIN = 1.5
_FEWEST_WORLDS = 2


def clone(run: Run, demonstrations: Buffer, deadline: Deadline) -> None:
    settings = run.settings
    steps = settings.cloning_steps
    trainer = trainers.BCTrainer(
        run.brain,
        settings.for_cloning(**run.paths("bc")),
        load=run.can_resume("bc"),
        seed=settings.seed,
        demonstrations=demonstrations,
    )
    with progress_bar("Cloning", steps) as show:
        while trainer.step < steps and not trainer.stop_training:
            if trainer.step and deadline.passed():  # however short the time, the clone gets one update
                break
            trainer.update_policy()
            run.after_step("bc", trainer, deadline)
            losses = trainer.stats["Losses/Cloning Loss"][-100:]
            if losses:
                show(min(trainer.step, steps), f"loss {np.mean(losses):.3f}")
    run.save(trainer)
    if deadline.interrupted():
        return
    trainer.write_summary()
    report = trainer.report()
    run.state.held_out = report if "loss" in report else None
    if run.state.held_out is None:
        log.info("No stream was held out, so there is no held-out report.")
    warning = never_chosen_warning(report)
    if warning:
        log.warning("%s", warning)
    run.state.cloned = True
    if trainer.step < steps and not trainer.stop_training:
        run.state.shortened = True
        deadline.say_it_cut(f"cloning, at step {trainer.step:,} of {steps:,}")
    run.folder.write_state(run.state)


def _online_trainer(run: Run, demonstrations: dict[str, Buffer]) -> "Trainer":
    settings = run.settings
    plan = run.plan
    stage = settings.online_stage
    start = run.paths(stage)
    if settings.clones:
        start |= {"init_path": run.folder.stage_model("bc"), "init_weights": "all"}
    parameters = settings.for_trainer(
        max_steps=plan.online_steps,
        critic_warmup_steps=plan.warmup_steps,
        buffer_size=plan.buffer_size,
        **start,
    )
    kind = resolve(TRAINERS[settings.trainer].code)
    return kind.for_run(run.brain, parameters, run.can_resume(stage), settings.seed, demonstrations)


def train_online(run: Run, pool: EnvPool, demonstrations: dict[str, Buffer], deadline: Deadline) -> bool:
    """Learn by playing, with a validation after each round. Returns whether the clock allowed it all."""
    trainer = _online_trainer(run, demonstrations)
    if not trainer.step:
        _keep_first_models(run)
    try:
        in_time = _play_rounds(run, pool, trainer, deadline)
    except BaseException:
        if trainer.updates:  # or the run would leave an untrained model
            _finish(run, trainer)
        raise
    if trainer.step or not run.settings.clones:
        _finish(run, trainer)
    if trainer.stop_training:
        log.info("A callback stopped training at step %s.", f"{trainer.step:,}")
    return in_time


def _keep_first_models(run: Run) -> None:
    """Each stays the run's model until a later one beats it."""
    settings = run.settings
    models = []
    if settings.init_policy and run.init_path:
        models.append(model_file(run.init_path))
    if settings.clones:
        models.append(run.folder.stage_model("bc"))
    for step, model in zip(settings.first_models, models, strict=True):
        _copy_with_arguments(model, run.folder.validated_model(step), settings.wrapper.env_arguments)


def _copy_with_arguments(model: Path, target: Path, arguments: Arguments) -> None:
    """Whichever model wins is then tested in the env that this run played."""
    copy_file(model, target)
    header, arrays, brain = read_stored(target)
    if settings_of(brain).env_arguments != arguments:
        wrapper = settings_of(brain).model_copy(update={"env_arguments": arguments})
        header["brain"]["wrapper_settings"] = wrapper.model_dump(mode="json")
        write_stored(target, header, arrays)


def _play_rounds(run: Run, pool: EnvPool, trainer: "Trainer", deadline: Deadline) -> bool:
    settings = run.settings
    plan = run.plan
    brain = run.brain
    # With a camera, DAgger writes its own sample rollouts.
    renders = settings.trainer == "online_bc" and not brain.camera_resolutions and not brain.state_size
    validates = plan.validation_episodes > 0
    rounds = settings.validation.rounds if validates else 1
    in_time = True
    for step in kept_first_models(settings, run.folder):
        if validates and not _validate(run, pool, trainer, step, deadline.part(_FIRST_VALIDATION_TIME)):
            in_time = False
            validates = False  # what is left of the run is better spent on learning
    validation_seconds = _VALIDATION_MARGIN * run.state.validation_seconds

    for number in range(1, rounds + 1):
        if trainer.stop_training:
            break
        rounds_left = rounds - number + 1
        until = plan.online_steps * number // rounds
        if rounds_left > 1 and trainer.step >= plan.online_steps * (number + 1) // rounds:
            continue  # a resumed run is past this round
        timer = deadline.part(1 / rounds_left, validation_seconds)
        max_ticks = settings.usable_ticks - plan.validation_ticks * rounds_left
        _learn(run, pool, trainer, until, max_ticks, timer, deadline)
        if rounds_left == 1 and trainer.step < until and timer.passed():
            in_time = False
            timer.say_it_cut(f"{TRAINERS[settings.trainer].title}, at step {trainer.step:,} of {until:,}")
        if renders and not deadline.passed():
            renders = write_sample_rollout(trainer, VALIDATION_WORLDS, pool.usage, max_ticks)
        if validates and trainer.step:
            in_time &= _validate(run, pool, trainer, trainer.step, deadline)
    return in_time


def _finish(run: Run, trainer: "Trainer") -> None:
    trainer.write_summary()
    run.save(trainer)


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
        for result in play(pool, trainer.policy, trainer, max_ticks, stop=stop):
            log_episodes(run.folder.run / run.settings.online_stage, trainer.step, result.finished.values())
            run.state.served |= pool.served
            run.after_step(run.settings.online_stage, trainer, deadline)
            note = ""
            if trainer.reward_buffer:
                note = f"{run.state.backend} score {fmean(trainer.reward_buffer):.1f}{caveat}"
            show(trainer.step, note)
    if until == run.plan.online_steps and not timer.passed() and not trainer.stop_training:
        trainer.learn_from_remainder()
    run.save(trainer)


def _validate(run: Run, pool: EnvPool, trainer: "Trainer", step: int, deadline: Deadline) -> bool:
    """Scores the trainer's present model, or one of the first. Returns False if time or ticks ran out."""
    settings = run.settings
    plan = run.plan
    state = run.state
    if any(validation["step"] == step for validation in state.validations):
        return True
    name = name_of(settings, step)
    # Fewer are left if an earlier try at this validation was interrupted.
    affordable = (settings.usable_ticks - pool.usage.ticks) // plan.episode_ticks
    if affordable < min(plan.validation_episodes, _FEWEST_WORLDS):
        log.warning("budget.max_ticks leaves too few ticks to validate %s.", name)
        return False
    # A stored run whose validations were cut at `stall_ticks` goes on that way, so that its scores compare.
    if not state.validations:
        state.whole_validations = True
    stall_ticks = None if state.whole_validations else settings.pool.stall_ticks
    model = run.folder.validated_model(step)
    policy = trainer.policy
    if step != trainer.step:
        policy = trainers.Policy.load(model, precision=settings.optimization.precision)

    worlds = range(VALIDATION_WORLDS, VALIDATION_WORLDS + min(plan.validation_episodes, affordable))
    began = deadline.elapsed
    episodes = None
    if not deadline.passed():  # starting the envs is slow, and would be wasted
        episodes = play_episodes(
            pool, policy, worlds, "Validating", deadline.passed, settings.usable_ticks, stall_ticks or np.inf
        )
    if not episodes:
        deadline.say_it_cut(f"the validation of {name}")
        return False
    if step > 0:
        policy.about |= provenance(state) | {"trainer": settings.online_stage, "step": step}
        trainer.export_model(model)
    summary = summarise(episodes, settings.env)
    state.validations.append({"step": step, **summary})
    state.validation_seconds = deadline.elapsed - began
    run.folder.write_state(state)
    score = f"{summary['mean_score']:.1f} over {len(worlds)} worlds"
    log.info("Validation on %s: %s scores %s.", state.backend, name, score)
    for callback in trainer.callbacks:
        callback.on_validation(trainer, summary)
    return True


def _truncation_caveat(run: Run) -> str:
    """Such scores are lower than a test's, which plays whole episodes."""
    ticks = run.settings.pool.stall_ticks
    return f" (episodes cut short after {ticks:,} ticks with no gain)" if ticks else ""
