"""Runs that the user played, or had a model play, are learned from whatever their outcome and length."""

import logging
from collections.abc import Sequence
from typing import Any

from minerl_agent.configuration.run_settings import RunSettings
from mlagents_wrapper.dataset.stream import SIMULATED_PLAYER, Stream

log = logging.getLogger("minerl_agent")
_ANY_RUN = {"require_success": False, "max_steps": None}


def keeping_own_recordings(
    settings: RunSettings, written: dict[str, Any], streams: Sequence[Stream]
) -> RunSettings:
    """A preset's limits give way, since they were chosen for the dataset. Those that the user wrote stay."""
    if not all(stream.simulated for stream in streams):
        return settings
    if all(SIMULATED_PLAYER in stream.name for stream in streams):
        return settings
    chosen = settings.imitation.demonstrations
    asked = written.get("demonstrations") or {}
    changes = {key: value for key, value in _ANY_RUN.items() if key not in asked}
    relaxed = chosen.model_copy(update=changes)
    if relaxed != chosen:
        lifted = " or ".join(changes)
        log.info("These are your own recordings, so demonstrations.%s drops none unless you set it.", lifted)
    return settings.replace(demonstrations=relaxed)
