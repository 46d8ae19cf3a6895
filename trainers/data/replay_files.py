"""DAgger's labelled episodes on disk, one file each, so that a checkpoint writes only what is new."""

import logging
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from mlagents_wrapper.dataset.stream import ZIP_ERRORS
from mlagents_wrapper.support.errors import UserError
from mlagents_wrapper.support.files import atomic_write
from trainers.data.replay import EpisodeReplay, ReplayedEpisode

log = logging.getLogger("minerl_agent")
FORMAT_VERSION = 1


def _files_in(folder: Path) -> list[Path]:
    return sorted(folder.glob("episode-" + "[0-9]" * 8 + ".npz"))


def save_episodes(episodes: Iterable[ReplayedEpisode], folder: Path) -> None:
    """The files of episodes that have left the replay go too."""
    earlier = _files_in(folder)
    number = int(earlier[-1].stem.removeprefix("episode-")) if earlier else 0
    current = set()
    for episode in episodes:
        if episode.file is None:
            number += 1
            episode.file = folder / f"episode-{number:08}.npz"
        if not episode.is_saved:
            with atomic_write(episode.file) as file:
                arrays: dict[str, Any] = {key: field.view() for key, field in episode.fields.items()}
                np.savez(file, format_version=FORMAT_VERSION, **arrays)
            episode.is_saved = True
        current.add(episode.file)
    for path in set(earlier) - current:
        path.unlink()


def load_episodes(replay: EpisodeReplay, folder: Path) -> None:
    for path in _files_in(folder):
        try:
            with np.load(path) as stored:
                steps = dict(stored)
            version = int(steps.pop("format_version"))
        except (*ZIP_ERRORS, KeyError, TypeError):
            log.warning("%s is damaged, so its labels are left out.", path)
            continue
        if version > FORMAT_VERSION:
            raise UserError(f"{path} was written by a later release. Upgrade this one.")
        replay.add(path, steps)
        replay.end(path)
        replay.episodes[-1].file = path
        replay.episodes[-1].is_saved = True
