"""Plays the model in train/. As a script it takes the flags of `minerl-agent test`."""

import sys

from minerl_agent import commands
from minerl_agent.flags import Flags


def main() -> None:
    commands.test(Flags())


if __name__ == "__main__":
    from minerl_agent import cli

    cli.main(["test", *sys.argv[1:]])
