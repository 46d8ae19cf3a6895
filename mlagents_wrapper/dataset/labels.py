"""A stream's labels, as they were recorded or as the repair leaves them."""

from mlagents_wrapper.dataset.arrays import Recording
from mlagents_wrapper.dataset.repair import Repaired, repair
from mlagents_wrapper.dataset.stream import Stream
from mlagents_wrapper.tasks import get_task


def labels_of(stream: Stream, recording: Recording, repair_labels: bool) -> Repaired:
    if not repair_labels:
        return Repaired(recording.episode)
    return repair(recording.episode, get_task(str(stream.env_id)), recording.hands, stream.logs_commands)
