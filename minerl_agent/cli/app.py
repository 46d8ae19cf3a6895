"""The core commands' flags, and the entry point."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from minerl_agent.cli import commands
from minerl_agent.cli.output import mistakes_as_messages
from minerl_agent.cli.parser import Episodes, Resume, app, command
from minerl_agent.configuration.flags import Flags, RecordFlags


@command
def run(flags: Flags, episodes: Episodes = None, resume: Resume = False) -> None:
    """Train, test, and write the report."""
    commands.run(replace(flags, episodes=episodes), resume)


@command
def train(flags: Flags, resume: Resume = False) -> None:
    """Clone the demonstrations, improve the clone with PPO, and save the model."""
    commands.train(flags, resume)


@command
def test(
    flags: Flags,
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
    flags = replace(flags, episodes=episodes, start_items=tuple(start_item or ()), start_depth=start_depth)
    commands.test(replace(flags, second_textures=second_textures), video)


@command
def report(
    flags: Flags,
    output: Annotated[Path | None, typer.Option(help="The page (report.html in the train folder).")] = None,
) -> None:
    """Write one HTML page on the model, its training and its latest test."""
    commands.report(flags, output)


@command
def demos(
    flags: Flags,
    path: Annotated[Path | None, typer.Argument(help="A data root, task folder, stream or zip.")] = None,
    preview: Annotated[
        str | None, typer.Option(help="Write a video of this stream and its actions.", metavar="STREAM")
    ] = None,
    output: Annotated[Path | None, typer.Option(help="The preview's file (STREAM.mp4).")] = None,
    clear_cache: Annotated[bool, typer.Option("--clear-cache", help="Remove all decoded frames.")] = False,
) -> None:
    """List every stream, kept or not, and why."""
    if clear_cache:
        commands.clear_cache(flags)
    else:
        commands.demos(flags, path, preview, output)


@command
def download(
    flags: Flags,
    url: Annotated[
        str | None, typer.Option(help="A mirror of the Zenodo record's files.", envvar="MINERL_DOWNLOAD_URL")
    ] = None,
) -> None:
    """Fetch a task's human recordings into the data root."""
    commands.download(flags, url)


@command
def record(
    flags: Flags,
    episodes: Episodes = None,
    player: Annotated[
        str, typer.Option(help="Who plays. A model is named by its path.", metavar="teacher|random|MODEL")
    ] = "teacher",
    style: Annotated[
        str,
        typer.Option(
            help="The teacher's script: easy to copy, or with people's habits and labels.",
            metavar="tidy|human",
        ),
    ] = "tidy",
    output: Annotated[
        Path | None,
        typer.Option(help="A .demo, .pkl or .h5 file, in place of MineRL streams.", metavar="FILE"),
    ] = None,
    burn_in: Annotated[
        tuple[int, int], typer.Option(help="Unrecorded decisions before each episode.", metavar="FEWEST MOST")
    ] = (0, 0),
    burn_in_model: Annotated[
        str | None, typer.Option(help="Who plays the burn-in (the player).", metavar="random|MODEL")
    ] = None,
    epsilon: Annotated[
        float, typer.Option(help="The share of the burn-in that is random.", min=0, max=1, metavar="SHARE")
    ] = 0,
    length: Annotated[
        int | None, typer.Option(help="Exactly this many decisions an episode.", min=1, metavar="N")
    ] = None,
    crop: Annotated[
        tuple[int, int, int, int], typer.Option(help="Pixels to cut off.", metavar="TOP BOTTOM LEFT RIGHT")
    ] = (0, 0, 0, 0),
    stack: Annotated[bool, typer.Option("--stack", help="Join each frame to the one before it.")] = False,
    skip_starts_in: Annotated[
        list[Path] | None,
        typer.Option(help="Pass over episodes that start as one of these does; repeatable.", metavar="PATH"),
    ] = None,
) -> None:
    """Record episodes: as MineRL streams in --data-root or else the cache, or into a file."""
    asked = RecordFlags(
        player, output, burn_in, burn_in_model, epsilon, length, crop, stack, skip_starts_in or [], style
    )
    commands.record(replace(flags, episodes=episodes), asked)


@command
def doctor(
    flags: Flags,
    submission: Annotated[
        bool, typer.Option("--submission", help="Also check that this repository is fit to submit.")
    ] = False,
) -> None:
    """Check the set-up, and give the fix for each fault."""
    commands.doctor(flags, submission)


@app.command()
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
    commands.serve(port, performance_dir, seeds or [], episode_ticks)


# They add their commands as they are imported, and so follow these in the help.
from minerl_agent.cli import experiment_commands, export_command, viewer_commands  # noqa: E402, F401


def main(arguments: Sequence[str] | None = None) -> None:
    """Runs `minerl-agent` with these arguments, and exits."""
    with mistakes_as_messages():
        app(arguments, prog_name="minerl-agent")
