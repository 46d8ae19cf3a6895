"""Runs jobs on this machine, each in a fresh process that ends when the sweep does."""

import logging
from collections.abc import Generator, Sequence

from minerl_agent.experiments.job import LOG_NAME, Job
from mlagents_wrapper.workers.processes import Worker, attempt, close_all

log = logging.getLogger("minerl_agent")
Outcomes = Generator[tuple[Job, str | None]]
"""Each job as it ends, with the reason if it failed."""


def run_here(jobs: Sequence[Job], entry: str, parallel: int) -> Outcomes:
    """`entry` is the `module:function` that a process calls with its job."""
    waiting = list(jobs)
    running: dict[Worker, Job] = {}
    try:
        while waiting or running:
            while waiting and len(running) < parallel:
                job = waiting.pop(0)
                worker = Worker()
                running[worker] = job
                log.info("Started %s. Its log is %s.", job.path.name, job.path / LOG_NAME)
                worker.request(entry, job)
            Worker.wait_for_any(list(running), 1)
            for worker in [worker for worker in running if worker.ready()]:
                failure, _ = attempt(worker.result, ())
                close_all([worker])
                yield running.pop(worker), None if failure is None else _cause(failure)
    finally:
        close_all(list(running))


def _cause(failure: Exception) -> str:
    """The last line of a traceback is enough, since the run's log has all of it."""
    return str(failure).strip().rpartition("\n")[2]
