"""The application: the command line, its settings, the training stages and evaluation."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from minerl_agent.agent import MineRLAgent

__all__ = ["MineRLAgent"]


def __getattr__(name: str) -> Any:
    """Loads on first use, which keeps `--help` and the evaluator's imports fast."""
    if name != "MineRLAgent":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from minerl_agent.agent import MineRLAgent

    return MineRLAgent
