"""Keeps the numbers that an env reports at the end of each training episode. Crafter is scored on these."""

import json
from collections.abc import Iterable
from pathlib import Path

from mlagents_wrapper.brain import EpisodeRecord

FORMAT_VERSION = 1
FILE_NAME = "episodes.jsonl"


def log_episodes(folder: Path, step: int, episodes: Iterable[EpisodeRecord]) -> None:
    """`step` is the trainer's. A resumed run adds to the file, so it holds every episode that was played."""
    for episode in episodes:
        if not episode.info:
            continue
        line = {
            "format_version": FORMAT_VERSION,
            "step": step,
            "score": episode.score,
            "steps": episode.steps,
            "info": episode.info,
        }
        folder.mkdir(parents=True, exist_ok=True)
        with (folder / FILE_NAME).open("a") as file:
            file.write(json.dumps(line) + "\n")
