"""The commands that list, fetch and record demonstrations."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from minerl_agent.cli.output import show_result
from minerl_agent.cli.parser import Episodes, command
from minerl_agent.cli.summaries import describe_dataset, describe_recording, describe_streams
from minerl_agent.configuration.flags import Flags, RecordFlags
from mlagents_wrapper.support.errors import UserError


@command
def demos(
    flags: Flags,
    path: Annotated[Path | None, typer.Argument(help="A data root, task folder, stream or zip.")] = None,
    preview: Annotated[
        str | None, typer.Option(help="Write a video of this stream and its actions.", metavar="STREAM")
    ] = None,
    report: Annotated[bool, typer.Option("--report", help="Write one HTML page on the streams.")] = False,
    output: Annotated[
        Path | None, typer.Option(help="The preview's file (STREAM.mp4), or the page (demos.html).")
    ] = None,
    export: Annotated[
        Path | None, typer.Option(help="Write the kept streams as a Minari dataset.", metavar="NAME-v0")
    ] = None,
    clear_cache: Annotated[bool, typer.Option("--clear-cache", help="Remove all decoded frames.")] = False,
) -> None:
    """List every stream, kept or not, and why."""
    from minerl_agent.cli.list_demos import export_kept, list_streams, preview_stream, report_streams
    from mlagents_wrapper.dataset import cache

    if sum([clear_cache, report, preview is not None, export is not None]) > 1:
        raise UserError("Give only one of --report, --export, --preview and --clear-cache.")
    if output and not report and preview is None:
        raise UserError("--output names the file of --report or --preview. Add one, or leave it out.")
    if clear_cache:
        result = {"folder": str(cache.cache_folder()), "freed_bytes": cache.clear_cache()}
        show_result(result, flags.json, "Freed {freed_bytes:,} bytes in {folder}.".format_map)
    elif preview is not None:
        show_result(preview_stream(flags, path, preview, output), flags.json, "Wrote {preview}.".format_map)
    elif report:
        show_result(report_streams(flags, path, output), flags.json, "The page is {report}.".format_map)
    elif export is not None:
        show_result(export_kept(flags, path, export), flags.json, describe_dataset)
    else:
        show_result(list_streams(flags, path), flags.json, describe_streams)


@command
def download(
    flags: Flags,
    url: Annotated[
        str | None, typer.Option(help="A mirror of the Zenodo record's files.", envvar="MINERL_DOWNLOAD_URL")
    ] = None,
) -> None:
    """Fetch a task's human recordings into the data root."""
    from minerl_agent.configuration.precedence import load_settings
    from mlagents_wrapper.dataset.discovery import default_data_root
    from mlagents_wrapper.dataset.download import ZENODO, download

    settings = load_settings(flags, "diamond")
    folder = download(settings.env, settings.data_root or default_data_root(), url or ZENODO)
    done = "The recordings are in {folder}. Training does not need the zip beside it."
    show_result({"folder": str(folder)}, flags.json, done.format_map)


@command
def record(
    flags: Flags,
    episodes: Episodes = None,
    player: Annotated[
        str,
        typer.Option(
            help="Who plays. A model is a file, a train folder or rehearsal.", metavar="teacher|random|MODEL"
        ),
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
    from minerl_agent.recording.command import record

    asked = RecordFlags(
        player, output, burn_in, burn_in_model, epsilon, length, crop, stack, skip_starts_in or [], style
    )
    result = record(replace(flags, episodes=episodes), asked)
    show_result(result, flags.json, describe_recording if output else describe_streams)
