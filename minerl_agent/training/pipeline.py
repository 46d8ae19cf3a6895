"""The training run: demonstrations, cloning, PPO, and the model that comes of them."""

import logging
import shlex
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

from minerl_agent.configuration.backends import Setup
from minerl_agent.configuration.flags import Flags
from minerl_agent.configuration.precedence import find_train_dir
from minerl_agent.configuration.run_config import write_run_config
from minerl_agent.configuration.run_settings import RunSettings
from minerl_agent.configuration.unused_keys import refuse_unused
from minerl_agent.resources.interruption import Interruption
from minerl_agent.resources.pools import open_pool
from minerl_agent.resources.room import require_room_to_train
from minerl_agent.resources.usage import SavedUsage
from minerl_agent.train_folder import RunState, TrainFolder, copy_file
from minerl_agent.training.budget import Deadline, Plan
from minerl_agent.training.demonstrations import check_demonstrations, load_buffer
from minerl_agent.training.heartbeat import keeping_alive
from minerl_agent.training.preflight.resuming import on_stored_settings, prepare_to_resume
from minerl_agent.training.preflight.settling import settle
from minerl_agent.training.provenance import checksum, describe_start
from minerl_agent.training.repeats import repeated_run, warn_of_differences
from minerl_agent.training.run import Run
from minerl_agent.training.stages import clone, train_online
from mlagents_wrapper.brain import BrainParameters
from trainers.runtime.model_file import model_file, read_stored

log = logging.getLogger("minerl_agent")
# Shares of the time that is left when each stage begins. What remains at the end is for saving.
_USABLE_TIME = 0.9
_FIRST_HEARTBEAT_TIME = 0.5
_CLONING_TIME = 0.5


def train_model(flags: Flags, resume: bool = False) -> dict[str, Any]:
    folder = TrainFolder(find_train_dir(flags))
    with folder.locked(), ExitStack() as undo:
        state = folder.read_state() if resume else None
        if state:
            flags = on_stored_settings(flags)
        elif resume:
            log.info("%s holds no run to resume; starting one.", folder.path)
        setup, brain, plan, sources, unused = settle(flags)
        refuse_unused(unused)
        require_room_to_train(setup, brain, plan.online_steps)

        original = None if state else repeated_run(flags)  # now, since this run may put that one aside
        unfinished = None
        if state:
            prepare_to_resume(folder, state, setup)
            if not folder.has_saved():  # afterwards the weights come from a checkpoint
                _keep_inputs(setup.settings, folder, state)
        else:
            check_demonstrations(setup, brain)
            was_finished = folder.run_is_finished()
            state = _new_state(setup, sources)
            earlier = undo.enter_context(folder.new_run(state))
            setup = setup._replace(settings=_with_moved_init_path(setup.settings, folder.run, earlier))
            state.settings = setup.settings.model_dump(mode="json")
            _keep_inputs(setup.settings, folder, state)
            _write_config(setup, folder, was_resumed=False)
            if earlier and not was_finished:
                unfinished = earlier.parent
                _say_how_to_resume(unfinished)
        return _train(setup, brain, plan, folder, state, flags, unfinished, original)


def _new_state(setup: Setup, sources: list[str]) -> RunState:
    settings = setup.settings
    state = RunState(backend=setup.backend, settings=settings.model_dump(mode="json"), sources=sources)
    if settings.init_path:
        about = read_stored(model_file(settings.init_path)).header["about"]
        state.data_origin = str(about.get("data_origin", "none"))
        state.init_training = about.get("training")
    return state


def _keep_inputs(settings: RunSettings, folder: TrainFolder, state: RunState) -> None:
    """Copies the model that the run begins from, and notes its checksum and that of DAgger's teacher."""
    if settings.init_path and model_file(settings.init_path).is_file():
        copy_file(model_file(settings.init_path), folder.init_model)
    for name in (settings.init_path, settings.dagger.brain_to_imitate):
        if name and model_file(name).is_file():
            state.checksums[str(name)] = checksum([model_file(name)])


def _write_config(setup: Setup, folder: TrainFolder, was_resumed: bool) -> None:
    """With the backend and the data that `auto` chose, since it might choose others next time."""
    settings = setup.settings
    if setup.backend in ("sim", "minerl"):
        settings = settings.replace(backend=setup.backend)
    settings = settings.replace(data_root=settings.data_root or setup.data_root)
    write_run_config(folder.config, settings, folder.init_model, was_resumed)


