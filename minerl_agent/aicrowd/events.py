"""Tells AIcrowd, through crowdai-api, how the run is going."""

import logging
import os
from typing import Any

from mlagents_wrapper.support.errors import UserError

log = logging.getLogger("minerl_agent")


class Events:
    """Sends nothing unless CROWDAI_IS_GRADING is set, since only then is anyone listening."""

    def __init__(self) -> None:
        self._channel = _open_channel() if os.environ.get("CROWDAI_IS_GRADING") else None
        self._progress = -1.0

    def send(self, message: str, **details: Any) -> None:
        if self._channel is None:
            return
        payload = {"event_type": f"minerl_challenge:{message}", **details}
        try:
            self._channel.register_event(self._channel.CROWDAI_EVENT_INFO, message, payload)
        except Exception as error:  # a lost event must not cost days of training
            log.warning("The event %s did not reach AIcrowd: %s", message, error)

    def send_progress(self, share: float) -> None:
        if share > self._progress:
            self._progress = share
            self.send("register_progress", training_progress=float(share))


def _open_channel() -> Any:
    logging.basicConfig()  # or crowdai_api points the root logger at standard output
    try:
        from crowdai_api.events import CrowdAIEvents
    except ImportError as error:
        raise UserError(
            f"CROWDAI_IS_GRADING is set, but AIcrowd's events cannot be sent: {error}. Run "
            "`pip install '.[aicrowd]'`, or unset it."
        ) from None
    channel = CrowdAIEvents()
    log.info("Events go to Redis at %s:%s. The run waits for it.", channel.REDIS_HOST, channel.REDIS_PORT)
    return channel
