"""Lets a preset go on from a run, model or .demo file that was made with other camera bins."""

import logging
from collections.abc import Iterator
from contextlib import suppress

from minerl_agent.configuration.flags import Flags
from minerl_agent.configuration.run_settings import RunSettings
from minerl_agent.configuration.sections import is_preset
from minerl_agent.train_folder import TrainFolder
from mlagents_wrapper.formats.loading import DEMO_SUFFIX, demo_files, read_demo_files
from mlagents_wrapper.settings import WrapperSettings
from mlagents_wrapper.support.base_settings import expanded
from mlagents_wrapper.support.errors import UserError
from trainers.runtime.model_file import model_file, read_stored

log = logging.getLogger("minerl_agent")


def with_stored_bins(settings: RunSettings, flags: Flags, resume: bool) -> RunSettings:
    """A preset's bins can change between releases. Bins that the user chose are left as they are."""
    if (flags.config and not is_preset(flags.config)) or any("camera_bins" in a for a in flags.assignments):
        return settings
    with suppress(UserError):  # the stage that needs a faulty file says what is wrong with it
        for source, stored in _stored_wrappers(settings, resume):
            if stored and stored.camera_bins != settings.wrapper.camera_bins:
                log.info("Keeping the camera bins of %s: %s.", source, list(stored.camera_bins))
                wrapper = settings.wrapper.model_copy(update={"camera_bins": stored.camera_bins})
                return settings.model_copy(update={"wrapper": wrapper})
    return settings


def _stored_wrappers(settings: RunSettings, resume: bool) -> Iterator[tuple[object, WrapperSettings | None]]:
    if resume and (state := TrainFolder(settings.train_dir).read_state()):
        yield "the run", WrapperSettings.parse(state.settings.get("wrapper"))
    for model in filter(None, (settings.init_policy, settings.dagger.brain_to_imitate)):
        yield model, read_stored(model_file(model)).brain.wrapper_settings
    for path in dict.fromkeys([settings.cloned_path] * settings.clones + settings.online_demo_paths):
        for file in demo_files(expanded(path))[:1]:
            if file.suffix.lower() == DEMO_SUFFIX and file.is_file():
                yield file, read_demo_files(file).brain.wrapper_settings