def _with_moved_init_path(settings: RunSettings, moved: Path, to: Path | None) -> RunSettings:
    """`init_path` may name a model of the run that has just been put aside."""
    if to is None or settings.init_path is None:
        return settings
    init_path = settings.init_path.resolve()
    if not init_path.is_relative_to(moved.resolve()):
        return settings
    return settings.replace(init_path=to / init_path.relative_to(moved.resolve()))


def _say_how_to_resume(kept_in: Path) -> None:
    log.warning(
        "The earlier run was not finished, and this one starts from step 0. To go on with the earlier one: "
        "minerl-agent train --resume --train-dir %s",
        shlex.quote(str(kept_in)),
    )


def _train(
    setup: Setup,
    brain: BrainParameters,
    plan: Plan,
    folder: TrainFolder,
    state: RunState,
    flags: Flags,
    unfinished: Path | None,
    original: RunState | None,
) -> dict[str, Any]:
    settings = setup.settings
    interruption = Interruption()
    deadline = Deadline(_USABLE_TIME * 60 * settings.minute_limit, interruption, state.seconds)
    run = Run(settings, brain, plan, folder, state, deadline, flags.on_progress, original)
    start = describe_start(flags, settings.env)
    if folder.has_saved():
        run.resumed_by = start
    else:
        state.starts = [start]
    in_full = _run_stages(run, setup, deadline, interruption)
    if len(state.starts) > 1 or not folder.config.exists():
        _write_config(setup, folder, was_resumed=True)
    model = run.publish(complete=in_full and not plan.shrunk)
    log.info("TensorBoard: tensorboard --logdir %s", folder.run)
    if interruption():
        log.info("%s", model["reason"])
        log.info("Stopped and saved. With --resume, this run goes on from here.")
        if unfinished:
            _say_how_to_resume(unfinished)
        raise SystemExit(128 + interruption.signal_number)

    result = {
        "backend": setup.backend,
        "env": settings.env,
        "env_steps": state.ticks,
        "demo_steps": state.demo_steps,
        "seconds": round(deadline.elapsed, 1),
        "model": model,
    }
    if state.extra_steps:
        result["extra_steps"] = state.extra_steps
    if settings.clones:
        result["held_out"] = state.held_out
    return result


def _run_stages(run: Run, setup: Setup, deadline: Deadline, interruption: Interruption) -> bool:
    """Returns whether neither the clock, the disk nor a signal cut the plan short."""
    settings = run.settings
    state = run.state
    clones = settings.clones and not state.cloned
    improves = run.plan.online_steps > 0 or not settings.clones
    demo_paths = []
    if improves:
        demo_paths += settings.online_demo_paths
    if clones:
        demo_paths.append(settings.cloning_source)

    with ExitStack() as cleanup:
        if setup.backend != "none":
            limit = settings.budget.max_instances if setup.counts_instances else None
            usage = cleanup.enter_context(closing(SavedUsage(run.folder, state, settings.tick_limit, limit)))
            pool = cleanup.enter_context(open_pool(setup, settings.wrapper, settings.pool.num_envs, usage))
        with ExitStack() as waiting:
            # Start a game before loading: the evaluator expects one soon, and its faults show early.
            plays_later = setup.backend == "minerl" and demo_paths and improves
            if setup.counts_instances or plays_later:
                first_beat = deadline.part(_FIRST_HEARTBEAT_TIME)
                waiting.enter_context(keeping_alive(run, pool, first_beat, setup.counts_instances))
            buffers = {path: load_buffer(run, setup, path, deadline) for path in dict.fromkeys(demo_paths)}
            if run.original:
                warn_of_differences(run.original, state)
            cleanup.enter_context(interruption.deferred())
            if clones:
                share = _CLONING_TIME if improves else 1
                timer = deadline.part(share, spent=state.stage_seconds.get("bc", 0))
                clone(run, buffers[settings.cloning_source], timer)
        in_time = True
        if improves and not interruption():
            timer = deadline.part(1, spent=state.stage_seconds.get(settings.online_stage, 0))
            in_time = train_online(run, pool, buffers, timer)
    return in_time and not (state.shortened or state.short_of_data or interruption())
