"""What run.py does in each of the AIcrowd evaluator's stages."""

import logging
import os
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from minerl_agent.cli import commands
from minerl_agent.cli.output import mistakes_as_messages
from minerl_agent.configuration.flags import Flags
from minerl_agent.resources.interruption import exiting_on_signals

if TYPE_CHECKING:
    from minerl_agent.aicrowd.events import Events

log = logging.getLogger("minerl_agent")
_STAGES = ("all", "training", "testing", "manager")


def main() -> None:
    from minerl_agent.aicrowd.events import Events  # these load numpy, which importing run.py should not
    from mlagents_wrapper.support.errors import UserError

    with mistakes_as_messages():
        stage = os.environ.get("EVALUATION_STAGE") or "all"
        if stage not in _STAGES:
            raise UserError(f"EVALUATION_STAGE is {stage!r}; expected one of {', '.join(_STAGES)}.")
        if stage == "manager":
            _manage_instances()
            return
        with exiting_on_signals(), _exit_marker():
            events = Events()
            successes = []
            if stage != "testing":
                successes.append(_run_phase("training", _train, events))
            # A failed training may still have left a model, or there may be a committed one.
            if stage != "training":
                successes.append(_run_phase("inference", _test, events))
    if not all(successes):
        sys.exit(1)


def _config() -> str | None:
    return os.environ.get("MINERL_AGENT_CONFIG") or None


def _train(events: "Events") -> None:
    commands.train(Flags(_config(), evaluator=True, on_progress=events.send_progress))
    events.send_progress(1.0)


def _test(_: "Events") -> None:
    commands.test(Flags(_config(), evaluator=True))


def _run_phase(name: str, work: Callable[["Events"], None], events: "Events") -> bool:
    """Returns whether it succeeded. A signal to stop passes through, so no other phase follows."""
    events.send(f"{name}_started")
    succeeded = False
    try:
        with mistakes_as_messages():
            work(events)
        succeeded = True
    except SystemExit as stop:
        if stop.code != 1:  # 1 is a mistake, which has had its message
            raise
    except Exception:
        traceback.print_exc()
    finally:
        events.send(f"{name}_ended" if succeeded else f"{name}_error")
    return succeeded


@contextmanager
def _exit_marker() -> Iterator[None]:
    """A local score parser waits for this file, however the run ends."""
    if os.environ.get("EVALUATION_RUNNING_ON") != "local":
        yield
        return
    marker = Path(os.environ.get("EXITED_SIGNAL_PATH") or "shared/exited")
    marker.parent.mkdir(parents=True, exist_ok=True)
    marker.unlink(missing_ok=True)
    try:
        yield
    finally:
        marker.touch()


def _manage_instances() -> None:
    from mlagents_wrapper.envs.minerl_adapter import run_instance_manager

    launcher = None
    if os.environ.get("MINERL_BACKEND") == "sim":
        log.info("The instances will be the embedded world, not Minecraft.")
        launcher = Path(__file__).with_name("launcher")
        os.environ.update(MINERL_AGENT_PYTHON=sys.executable, PYTHONPATH=os.pathsep.join(sys.path))
    run_instance_manager(launcher)
