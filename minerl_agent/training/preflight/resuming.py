"""Checks that the train folder's run can go on with the present settings."""

import logging
from dataclasses import replace
from typing import Any

from minerl_agent.configuration.backends import Setup
from minerl_agent.configuration.flags import Flags
from minerl_agent.configuration.precedence import find_train_dir
from minerl_agent.configuration.run_settings import RunSettings
from minerl_agent.train_folder import RunState, TrainFolder
from mlagents_wrapper.support.errors import UserError
from trainers.runtime.checkpoints import checkpoints_in

log = logging.getLogger("minerl_agent")


def on_stored_settings(flags: Flags) -> Flags:
    """The flags, to be laid over the settings of the train folder's run, if it has one."""
    folder = TrainFolder(find_train_dir(flags))
    state = folder.read_state()
    if state is None or flags.stored is not None:
        return flags
    return replace(flags, stored=settings_of_run(state), train_dir=folder.path)


def settings_of_run(state: RunState) -> dict[str, Any]:
    """With the defaults of keys that are newer than the run."""
    # A signal that was off may be a plugin's, and unknown here.
    signals = {name: signal for name, signal in state.settings["reward_signals"].items() if signal}
    return RunSettings.parse(state.settings | {"reward_signals": signals}).model_dump(mode="json")


def prepare_to_resume(folder: TrainFolder, state: RunState, setup: Setup) -> None:
    settings = setup.settings
    had = settings_of_run(state) | {"backend": state.backend}
    now = settings.model_dump(mode="json") | {"backend": setup.backend}
    for key in ("backend", "env", "trainer"):
        if had[key] != now[key]:
            raise UserError(
                f"The run in {folder.path} has {key} = {had[key]}; it cannot resume with {now[key]}."
            )
    if state.shortened and not folder.stage_model(settings.online_stage).exists():
        # PPO has not begun, so the shortened cloning can go on.
        state.cloned = False
        state.shortened = False
    if not folder.has_saved():
        state.short_of_data = False  # no model has learned from the shortened data
    if settings.clones and not state.cloned:
        _require_checkpoints(folder, state, "bc")
    elif settings.trainer != "offline_bc":
        _require_checkpoints(folder, state, settings.online_stage)
    for key, value in now.items():
        if had[key] != value and key != "train_dir":
            log.warning("Resuming with %s = %s, where the run had %s.", key, value, had[key])


def _require_checkpoints(folder: TrainFolder, state: RunState, stage: str) -> None:
    """Starting the stage again would overwrite what it had learned."""
    model = folder.stage_model(stage)
    if checkpoints_in(model.parent):
        return
    message = (
        f"The checkpoints in {model.parent / 'checkpoints'} are gone, so the run cannot go on. "
        "Put them back, or train without --resume, which keeps this run aside."
    )
    if model.exists():
        raise UserError(f"{message} --set init_path={model} starts from its weights.")
    if any(validation["step"] > 0 for validation in state.validations):
        raise UserError(message)
    log.info("The stage %s has no checkpoint yet, and begins at step 0.", stage)
