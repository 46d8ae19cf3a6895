"""The flags of `sweep` and `compare`."""

import os
import traceback
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from minerl_agent.cli.output import show_notices, show_result
from minerl_agent.cli.parser import Episodes, command
from minerl_agent.configuration.flags import Flags

if TYPE_CHECKING:
    from minerl_agent.experiments.job import Job


@command
def sweep(
    flags: Flags,
    context: typer.Context,
    grid: Annotated[
        list[str] | None, typer.Option(help="One setting's values, in YAML; repeatable.", metavar="KEY=A,B")
    ] = None,
    seeds: Annotated[
        int, typer.Option(help="Runs of each combination: --seed, --seed + 1, ...", min=1, metavar="N")
    ] = 1,
    output: Annotated[Path, typer.Option(help="Where the train folders go.", metavar="DIR")] = Path("sweeps"),
    episodes: Episodes = None,
    test_seed: Annotated[int, typer.Option(help="Every run's first test world.", min=0, metavar="N")] = 0,
    parallel: Annotated[
        int | None, typer.Option(help="Runs at once (1; on Ray, as many as fit).", min=1, metavar="N")
    ] = None,
) -> None:
    """Train and test a grid of settings and seeds. The same command carries on after a stop."""
    from minerl_agent.experiments.planning import plan_jobs
    from minerl_agent.experiments.sweep import describe_sweep, run_sweep

    plugins = tuple(
        str(Path(name).expanduser().resolve()) if name.endswith(".py") else name
        for name in context.params["plugins"] or ()
    )
    jobs = plan_jobs(replace(flags, episodes=episodes), grid or (), seeds, test_seed, output, plugins)
    result = run_sweep(jobs, output, f"{__name__}:{run_job.__name__}", parallel)
    show_result(result, flags.json, describe_sweep)
    if any(run["status"] == "failed" for run in result["runs"]):
        raise SystemExit(1)


def run_job(job: "Job") -> None:
    """Trains and tests one run of a sweep, in a process of its own that writes to the run's log."""
    from minerl_agent.cli.plugins import load_plugin
    from minerl_agent.experiments.job import LOG_NAME, train_and_test

    job.path.mkdir(parents=True, exist_ok=True)
    with (job.path / LOG_NAME).open("ab") as log:
        for descriptor in (1, 2):  # TensorFlow and the env workers write there too
            os.dup2(log.fileno(), descriptor)
    show_notices()
    try:
        train_and_test(job, tuple(map(load_plugin, job.plugins)))
    except Exception:
        traceback.print_exc()
        raise


@command
def compare(
    flags: Flags,
    folders: Annotated[
        list[Path], typer.Argument(help="Train folders, or folders of them.", metavar="DIR...")
    ],
    output: Annotated[
        Path | None, typer.Option(help="The page (comparison.html). The CSV goes beside it.", metavar="FILE")
    ] = None,
) -> None:
    """Rank tested runs by the settings that differ, with intervals over seeds and worlds."""
    from minerl_agent.experiments.compare import compare_runs, describe_comparison

    show_result(compare_runs(folders, output), flags.json, describe_comparison)
