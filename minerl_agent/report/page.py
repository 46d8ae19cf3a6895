"""One self-contained HTML page on a train folder, from what training and testing left there."""

from pathlib import Path
from typing import Any

import yaml

from minerl_agent.configuration.backends import LABELS
from minerl_agent.report.curves import learning_curves
from minerl_agent.report.embedding import data_url, svg_url
from minerl_agent.report.funnel import diagnosis
from minerl_agent.report.held_out import held_out_streams, held_out_tables, never_chosen_warning
from minerl_agent.report.rendering import render, write_page
from minerl_agent.scoring.episodes import geometric_mean
from minerl_agent.scoring.intervals import mean_interval
from minerl_agent.scoring.result_file import notable_episodes, stored_replay, stored_result
from minerl_agent.scoring.wording import describe_start, list_items
from minerl_agent.train_folder import RunState, TrainFolder
from mlagents_wrapper.support.replacing import begins_with, require_replaceable
from trainers.extensions import trainer_entry
from trainers.runtime.model_file import read_stored


def write_report(folder: TrainFolder, path: Path) -> None:
    is_report = begins_with(b"<!doctype html>", b": training report</title>")
    require_replaceable(path, "an earlier report", is_report, "Give `report` another --output.")
    header = read_stored(folder.model).header
    about = header["about"]
    result = stored_result(folder)
    state = folder.read_state()
    if state and state.run_id != about.get("run"):
        state = None  # the run in the folder is a later one, which did not replace the model
    custom = stored_result(folder, custom_start=True)
    trainer = trainer_entry(state.settings["trainer"] if state else about.get("trainer", "ppo"))
    curves = learning_curves(folder.run, state, trainer) if state else {}
    page = render(
        "report/page.html",
        (describe_start, diagnosis, geometric_mean, list_items),
        env=header["brain"]["brain_name"],
        about=about,
        labels=LABELS,
        result=result,
        state=state,
        columns=_columns(result, state, about, trainer.title),
        learner=trainer.title,
        videos=_videos(result, folder.test),
        custom=custom,
        custom_videos=_videos(custom, folder.custom_test),
        held_out=_held_out(state.held_out) if state and state.held_out else None,
        curves={title: svg_url(figure) for title, figure in curves.items()},
        settings=yaml.safe_dump(state.settings, sort_keys=False, default_flow_style=None) if state else None,
        interval=lambda summary: mean_interval([episode["score"] for episode in summary["episodes"]]),
    )
    write_page(path, page, is_report)


def _videos(result: dict[str, Any] | None, place: Path) -> list[tuple[Any, ...]]:
    if not result:
        return []
    videos = []
    for name, episode in notable_episodes(result).items():
        video = place / f"{name}.mp4"
        if video.exists():
            replay = stored_replay(video) if "ending" in episode else None
            videos.append((name, episode, data_url("video/mp4", video.read_bytes()), replay))
    return videos


def _columns(
    result: dict[str, Any] | None, state: RunState | None, about: dict[str, Any], learner: str
) -> dict[str, Any]:
    """The summaries to compare. The clone and the saved model played the same validation worlds."""
    by_step = {validation["step"]: validation for validation in state.validations} if state else {}
    improved = max([0, *by_step])  # when the clone is the model, this shows what was passed over
    if about.get("trainer") != "offline_bc" and about.get("step") in by_step:
        improved = about["step"]
    first = "The clone" if state and state.settings.get("cloning") else "The model from init_path"
    columns = {
        f"{first}, on validation": by_step.get(0),
        f"{learner} at step {improved:,}, on validation": by_step[improved] if improved else None,
        "The saved model, on test": result,
    }
    return {title: summary for title, summary in columns.items() if summary}


def _held_out(report: dict[str, Any]) -> dict[str, Any]:
    return {
        "loss": report["loss"],
        "warning": never_chosen_warning(report),
        "streams": held_out_streams(report),
        "tables": held_out_tables(report),
    }
