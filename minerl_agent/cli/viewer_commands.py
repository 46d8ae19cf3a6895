"""The commands that open a window on the embedded world."""

from collections.abc import Mapping
from typing import Annotated, Any

import typer

from minerl_agent.cli.output import show_result
from minerl_agent.cli.parser import command
from minerl_agent.configuration.flags import Flags


@command
def play(flags: Flags) -> None:
    """Play the embedded world in a window, and save the runs in --data-root (played)."""
    from minerl_agent.viewer.command import play_world

    show_result(play_world(flags), flags.json, _describe)


@command
def watch(
    flags: Flags,
    player: Annotated[
        str | None, typer.Option(help="Who plays (the train folder's model).", metavar="teacher|MODEL")
    ] = None,
    style: Annotated[str | None, typer.Option(help="The teacher's script.", metavar="tidy|human")] = None,
) -> None:
    """Watch a model or the teacher in a window, from world --seed on, and take over."""
    from minerl_agent.viewer.command import watch_player

    show_result(watch_player(flags, player, style), flags.json, _describe)


def _describe(result: Mapping[str, Any]) -> str:
    if not result["episodes"]:
        return "Nothing was played."
    lines = []
    for run in result["episodes"]:
        line = f"World {run['seed']}: score {run['score']:g} in {run['steps']:,} ticks, "
        line += f"{run['person_steps']:,} of them yours."
        if run["stream"]:
            line += f" Saved as {run['stream']}."
        lines.append(line)
    lines.append("These are scores of backend sim (the embedded world), not Minecraft scores.")
    if train := result.get("train_command"):
        lines += ["To clone what you played:", f"  {train}"]
    return "\n".join(lines)
