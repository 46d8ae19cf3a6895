"""Plays the model in train/. As a script it takes the flags of `minerl-agent test`."""

import sys
from typing import Any

import minerl_agent
from minerl_agent.cli import commands
from minerl_agent.configuration.flags import Flags


def __getattr__(name: str) -> Any:
    """The later kits import the agent from here. It loads on first use."""
    if name != "MineRLAgent":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return minerl_agent.MineRLAgent


def main() -> None:
    commands.test(Flags(own_model_only=True))


if __name__ == "__main__":
    from minerl_agent import cli

    cli.main(["test", *sys.argv[1:]])
