"""Runs jobs as Ray tasks. A node that cannot see the sweep's folder is sent a copy, and sends it back."""

import logging
import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from tempfile import NamedTemporaryFile, TemporaryDirectory
from typing import Any

from minerl_agent.experiments.job import Job
from minerl_agent.experiments.processes import Outcomes, run_here
from mlagents_wrapper.support.files import atomic_write
from mlagents_wrapper.workers.ray_worker import connect, ray

log = logging.getLogger("minerl_agent")
Files = dict[str, bytes]
_USUAL_CPUS = 4
_RETRIES = 2


def run_on_cluster(jobs: Sequence[Job], entry: str, parallel: int | None, address: str) -> Outcomes:
    total = connect(address)
    largest = max(node["Resources"].get("CPU", 0) for node in ray.nodes() if node["Alive"])
    log.info("The runs go to the Ray cluster at %s, which has %d CPUs.", address, total)
    task: Any = ray.remote(max_retries=_RETRIES)(_run_on_node)
    plugins = {name: Path(name).read_bytes() for name in jobs[0].plugins if name.endswith(".py")}
    waiting = list(jobs)
    running: dict[Any, Job] = {}
    # A node that can see this file shares the sweep's disk.
    with NamedTemporaryFile(dir=jobs[0].path.parent.absolute(), prefix=".shared-") as probe:
        try:
            while waiting or running:
                while waiting and len(running) < (parallel or total):
                    job = waiting.pop(0)
                    arguments = job, entry, Path.cwd(), Path(probe.name), _read(job.path), plugins
                    future = task.options(num_cpus=min(_cpus(job), largest)).remote(*arguments)
                    running[future] = job
                finished, _ = ray.wait(list(running), timeout=1)
                for future in finished:
                    job = running.pop(future)
                    yield job, _collect(future, job)
        finally:
            for future in running:
                ray.cancel(future, force=True)


def _cpus(job: Job) -> int:
    workers = job.settings["num_workers"]
    return _USUAL_CPUS if workers is None else max(workers, 1)


def _collect(future: Any, job: Job) -> str | None:
    try:
        failure, files = ray.get(future)
    except ray.exceptions.RayError as error:
        return f"Ray could not run it: {str(error).strip().splitlines()[-1]}"
    if files is not None:
        _write(job.path, files)
    return failure


def _run_on_node(
    job: Job, entry: str, working_folder: Path, probe: Path, files: Files, plugins: Files
) -> tuple[str | None, Files | None]:
    """Returns why the job failed, if it did, and its folder's files, unless the disk is shared."""
    with suppress(OSError):  # for the settings' relative paths
        os.chdir(working_folder)
    with TemporaryDirectory() as scratch:
        copies = {name: Path(scratch, Path(name).name) for name in plugins if not _holds(name, plugins[name])}
        for name, copy in copies.items():
            copy.write_bytes(plugins[name])
        shared = probe.exists()
        if shared:
            path = probe.parent / job.path.name
        else:
            path = Path(scratch, "runs", job.path.name)
            _write(path, files)
        job = replace(job, path=path, plugins=tuple(str(copies.get(name, name)) for name in job.plugins))
        [(_, failure)] = run_here([job], entry, 1)
        return failure, None if shared else _read(path)


def _holds(name: str, content: bytes) -> bool:
    return Path(name).is_file() and Path(name).read_bytes() == content


def _read(folder: Path) -> Files:
    paths = (path for path in folder.rglob("*") if path.is_file() and path.suffix != ".lock")
    return {str(path.relative_to(folder)): path.read_bytes() for path in paths}


def _write(folder: Path, files: Files) -> None:
    """Hidden files come last, since one of them says that training is over."""
    for name in sorted(files, key=lambda name: Path(name).name.startswith(".")):
        with atomic_write(folder / name) as file:
            file.write(files[name])
