"""The entry point, and the commands that train, test and ship a model.

A command imports what it needs when it runs, which keeps `--help` fast.
"""

import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from minerl_agent.cli import commands
from minerl_agent.cli.help_text import command_epilog
from minerl_agent.cli.output import mistakes_as_messages, show_result
from minerl_agent.cli.parser import Episodes, Resume, app, command, typed_command
from minerl_agent.cli.summaries import describe_export
from minerl_agent.configuration.flags import Flags
from mlagents_wrapper.support.errors import UserError

_NAMES = "A model file, a train folder, or rehearsal."
Model = Annotated[Path | None, typer.Argument(help=f"{_NAMES} By default, the train folder's.")]


def _with_model(flags: Flags, model: Path | None) -> Flags:
    if model and flags.train_dir:
        raise UserError(f"Both {model} and --train-dir name a model. Leave one out.")
    return replace(flags, train_dir=model or flags.train_dir)


@command
def run(flags: Flags, episodes: Episodes = None, resume: Resume = False) -> None:
    """Train, test, and write the report."""
    commands.run(replace(flags, episodes=episodes), resume)


@command
def train(flags: Flags, resume: Resume = False) -> None:
    """Clone the demonstrations, improve the clone with PPO, and save the model."""
    commands.train(flags, resume)


@command
def fine_tune(flags: Flags, model: Annotated[Path, typer.Argument(help=_NAMES)]) -> None:
    """Improve a model with PPO. With --data-root, it first clones the recordings there."""
    commands.fine_tune(flags, model)


@command
def settings(flags: Flags, resume: Resume = False) -> None:
    """Print the settings that `train` would use with these flags, and what each means."""
    from minerl_agent.configuration.meanings import describe_settings
    from minerl_agent.training.preflight.settling import settings_report

    show_result(settings_report(flags, resume), flags.json, describe_settings)


@command
def test(
    flags: Flags,
    model: Model = None,
    episodes: Episodes = None,
    video: Annotated[bool, typer.Option("--video", help="Save every episode in the train folder.")] = False,
    start_item: Annotated[
        list[str] | None,
        typer.Option(help="Start with this, in the embedded world; repeatable.", metavar="ITEM=COUNT"),
    ] = None,
    start_depth: Annotated[
        int | None,
        typer.Option(help="Start this many blocks down, in the embedded world.", min=0, metavar="N"),
    ] = None,
    second_textures: Annotated[
        bool,
        typer.Option("--second-textures", help="Give the embedded world a look that training never sees."),
    ] = False,
) -> None:
    """Play whole episodes with the saved model, on worlds --seed, --seed + 1, ..."""
    flags = replace(
        _with_model(flags, model),
        episodes=episodes,
        start_items=tuple(start_item or ()),
        start_depth=start_depth,
        second_textures=second_textures,
    )
    commands.test(flags, video)


@command
def report(
    flags: Flags,
    output: Annotated[Path | None, typer.Option(help="The page (report.html in the train folder).")] = None,
) -> None:
    """Write one HTML page on the model, its training and its latest test."""
    path = commands.write_report(flags, output)
    show_result({"report": str(path)}, flags.json, "The report is {report}.".format_map)


@command
def export(
    flags: Flags,
    model: Model = None,
    output: Annotated[Path | None, typer.Option(help="The file (the model's own, with .onnx).")] = None,
) -> None:
    """Write the saved model as ONNX, and describe its inputs and outputs."""
    from minerl_agent.configuration.precedence import find_train_dir
    from trainers import Policy
    from trainers.onnx_export import export_onnx
    from trainers.runtime.model_file import REHEARSAL_MODEL, model_file

    path = model_file(find_train_dir(_with_model(flags, model)))
    output = output or (Path(path.name) if path == REHEARSAL_MODEL else path).with_suffix(".onnx")
    policy = Policy.load(path, precision="float32")
    show_result({"file": str(output), **export_onnx(policy, output)}, flags.json, describe_export)


@command
def doctor(
    flags: Flags,
    submission: Annotated[
        bool, typer.Option("--submission", help="Also check that this repository is fit to submit.")
    ] = False,
) -> None:
    """Check the set-up, and give the fix for each fault."""
    from minerl_agent.doctor import describe, examine

    result = examine(flags, submission)
    show_result(result, flags.json, describe)
    if not result["ok"]:
        raise SystemExit(1)


@app.command(epilog=command_epilog("serve"))
def serve(
    port: Annotated[int, typer.Option(help="0 picks a free one.", min=0, max=65535, metavar="N")] = 9000,
    performance_dir: Annotated[
        Path | None, typer.Option(help="Where to write the game's score files.", metavar="DIR")
    ] = None,
    seeds: Annotated[
        list[int] | None,
        typer.Option("--seed", help="The next episode's world, whatever is asked; repeatable.", metavar="N"),
    ] = None,
    episode_ticks: Annotated[
        int | None,
        typer.Option(
            help="End episodes this early.", min=1, metavar="N", envvar="MINERL_AGENT_EPISODE_TICKS"
        ),
    ] = None,
) -> None:
    """Serve the embedded world to real minerl, on 127.0.0.1."""
    from minerl_sim.malmo import server

    server.serve(port, performance_dir, seeds or [], episode_ticks)


# Importing these modules adds their commands. They come last, so that --help lists those above first.
from minerl_agent.cli import data_commands, experiment_commands, viewer_commands  # noqa: E402, F401


def main(arguments: Sequence[str] | None = None) -> None:
    """Runs `minerl-agent` with these arguments, and exits."""
    typed_command.set(("minerl-agent", *(sys.argv[1:] if arguments is None else arguments)))
    with mistakes_as_messages():
        app(arguments, prog_name="minerl-agent")
