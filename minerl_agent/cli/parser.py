"""The Typer app, and the flags that its commands share."""

import inspect
from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import typer

import minerl_agent
from minerl_agent.cli.help_text import PRESETS, command_epilog, program_epilog
from minerl_agent.configuration.flags import Flags

app = typer.Typer(
    help="Clone MineRL demonstrations, improve the clone with PPO, and score it.",
    epilog=program_epilog(),
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
typed_command: ContextVar[tuple[str, ...]] = ContextVar("typed_command", default=())
Episodes = Annotated[int | None, typer.Option(help="How many whole episodes to play.", metavar="N")]
Resume = Annotated[bool, typer.Option("--resume", help="Continue the train folder's latest run.")]


def _show_version(asked: bool) -> None:
    if asked:
        print(f"minerl-agent {minerl_agent.__version__}")
        raise typer.Exit


@app.callback()
def _main_flags(
    version: Annotated[
        bool, typer.Option("--version", help="Print the version.", callback=_show_version, is_eager=True)
    ] = False,
) -> None:
    pass


def _shared_flags(
    config: Annotated[
        str | None,
        typer.Option(help=f"A YAML file, or a preset: {', '.join(PRESETS)}.", metavar="NAME_OR_PATH"),
    ] = None,
    assignments: Annotated[
        list[str] | None,
        typer.Option("--set", help="Change one setting; repeatable.", metavar="KEY.PATH=VALUE"),
    ] = None,
    env: Annotated[str | None, typer.Option(help="The task.", metavar="ID")] = None,
    backend: Annotated[
        str | None, typer.Option(help="Minecraft, or the embedded world.", metavar="auto|minerl|sim")
    ] = None,
    data_root: Annotated[Path | None, typer.Option(help="Where the recordings are.", metavar="DIR")] = None,
    train_dir: Annotated[Path | None, typer.Option(help="Where the model is (train).", metavar="DIR")] = None,
    seed: Annotated[
        int | None, typer.Option(help="The run's seed, and the first test world.", metavar="N")
    ] = None,
    json: Annotated[bool, typer.Option("--json", help="Print the result as one JSON object.")] = False,
    plugins: Annotated[
        list[str] | None,
        typer.Option("--plugin", help="Import your own extensions; repeatable.", metavar="FILE_OR_MODULE"),
    ] = None,
) -> Flags:
    modules = []
    for plugin in plugins or ():
        from minerl_agent.cli.plugins import load_plugin  # it loads numpy, which --help does not need

        modules.append(load_plugin(plugin))
    flags = Flags(config, tuple(assignments or ()), env, backend, data_root, train_dir, seed, json=json)
    return replace(flags, command=typed_command.get(), plugins=tuple(modules))


def command(function: Callable[..., None]) -> Callable[..., None]:
    """Registers a command that takes the shared flags as its first argument, and then its own."""
    shared = inspect.signature(_shared_flags).parameters
    own = list(inspect.signature(function).parameters.values())[1:]

    def call(**values: Any) -> None:
        flags = _shared_flags(**{name: values.pop(name) for name in shared})
        function(flags, **values)

    # Typer reads a command's flags from its signature.
    call.__signature__ = inspect.Signature([*own, *shared.values()])  # type: ignore[attr-defined]
    call.__annotations__ = {}
    name = function.__name__.replace("_", "-")
    summary = function.__doc__
    return app.command(name, help=summary, short_help=summary, epilog=command_epilog(name))(call)
