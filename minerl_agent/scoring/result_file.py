"""The latest test's result and videos, which the train folder keeps for the report."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from minerl_agent.scoring.videos import EpisodeVideos
from minerl_agent.train_folder import TrainFolder
from mlagents_wrapper.support.errors import UserError
from mlagents_wrapper.support.files import atomic_write
from mlagents_wrapper.support.replacing import begins_with, require_replaceable
from trainers.runtime.model_file import fingerprint

FORMAT_VERSION = 1
_RESAMPLES = 2000


def interval(scores: Sequence[float]) -> tuple[float, float]:
    """A 95% bootstrap interval of the mean. Scores are far from normal: one diamond pays 1,024."""
    from scipy.stats import bootstrap  # slow to import

    if len(scores) < 2:
        return scores[0], scores[0]
    found = bootstrap((scores,), np.mean, n_resamples=_RESAMPLES, batch=100, method="percentile", rng=0)
    return float(found.confidence_interval.low), float(found.confidence_interval.high)


def notable_episodes(result: dict[str, Any]) -> dict[str, dict[str, Any]]:
    ranked = sorted(result["episodes"], key=lambda episode: episode["score"])
    return {"best": ranked[-1], "typical": ranked[(len(ranked) - 1) // 2]}


def copy_video(source: Path, target: Path) -> None:
    with atomic_write(target) as file:
        file.write(source.read_bytes())


def store_result(folder: TrainFolder, result: dict[str, Any], model: str, recorded: EpisodeVideos) -> None:
    """`model` is the fingerprint of the one that played."""
    is_result, remedy = (
        begins_with(b'{"format_version":', b'"model":'),
        "Move it, or pass another --train-dir.",
    )
    require_replaceable(folder.test / "result.json", "an earlier result", is_result, remedy)
    (folder.test / "result.json").unlink(missing_ok=True)  # never beside another test's videos
    for name, episode in notable_episodes(result).items():
        (folder.test / f"{name}.mp4").unlink(missing_ok=True)
        if (video := recorded.video_of(episode["seed"])).exists():
            copy_video(video, folder.test / f"{name}.mp4")
    with atomic_write(folder.test / "result.json") as file:
        file.write(json.dumps({"format_version": FORMAT_VERSION, "model": model, **result}).encode())


def stored_result(folder: TrainFolder) -> dict[str, Any] | None:
    """None unless it is of the folder's present model."""
    if not (path := folder.test / "result.json").exists():
        return None
    try:
        result = json.loads(path.read_bytes())
        version, model = int(result["format_version"]), result["model"]
        notable_episodes(result)
    except (ValueError, LookupError, TypeError):
        raise UserError(f"{path} is damaged. Remove it, and `minerl-agent test` writes it anew.") from None
    if version > FORMAT_VERSION:
        raise UserError(f"{path} was written by a later release. Upgrade this one.")
    return result if model == fingerprint(folder.model) else None
