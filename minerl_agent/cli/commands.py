"""Training and testing, as the command line, run.py, train.py and test.py all start them.

Imports wait until they are needed, which keeps `--help` and run.py fast.
"""

import json
import logging
import os
from dataclasses import replace
from pathlib import Path
from typing import Any

from minerl_agent.cli.output import log_result, show_notices, show_result
from minerl_agent.cli.summaries import describe_test, describe_training
from minerl_agent.configuration.flags import Flags

log = logging.getLogger("minerl_agent")


def train(flags: Flags, resume: bool = False) -> None:
    show_result(_train(flags, resume), flags.json, describe_training)


def fine_tune(flags: Flags, model: Path) -> None:
    """`train`, from the model and in its env. The user's own assignments come last, and so win."""
    from minerl_agent.configuration.precedence import require_plain_env
    from trainers.runtime.model_file import model_file, read_stored

    env_id = read_stored(model_file(model.expanduser())).brain.brain_name
    if not flags.env:
        require_plain_env(env_id)
    implied = [f"env={env_id}", f"init_path={json.dumps(str(model), ensure_ascii=False)}"]
    assigned = {assignment.partition("=")[0].strip() for assignment in flags.assignments}
    if not flags.data_root and assigned.isdisjoint({"data_root", "demo_path"}):
        implied.append("cloning=null")
    train(replace(flags, assignments=(*implied, *flags.assignments)))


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
        log_result(trained, describe_training)
        tested = evaluate_model(flags, model=Path(model["file"]) if model else None)
        show_result(trained | tested, flags.json, describe_test)
    report = write_report(flags)
    if model and not model["published"]:
        log.info("The report, %s, is on the earlier model, which stayed.", report)
    else:
        log.info("The report is %s.", report)


def write_report(flags: Flags, output: Path | None = None) -> Path:
    from minerl_agent.configuration.precedence import find_train_dir
    from minerl_agent.report import page
    from minerl_agent.train_folder import TrainFolder

    folder = TrainFolder(find_train_dir(flags))
    path = output or folder.report
    page.write_report(folder, path)
    return path
