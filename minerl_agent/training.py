"""The training run: demonstrations, cloning, PPO, and the model that comes of them."""

import logging
from typing import Any

from minerl_agent.backends import Setup, open_pool, setup_for_training
from minerl_agent.budget import Deadline, make_plan
from minerl_agent.flags import Flags
from minerl_agent.recording import record_enough
from minerl_agent.stages import Run, clone, improve
from minerl_agent.train_folder import RunState, TrainFolder
from mlagents_wrapper.dataset.loading import Demonstrations, load_demonstrations
from mlagents_wrapper.errors import UserError
from mlagents_wrapper.tasks import get_task
from mlagents_wrapper.wrapper import MineRLToMLAgentWrapper

log = logging.getLogger("minerl_agent")
# Shares of the time that is left when each stage begins. What remains at the end is for saving.
_USABLE_TIME, _RECORDING_TIME, _CLONING_TIME = 0.9, 0.3, 0.5
_FIXED_ON_RESUME = ("env", "wrapper", "trainer")


def train_model(flags: Flags, resume: bool = False) -> dict[str, Any]:
    setup = setup_for_training(flags)
    settings, folder = setup.settings, TrainFolder(setup.settings.train_dir)
    deadline = Deadline(_USABLE_TIME * 60 * settings.budget.timeout_minutes)
    brain = MineRLToMLAgentWrapper.get_brain_params(settings.env, settings.wrapper)
    plan = make_plan(settings, plays=setup.backend != "none")
    with folder.locked():
        earlier = _resumed_state(folder, setup) if resume else None
        state = earlier or RunState(backend=setup.backend, settings=settings.model_dump(mode="json"))
        run = Run(settings, brain, plan, folder, state)
        demonstrations = (
            _demonstrations(run, setup, deadline) if settings.clones and not state.cloned else None
        )
        if earlier is None:
            folder.begin_run(state)
        if demonstrations:
            clone(run, demonstrations, deadline.part(_CLONING_TIME if plan.ppo_steps else 1))
        model = run.clone_path
        if plan.ppo_steps or not settings.clones:
            with open_pool(setup, settings.wrapper, settings.num_envs) as pool:
                model = improve(run, pool, deadline.part(1))
        folder.publish(model)
    log.info("The model is %s. TensorBoard: tensorboard --logdir %s", folder.model, folder.run)
    return {
        "backend": setup.backend,
        "env": settings.env,
        "env_steps": state.ticks,
        "demo_steps": state.demo_steps,
        "seconds": round(deadline.elapsed, 1),
    } | ({"held_out": state.held_out} if setup.backend == "none" else {})


def _resumed_state(folder: TrainFolder, setup: Setup) -> RunState | None:
    state = folder.read_state()
    if state is None:
        log.info("%s holds no run to resume; starting one.", folder.path)
        return None
    now = setup.settings.model_dump(mode="json")
    before = state.settings | {"backend": state.backend}
    for key, value in {"backend": setup.backend, **{key: now[key] for key in _FIXED_ON_RESUME}}.items():
        if before.get(key) != value:
            raise UserError(
                f"The run in {folder.path} has {key} = {before.get(key)}; it cannot resume with {value}."
            )
    state.settings = now
    return state


def _demonstrations(run: Run, setup: Setup, deadline: Deadline) -> Demonstrations:
    settings, state, root, chosen = run.settings, run.state, setup.data_root, run.settings.demonstrations
    if root is None:
        recording = deadline.part(_RECORDING_TIME)
        for mixed in chosen.mix:
            record_enough(
                mixed.env, mixed, mixed.max_total_steps or run.plan.recorded_steps, recording.passed
            )
        root = record_enough(settings.env, chosen, run.plan.recorded_steps, recording.passed)
        state.shortened |= recording.passed()
        chosen = chosen.model_copy(update={"max_total_steps": run.plan.recorded_steps})
    loaded = load_demonstrations(root, get_task(settings.env), settings.wrapper, chosen)
    origins = {
        "simulated" if verdict.stream.simulated else "human" for verdict in loaded.verdicts if verdict.kept
    }
    state.data_origin = " and ".join(sorted(origins))
    state.demo_steps = loaded.steps
    state.streams = [verdict.to_json() for verdict in loaded.verdicts]
    if ("simulated" if setup.backend == "minerl" else "human" if setup.backend == "sim" else None) in origins:
        log.warning(
            "Training on backend %s with %s recordings, which look different.",
            setup.backend,
            state.data_origin,
        )
    return loaded
