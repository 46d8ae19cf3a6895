"""Checks that the train folder's run can go on with the present settings."""

import logging
from typing import Any

from pydantic_core import to_jsonable_python

from minerl_agent.configuration.backends import Setup
from minerl_agent.train_folder import RunState, TrainFolder
from mlagents_wrapper.support.base_settings import GroupedSettings, Settings
from mlagents_wrapper.support.errors import UserError
from trainers.runtime.checkpoints import checkpoints_in
from trainers.runtime.model_file import MODEL_NAME

log = logging.getLogger("minerl_agent")
_FIXED_ON_RESUME = ("env", "wrapper", "trainer")


def resumed_state(folder: TrainFolder, setup: Setup) -> RunState | None:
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
    had = _with_defaults(state.settings, setup.settings)
    for key, value in now.items():
        if _without_nulls(had.get(key)) != _without_nulls(value):
            log.warning("Resuming with %s = %s, where the run had %s.", key, value, had.get(key))
    online = setup.settings.online_stage
    if state.shortened and not (folder.run / online / MODEL_NAME).exists():
        state.cloned = state.shortened = False  # PPO has not begun, so the shortened cloning can go on
    if setup.settings.clones and not state.cloned:
        _require_checkpoints(folder, state, "bc")
    elif setup.settings.trainer != "offline_bc":
        _require_checkpoints(folder, state, online)
    state.settings = now
    return state


def _with_defaults(stored: dict[str, Any], settings: Settings) -> dict[str, Any]:
    """A run that is older than a key did without it."""
    had, values = dict(stored), settings.by_key() if isinstance(settings, GroupedSettings) else dict(settings)
    for key, field in settings.fields_by_key().items():
        if key not in had and not field.is_required():
            had[key] = to_jsonable_python(field.get_default(call_default_factory=True))
        elif isinstance(had.get(key), dict) and isinstance(values[key], Settings):
            had[key] = _with_defaults(had[key], values[key])
    return had


def _without_nulls(value: Any) -> Any:
    """A section that is off equals one that did not exist yet, such as a plugin's."""
    if not isinstance(value, dict):
        return value
    return {key: _without_nulls(each) for key, each in value.items() if each is not None}


def _require_checkpoints(folder: TrainFolder, state: RunState, stage: str) -> None:
    """Starting the stage again would overwrite what it had learned."""
    model = folder.run / stage / MODEL_NAME
    if checkpoints_in(model.parent):
        return
    if model.exists() or any(validation["step"] for validation in state.validations):
        raise UserError(
            f"The checkpoints in {model.parent / 'checkpoints'} are gone, so the run cannot go on. "
            "Put them back, or train without --resume, which keeps this run aside."
            + f" --set init_path={model} starts from its weights."
            * model.exists()
        )
    log.info("The stage %s has no checkpoint yet, and begins at step 0.", stage)
