"""Progress bars on standard error. They show when the log level is INFO, as on the command line."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

log = logging.getLogger("minerl_agent")
_SECONDS_BETWEEN_LINES = 30


@contextmanager
def progress_bar(title: str, total: int) -> Iterator[Callable[..., None]]:
    """Yield `show(completed, note="")`. Without a terminal it logs a line now and then."""
    console = Console(stderr=True)
    drawn = console.is_terminal and log.isEnabledFor(logging.INFO)
    columns = (
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        MofNCompleteColumn(),
        TimeRemainingColumn(elapsed_when_finished=True),
        TextColumn("{task.fields[note]}", markup=False),
    )
    last_line = time.monotonic()
    with Progress(*columns, console=console, disable=not drawn, redirect_stdout=False) as bar:
        task = bar.add_task(title, total=total, note="")

        def show(completed: int, note: str = "") -> None:
            nonlocal last_line
            bar.update(task, completed=completed, note=note)
            if not drawn and time.monotonic() - last_line > _SECONDS_BETWEEN_LINES:
                last_line = time.monotonic()
                log.info("%s: %s of %s %s", title, f"{completed:,}", f"{total:,}", note)

        yield show
