"""The training run: demonstrations, cloning, PPO, and the model that comes of them."""

import logging
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

from minerl_agent.configuration.backends import Setup, setup_for_training
from minerl_agent.configuration.flags import Flags
from minerl_agent.configuration.run_settings import RunSettings
from minerl_agent.resources.interruption import Interruption
from minerl_agent.resources.pools import describe_env, open_pool
from minerl_agent.resources.usage import SavedUsage
from minerl_agent.train_folder import RunState, TrainFolder
from minerl_agent.training.budget import Deadline, make_plan, require_training
from minerl_agent.training.demonstrations import check_demonstrations, load_buffer
from minerl_agent.training.heartbeat import keeping_alive
from minerl_agent.training.preflight.footprint import require_room_to_train
from minerl_agent.training.preflight.resuming import resumed_state
from minerl_agent.training.preflight.stored_shapes import with_stored_shapes
from minerl_agent.training.run import Run
from minerl_agent.training.stages import clone, train_online
from trainers.runtime.model_file import model_file, read_stored
from trainers.settings import require_fit_with

log = logging.getLogger("minerl_agent")
# Shares of the time that is left when each stage begins. What remains at the end is for saving.
_USABLE_TIME, _FIRST_HEARTBEAT_TIME, _CLONING_TIME = 0.9, 0.5, 0.5


def train_model(flags: Flags, resume: bool = False) -> dict[str, Any]:
    setup, interruption = setup_for_training(flags), Interruption()
    setup = setup._replace(settings=with_stored_shapes(setup.settings, flags, resume))
    settings, folder = setup.settings, TrainFolder(setup.settings.train_dir)
    brain, episode_limit = describe_env(setup, settings.wrapper)
    require_fit_with(settings, brain)
    plan = make_plan(settings, setup.backend != "none", episode_limit)
    require_training(settings, plan, setup.backend != "none")
    require_room_to_train(setup, brain, plan, resume)
    with folder.locked(), ExitStack() as undo:
        state = resumed_state(folder, setup) if resume else None
        if state is None:
            state = RunState(backend=setup.backend, settings=settings.model_dump(mode="json"))
            if settings.init_path:
                about = read_stored(model_file(settings.init_path)).header["about"]
                state.data_origin = str(about.get("data_origin", "none"))
            check_demonstrations(setup, brain)
            settings = _with_moved_init_path(settings, folder.run, undo.enter_context(folder.new_run(state)))
        deadline = Deadline(_USABLE_TIME * 60 * settings.budget.timeout_minutes, interruption, state.seconds)
        run = Run(settings, brain, plan, folder, state, deadline, flags.on_progress)
        complete = _run_stages(run, setup, deadline, interruption)
        if not complete and not interruption():
            log.warning("The clock cut this run short. budget.timeout_minutes sets it.")
        if run.publish(complete):
            log.info("The model is %s. TensorBoard: tensorboard --logdir %s", folder.model, folder.run)
        else:
            log.info(
                "This run was cut short, so %s, from a run that got further, stays. Its own is in %s.",
                folder.model,
                folder.run,
            )
    if interruption():
        log.info("Stopped and saved. The same command with --resume goes on from here.")
        raise SystemExit(128 + interruption.signal_number)
    extra = {"extra_steps": state.extra_steps} if state.extra_steps else {}
    return (
        extra
        | {
            "backend": setup.backend,
            "env": settings.env,
            "env_steps": state.ticks,
            "demo_steps": state.demo_steps,
            "seconds": round(deadline.elapsed, 1),
        }
        | ({"held_out": state.held_out} if settings.clones else {})
    )


def _with_moved_init_path(settings: RunSettings, moved: Path, to: Path | None) -> RunSettings:
    """`init_path` may name a model of the run that has just been put aside."""
    if not (to and settings.init_path and settings.init_path.resolve().is_relative_to(moved.resolve())):
        return settings
    return settings.model_copy(
        update={"init_path": to / settings.init_path.resolve().relative_to(moved.resolve())}
    )


def _run_stages(run: Run, setup: Setup, deadline: Deadline, interruption: Interruption) -> bool:
    """Returns whether neither the clock nor a signal cut the plan short."""
    settings, state, budget = run.settings, run.state, run.settings.budget
    improves = run.plan.online_steps > 0 or not settings.clones
    with ExitStack() as cleanup:
        if setup.backend != "none":
            limit = budget.max_instances if setup.counts_instances else None
            ledger = cleanup.enter_context(closing(SavedUsage(run.folder, state, budget.max_ticks, limit)))
            pool = cleanup.enter_context(open_pool(setup, settings.wrapper, settings.pool.num_envs, ledger))
        clones = settings.clones and not state.cloned
        paths = dict.fromkeys(settings.online_demo_paths * improves + [settings.cloned_path] * clones)
        with ExitStack() as waiting:
            if setup.counts_instances or (setup.backend == "minerl" and paths and improves):
                waiting.enter_context(
                    keeping_alive(run, pool, deadline.part(_FIRST_HEARTBEAT_TIME), setup.counts_instances)
                )
            buffers = {path: load_buffer(run, setup, path, deadline) for path in paths}
            cleanup.enter_context(interruption.deferred())
            if clones:
                timer = deadline.part(
                    _CLONING_TIME if improves else 1, spent=state.stage_seconds.get("bc", 0)
                )
                clone(run, buffers[settings.cloned_path], timer)
        timer = deadline.part(1, spent=state.stage_seconds.get(settings.online_stage, 0))
        in_time = not improves or (not interruption() and train_online(run, pool, buffers, timer))
    return in_time and not state.shortened and not interruption()
