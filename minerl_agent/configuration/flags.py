"""What the user asked for on the command line. The evaluator's entry points ask for nothing."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any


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
    command: tuple[str, ...] = ()
    """As it was typed, for the run's record. It is empty outside the command line."""
    plugins: tuple[str, ...] = ()
    """The modules that `--plugin` has imported."""
    evaluator: bool = False
    """Called through run.py, where `auto` never means the embedded world."""
    on_progress: Callable[[float], None] | None = None
    """Told now and then how far training is, from 0 to 1."""
    start_items: tuple[str, ...] = ()
    """Each is ITEM=COUNT. Only `test` reads this and the next two."""
    start_depth: int | None = None
    second_textures: bool = False
    own_model_only: bool = False
    """The package's rehearsal model may not stand in."""
    stored: dict[str, Any] | None = field(default=None, compare=False)
    """A run's whole settings, to build on in place of a preset."""


@dataclass(frozen=True)
class RecordFlags:
    player: str = "teacher"
    output: Path | None = None
    burn_in: tuple[int, int] = (0, 0)
    burn_in_model: str | None = None
    epsilon: float = 0.0
    length: int | None = None
    crop: tuple[int, int, int, int] = (0, 0, 0, 0)
    stack: bool = False
    skip_starts_in: Sequence[Path] = ()
    style: str = "tidy"
