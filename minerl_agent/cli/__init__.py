"""The command line."""

from minerl_agent.cli.app import main

__all__ = ["main"]
