"""What each command does. Imports wait until they are needed, which keeps `--help` and run.py fast."""

import logging
import os
from pathlib import Path
from typing import Any

from minerl_agent.cli.output import (
    describe_recording,
    describe_streams,
    describe_test,
    describe_training,
    log_result,
    show_notices,
    show_result,
)
from minerl_agent.configuration.flags import Flags, RecordFlags

log = logging.getLogger("minerl_agent")


def train(flags: Flags, resume: bool = False) -> None:
    show_result(_train(flags, resume), flags.json, _describe_training)


def _train(flags: Flags, resume: bool) -> dict[str, Any]:
    from minerl_agent.training.pipeline import train_model
    from mlagents_wrapper.dataset import pruning

    show_notices()
    if os.environ.get("EVALUATION_STAGE") == "testing":
        return {"backend": None, "env": flags.env, "env_steps": 0, "demo_steps": 0, "seconds": 0.0}
    pruning.cap_bytes()  # a bad cap is refused before training, not after
    result = train_model(flags, resume)
    pruning.prune()
    log.info("%s", pruning.describe_cache())
    return result


def _describe_training(result: Any) -> str:
    return (
        describe_training(result)
        if result["backend"]
        else "EVALUATION_STAGE is testing, so nothing is trained."
    )


def test(flags: Flags, video: bool = False) -> None:
    from minerl_agent.scoring.command import evaluate_model

    show_notices()
    show_result(evaluate_model(flags, video), flags.json, describe_test)


def run(flags: Flags, resume: bool = False) -> None:
    from minerl_agent.scoring.command import evaluate_model
    from minerl_agent.training.preflight.resuming import on_stored_settings

    trained = _train(flags, resume)
    if resume:
        flags = on_stored_settings(flags)
    model = trained.get("model")  # the testing stage trains none
    if trained["backend"] == "none":
        show_result(trained, flags.json, describe_training)
    else:
        log_result(trained, _describe_training)
        tested = evaluate_model(flags, model=Path(model["file"]) if model else None)
        show_result(trained | tested, flags.json, describe_test)
    report = _write_report(flags, None)
    if model and not model["published"]:
        log.info("The report, %s, is on the earlier model, which stayed.", report)
    else:
        log.info("The report is %s.", report)


def report(flags: Flags, output: Path | None) -> None:
    show_result(
        {"report": str(_write_report(flags, output))}, flags.json, "The report is {report}.".format_map
    )


def _write_report(flags: Flags, output: Path | None) -> Path:
    from minerl_agent.configuration.precedence import find_train_dir
    from minerl_agent.report.page import write_report
    from minerl_agent.train_folder import TrainFolder

    folder = TrainFolder(find_train_dir(flags))
    write_report(folder, output or folder.report)
    return output or folder.report


def demos(flags: Flags, path: Path | None, preview: str | None, output: Path | None) -> None:
    from minerl_agent.cli.list_demos import list_streams, preview_stream

    if preview is None:
        show_result(list_streams(flags, path), flags.json, describe_streams)
    else:
        show_result(preview_stream(flags, path, preview, output), flags.json, "Wrote {preview}.".format_map)


def doctor(flags: Flags, submission: bool) -> None:
    from minerl_agent.doctor import describe, examine

    result = examine(flags, submission)
    show_result(result, flags.json, describe)
    if not result["ok"]:
        raise SystemExit(1)


def serve(port: int, performance_dir: Path | None, seeds: list[int], episode_ticks: int | None) -> None:
    from minerl_sim.malmo import server

    server.serve(port, performance_dir, seeds, episode_ticks)


def clear_cache(flags: Flags) -> None:
    from mlagents_wrapper.dataset import cache

    result = {"folder": str(cache.cache_folder()), "freed_bytes": cache.clear_cache()}
    show_result(result, flags.json, "Freed {freed_bytes:,} bytes in {folder}.".format_map)


def download(flags: Flags, url: str | None) -> None:
    from minerl_agent.configuration.precedence import load_settings
    from mlagents_wrapper.dataset.discovery import default_data_root
    from mlagents_wrapper.dataset.download import ZENODO, download

    settings = load_settings(flags, "diamond")
    folder = download(settings.env, settings.data_root or default_data_root(), url or ZENODO)
    done = "The recordings are in {folder}. Training does not need the zip beside it."
    show_result({"folder": str(folder)}, flags.json, done.format_map)


def record(flags: Flags, asked: RecordFlags) -> None:
    from minerl_agent.recording.command import record

    show_result(record(flags, asked), flags.json, describe_recording if asked.output else describe_streams)
