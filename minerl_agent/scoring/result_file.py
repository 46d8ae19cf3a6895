"""The latest test's result and videos, which the train folder keeps for the report."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from minerl_agent.scoring.videos import EpisodeVideos
from minerl_agent.train_folder import TrainFolder, copy_file
from mlagents_wrapper.support.errors import UserError
from mlagents_wrapper.support.files import atomic_write
from mlagents_wrapper.support.replacing import begins_with, require_replaceable
from mlagents_wrapper.tasks import TICKS_PER_SECOND
from trainers.runtime.model_file import fingerprint

FORMAT_VERSION = 1
_RESAMPLES = 2000
_is_replay = begins_with(b'{"format_version":', b'"captions":')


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


def store_result(folder: TrainFolder, result: dict[str, Any], model: str, recorded: EpisodeVideos) -> None:
    """`model` is the fingerprint of the one that played."""
    is_result, remedy = (
        begins_with(b'{"format_version":', b'"model":'),
        "Move it, or pass another --train-dir.",
    )
    place = folder.custom_test if "custom_start" in result else folder.test
    require_replaceable(place / "result.json", "an earlier result", is_result, remedy)
    for name in notable_episodes(result):
        require_replaceable(place / f"{name}.replay.json", "a video's captions", _is_replay, remedy)
    (place / "result.json").unlink(missing_ok=True)  # never beside another test's videos
    for name, episode in notable_episodes(result).items():
        for suffix in (".mp4", ".replay.json"):
            (place / f"{name}{suffix}").unlink(missing_ok=True)
        if (video := recorded.video_of(episode["seed"])).exists():
            copy_file(video, place / f"{name}.mp4")
            if captions := recorded.captions_of(episode["seed"]):
                timing = {"frame_ticks": recorded.frame_ticks, "frames_per_second": TICKS_PER_SECOND}
                _write(place / f"{name}.replay.json", timing | {"captions": captions})
    _write(place / "result.json", {"model": model, **result})


def _write(path: Path, content: dict[str, Any]) -> None:
    with atomic_write(path) as file:
        file.write(json.dumps({"format_version": FORMAT_VERSION, **content}).encode())


def stored_replay(video: Path) -> dict[str, Any] | None:
    """The captions of a stored video. It is shown without them if they are missing or damaged."""
    try:
        replay = json.loads(video.with_suffix(".replay.json").read_bytes())
        return replay if replay["format_version"] == FORMAT_VERSION and replay["captions"].keys() else None
    except (OSError, ValueError, LookupError, TypeError, AttributeError):
        return None


def stored_result(folder: TrainFolder, custom_start: bool = False) -> dict[str, Any] | None:
    """None unless it is of the folder's present model."""
    if not (path := (folder.custom_test if custom_start else folder.test) / "result.json").exists():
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
