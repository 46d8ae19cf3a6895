"""Every stream under a path, with the verdict that training would give it."""

from itertools import groupby
from pathlib import Path
from typing import Any

from minerl_agent.configuration import load_settings
from minerl_agent.flags import Flags
from minerl_agent.recording import teacher_root
from mlagents_wrapper.dataset.curation import curate
from mlagents_wrapper.dataset.discovery import (
    default_data_root,
    find_streams,
    no_streams_error,
    streams_of_task,
)
from mlagents_wrapper.tasks import TASKS


def list_streams(flags: Flags, path: Path | None) -> dict[str, Any]:
    settings = load_settings(flags, "diamond")
    path = path or settings.data_root or _unnamed_root(settings.backend)
    task = TASKS.get(settings.env)
    streams = find_streams(path, task)
    if flags.env:
        streams = streams_of_task(streams, task) if task else [s for s in streams if s.env_id == flags.env]
    if not streams:
        raise no_streams_error(path, find_streams(path), settings.env)
    mixed = {mixed.env: mixed for mixed in settings.demonstrations.mix}
    verdicts = []
    for env_id, group in groupby(streams, lambda stream: str(stream.env_id)):
        own = load_settings(flags, "diamond", env_id).demonstrations
        verdicts += curate(group, mixed.get(env_id, own))
    return {"streams": [verdict.to_json() for verdict in verdicts]}


def _unnamed_root(backend: str) -> Path:
    """The dataset's usual folder or, if that holds nothing, the teacher's."""
    root = default_data_root()
    has_data = backend != "sim" and root.exists() and find_streams(root)
    return root if has_data or not teacher_root().exists() else teacher_root()
