"""A model plays with its own wrapper. Only `env_arguments` can be changed, since they belong to the env."""

from typing import Any

from minerl_agent.configuration.flags import Flags
from minerl_agent.configuration.precedence import Resolved
from minerl_agent.configuration.yaml_text import overlaid
from mlagents_wrapper.settings import WrapperSettings
from mlagents_wrapper.support.base_settings import brief
from mlagents_wrapper.support.errors import UserError
from mlagents_wrapper.support.plain_arguments import Arguments


def own_arguments_over(stored: Arguments, written: dict[str, Any]) -> Arguments:
    """The `env_arguments` that the user wrote replace the stored ones, key by key."""
    own = written.get("wrapper", {}).get("env_arguments", {})
    return WrapperSettings.parse({"env_arguments": overlaid(stored.as_dict(), own)}).env_arguments


def wrapper_to_play(stored: WrapperSettings, resolved: Resolved, flags: Flags) -> WrapperSettings:
    """A config's other wrapper keys are for training. A `--set` of one must agree with the model."""
    for key in _assigned_keys(resolved, flags):
        asked = getattr(resolved.settings.wrapper, key)
        if key != "env_arguments" and asked != getattr(stored, key):
            raise UserError(
                f"The model has wrapper.{key} = {brief(getattr(stored, key))}, and you ask for "
                f"{brief(asked)}. It plays with its own wrapper, of which only env_arguments can change."
            )
    arguments = own_arguments_over(stored.env_arguments, resolved.written)
    return stored.model_copy(update={"env_arguments": arguments})


def _assigned_keys(resolved: Resolved, flags: Flags) -> list[str]:
    paths = [text.partition("=")[0].strip().split(".")[:2] for text in flags.assignments]
    written = resolved.written.get("wrapper", {})
    return [key for key in written if ["wrapper", key] in paths or ["wrapper"] in paths]
