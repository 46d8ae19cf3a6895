"""A stored run, model or .demo file supplies its own network and wrapper."""

import logging
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from minerl_agent.configuration.precedence import Resolved
from minerl_agent.configuration.run_settings import RunSettings
from minerl_agent.configuration.stored_wrapper import own_arguments_over
from mlagents_wrapper.formats.loading import DEMO_SUFFIX, demo_files, read_demo_files
from mlagents_wrapper.settings import WrapperSettings
from mlagents_wrapper.support.base_settings import brief, expanded
from mlagents_wrapper.support.errors import UserError
from trainers.runtime.model_file import model_file, read_stored, require_its_encoder
from trainers.settings import IMAGE_ENCODER_KEYS, NetworkSettings

log = logging.getLogger("minerl_agent")
_ENV_ARGUMENTS = "wrapper.env_arguments"
Shape = dict[str, Any]
"""Values by their keys, such as `hidden_units` and `wrapper.frame_skip`."""


def with_stored_shapes(resolved: Resolved, resumed: dict[str, Any] | None = None) -> RunSettings:
    """They replace a preset's values and the defaults. A value that the user wrote must agree with them.

    The exception is a new run's `env_arguments`: the user's apply over the first that are stored.
    """
    settings = resolved.settings
    shape = _network_shape(settings.network) | _wrapper_shape(settings.wrapper)
    fixed_by = dict.fromkeys(_written_keys(resolved.written), "you ask for")
    arguments = None
    for source, stored in _stored_shapes(settings, resumed):
        if resumed is None and _ENV_ARGUMENTS in stored:
            theirs = stored.pop(_ENV_ARGUMENTS)
            arguments = arguments or own_arguments_over(theirs, resolved.written)
            shape[_ENV_ARGUMENTS] = arguments
            if theirs.as_dict() != arguments.as_dict():
                log.info("%s has the env_arguments %s, and this run has %s.", source, theirs, arguments)
        differing = [key for key, value in stored.items() if value != shape[key]]
        for key in differing:
            if key in fixed_by:
                raise UserError(
                    f"{source} has {key} = {brief(stored[key])}, and {fixed_by[key]} {brief(shape[key])}. "
                    "What is stored keeps its own network and wrapper, so leave out one of the two."
                )
        if differing:
            log.info("%s supplies its own %s.", source, ", ".join(differing))
        shape |= stored
        fixed_by |= dict.fromkeys(stored, f"{source} has")
    wrapper = {key: shape.pop(f"wrapper.{key}") for key in WrapperSettings.model_fields}
    return settings.replace(wrapper=wrapper, **shape)


def _written_keys(written: dict[str, Any]) -> list[str]:
    return [*written, *(f"wrapper.{key}" for key in written.get("wrapper", ()))]


def _network_shape(network: NetworkSettings) -> Shape:
    return dict(network)


def _wrapper_shape(wrapper: WrapperSettings | None) -> Shape:
    if wrapper is None:
        return {}
    return {f"wrapper.{key}": value for key, value in wrapper}


def _stored_shapes(settings: RunSettings, resumed: dict[str, Any] | None) -> Iterator[tuple[str, Shape]]:
    if resumed is not None:
        run = RunSettings.parse(resumed)
        yield f"The run in {settings.train_dir}", _network_shape(run.network) | _wrapper_shape(run.wrapper)
        return
    path = model_file(settings.init_path) if settings.init_path else None
    # A sweep on a cluster may name a model that only the nodes have.
    if path and (path.exists() or not settings.pool.ray_address):
        model = read_stored(path)
        network = _network_shape(require_its_encoder(model, path))
        if settings.init_policy:
            yield str(path), network | _wrapper_shape(model.brain.wrapper_settings)
        else:
            yield str(path), {key: network[key] for key in IMAGE_ENCODER_KEYS}
    teacher = settings.dagger.brain_to_imitate
    if teacher and model_file(teacher).is_file():
        yield str(teacher), _wrapper_shape(read_stored(model_file(teacher)).brain.wrapper_settings)
    for demo_path in settings.demo_paths:
        yield from _shape_of_first_demo(expanded(demo_path))


def _shape_of_first_demo(path: Path) -> Iterator[tuple[str, Shape]]:
    for file in demo_files(path):
        if file.suffix.lower() != DEMO_SUFFIX:
            return
        try:
            brain = read_demo_files(file).brain
        except UserError:
            continue  # reading the whole path later skips an empty take, and refuses a damaged one
        yield str(file), _wrapper_shape(brain.wrapper_settings)
        return
