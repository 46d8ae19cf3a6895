"""The latest test's result and videos, which the train folder keeps for the report."""

import json
from pathlib import Path
from typing import Any

from minerl_agent.scoring.videos import EpisodeVideos
from minerl_agent.train_folder import TrainFolder, copy_file
from mlagents_wrapper.support.errors import UserError
from mlagents_wrapper.support.files import atomic_write
from mlagents_wrapper.support.replacing import begins_with, require_replaceable
from mlagents_wrapper.tasks import TICKS_PER_SECOND
from trainers.runtime.model_file import fingerprint

FORMAT_VERSION = 1
_is_result = begins_with(b'{"format_version":', b'"model":')
_is_replay = begins_with(b'{"format_version":', b'"captions":')


def notable_episodes(result: dict[str, Any]) -> dict[str, dict[str, Any]]:
    ranked = sorted(result["episodes"], key=lambda episode: episode["score"])
    return {"best": ranked[-1], "typical": ranked[(len(ranked) - 1) // 2]}


def store_result(folder: TrainFolder, result: dict[str, Any], model: str, recorded: EpisodeVideos) -> None:
    """`model` is the fingerprint of the one that played."""
    remedy = "Move it, or pass another --train-dir."
    place = folder.custom_test if "custom_start" in result else folder.test
    require_replaceable(place / "result.json", "an earlier result", _is_result, remedy)
    for name in notable_episodes(result):
        require_replaceable(place / f"{name}.replay.json", "a video's captions", _is_replay, remedy)
    # The result goes first and comes back last, so that it never stands beside another test's videos.
    (place / "result.json").unlink(missing_ok=True)
    for name, episode in notable_episodes(result).items():
        for suffix in (".mp4", ".replay.json"):
            (place / f"{name}{suffix}").unlink(missing_ok=True)
        video = recorded.video_of(episode["seed"])
        if video.exists():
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
    """Returns None unless the stored result is of the folder's present model."""
    place = folder.custom_test if custom_start else folder.test
    path = place / "result.json"
    if not path.exists():
        return None
    try:
        result = json.loads(path.read_bytes())
        version, model = int(result["format_version"]), result["model"]
        notable_episodes(result)  # it fails unless there are episodes with scores
    except (ValueError, LookupError, TypeError):
        raise UserError(f"{path} is damaged. Remove it, and `minerl-agent test` writes it anew.") from None
    if version > FORMAT_VERSION:
        raise UserError(f"{path} was written by a later release. Upgrade this one.")
    return result if model == fingerprint(folder.model) else None
