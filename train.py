"""Trains a model into train/. As a script it takes the flags of `minerl-agent train`."""

import sys

from minerl_agent.cli import commands
from minerl_agent.configuration.flags import Flags


def main() -> None:
    commands.train(Flags())


if __name__ == "__main__":
    from minerl_agent import cli

    cli.main(["train", *sys.argv[1:]])
