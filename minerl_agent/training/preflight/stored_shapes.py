"""Lets a preset go on from a run, model or .demo file that an earlier release's preset made."""

import logging
from collections.abc import Iterator
from contextlib import suppress
from operator import attrgetter
from types import SimpleNamespace
from typing import Any

from minerl_agent.configuration.flags import Flags
from minerl_agent.configuration.run_settings import RunSettings
from minerl_agent.configuration.sections import find_config, is_preset, read_config
from minerl_agent.train_folder import TrainFolder
from mlagents_wrapper.formats.loading import DEMO_SUFFIX, demo_files, read_demo_files
from mlagents_wrapper.settings import WrapperSettings
from mlagents_wrapper.support.base_settings import expanded
from mlagents_wrapper.support.errors import UserError
from trainers.runtime.model_file import model_file, read_stored
from trainers.settings import NetworkSettings

log = logging.getLogger("minerl_agent")
# The keys that shape a model, and that the presets have changed since the first release.
_SECTION_OF = {
    "camera_bins": "wrapper",
    "use_previous_action": "network",
    "vis_encode_type": "network",
    "flag_extra_runs": "network",
}


def with_stored_shapes(settings: RunSettings, flags: Flags, resume: bool) -> RunSettings:
    """Values that the user chose are left as they are."""
    with suppress(UserError):  # the stage that needs a faulty file says what is wrong with it
        for key, section in _SECTION_OF.items():
            group = getattr(settings, section)
            for source, stored in _stored(settings, resume) if _is_presets(key, settings, flags) else ():
                if (value := getattr(stored.get(section), key, None)) not in (None, getattr(group, key)):
                    log.info("Keeping the %s of %s: %s.", key, source, value)
                    settings = settings.model_copy(update={section: group.model_copy(update={key: value})})
                    break
    return settings


def _is_presets(key: str, settings: RunSettings, flags: Flags) -> bool:
    """Whether its value comes from a preset, also where the user's file only changes or extends one."""
    if any(key in assignment for assignment in flags.assignments):
        return False
    if not flags.config or is_preset(flags.config):
        return True
    value_of = attrgetter(f"{_SECTION_OF[key]}.{key}")
    presets = (read_config(find_config(name), settings.env).values for name in ("diamond", "quick"))
    return value_of(settings) in (value_of(RunSettings.parse(preset)) for preset in presets)


def _stored(settings: RunSettings, resume: bool) -> Iterator[tuple[object, dict[str, Any]]]:
    if resume and (state := TrainFolder(settings.train_dir).read_state()):
        network = {key: state.settings[key] for key in NetworkSettings.model_fields if key in state.settings}
        wrapper = WrapperSettings.parse(state.settings.get("wrapper"))
        yield "the run", {"wrapper": wrapper, "network": NetworkSettings.parse(network)}
    if model := settings.init_policy:
        header, _, brain = read_stored(model_file(model))
        yield model, {"wrapper": brain.wrapper_settings, "network": NetworkSettings.parse(header["network"])}
    elif model := settings.init_path:  # only its image encoder is taken
        kind = NetworkSettings.parse(read_stored(model_file(model)).header["network"]).vis_encode_type
        yield model, {"network": SimpleNamespace(vis_encode_type=kind)}
    if model := settings.dagger.brain_to_imitate:
        yield model, {"wrapper": read_stored(model_file(model)).brain.wrapper_settings}
    for path in dict.fromkeys([settings.cloned_path] * settings.clones + settings.online_demo_paths):
        for file in demo_files(expanded(path))[:1]:
            if file.suffix.lower() == DEMO_SUFFIX and file.is_file():
                yield file, {"wrapper": read_demo_files(file).brain.wrapper_settings}
