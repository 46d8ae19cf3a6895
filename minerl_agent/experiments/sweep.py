"""The `sweep` command."""

import logging
from collections.abc import Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

from minerl_agent.experiments.job import LOG_NAME, Job
from minerl_agent.experiments.processes import Outcomes, run_here
from minerl_agent.resources.interruption import exiting_on_signals
from minerl_agent.scoring.wording import is_embedded
from mlagents_wrapper.support.files import exclusively

log = logging.getLogger("minerl_agent")


def run_sweep(jobs: Sequence[Job], output: Path, entry: str, parallel: int | None) -> dict[str, Any]:
    """`entry` is the `module:function` that each run's process calls with its job."""
    refusal = f"Another sweep is running in {output}. Wait for it, or pass another --output."
    with exclusively(output / ".sweep.lock", refusal), exiting_on_signals():
        rows = {}
        for job in jobs:
            if result := job.result():
                rows[job.path] = _row(job, "skipped", result)
        log.info("%d of %d runs are left to do.", len(jobs) - len(rows), len(jobs))
        if left := [job for job in jobs if job.path not in rows]:
            with closing(_start(left, entry, parallel)) as outcomes:
                for job, failure in outcomes:
                    row = _ended(job, failure)
                    rows[job.path] = row
                    log.info("%d of %d: %s: %s", len(rows), len(jobs), job.path.name, _outcome(row))
    return {"output": str(output), "runs": [rows[job.path] for job in jobs]}


def _start(jobs: Sequence[Job], entry: str, parallel: int | None) -> Outcomes:
    address = jobs[0].settings["ray_address"]
    if not address:
        return run_here(jobs, entry, parallel or 1)
    from minerl_agent.experiments.cluster import run_on_cluster  # an extra, and slow to import

    return run_on_cluster(jobs, entry, parallel, address)


def _ended(job: Job, failure: str | None) -> dict[str, Any]:
    result = job.result() if failure is None else None
    if result:
        return _row(job, "finished", result)
    return _row(job, "failed", {}) | {"error": failure or "Its test's result could not be kept."}


def _row(job: Job, status: str, result: dict[str, Any]) -> dict[str, Any]:
    scored = {key: result[key] for key in ("backend", "served", "mean_score") if key in result}
    return {"folder": str(job.path), "seed": job.settings["seed"], "status": status} | scored


def _outcome(row: Mapping[str, Any]) -> str:
    if row["status"] == "failed":
        return f"failed ({row['error']}) See {Path(row['folder'], LOG_NAME)}."
    outcome = f"mean score {row['mean_score']:.2f} on backend {row['backend']}"
    if is_embedded(row):
        outcome += " (not a Minecraft score)"
    if row["status"] == "skipped":
        outcome += ", finished earlier"
    return outcome


def describe_sweep(result: Mapping[str, Any]) -> str:
    runs = result["runs"]
    width = max(len(run["folder"]) for run in runs)
    lines = [f"{run['folder']:<{width}}  {_outcome(run)}" for run in runs]
    failed = sum(run["status"] == "failed" for run in runs)
    if failed:
        lines.append(f"{failed} of {len(runs)} runs failed. The same command tries them again.")
    if failed < len(runs):
        lines.append(f"To set them side by side, run `minerl-agent compare` on {result['output']}.")
    return "\n".join(lines)
