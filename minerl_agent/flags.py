"""What the user asked for on the command line. The evaluator's entry points ask for nothing."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Flags:
    config: str | None = None
    assignments: tuple[str, ...] = ()
    env: str | None = None
    backend: str | None = None
    data_root: Path | None = None
    train_dir: Path | None = None
    seed: int | None = None
    episodes: int | None = None
    json: bool = False
    evaluator: bool = False
    """Called through run.py, where `auto` never means the embedded world."""
    on_progress: Callable[[float], None] | None = None
    """Told now and then how far training is, from 0 to 1."""
