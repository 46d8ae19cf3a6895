"""Hooks into training, for an outside logger or for early stopping."""

from collections.abc import Mapping
from typing import Any


class Callback:
    """Override any of these. Set `trainer.stop_training = True` to end that trainer's stage early."""

    def on_update(self, trainer: Any, statistics: Mapping[str, float]) -> None:
        """`statistics` has the mean of each TensorBoard tag over this update."""

    def on_episode(self, trainer: Any, score: float, steps: int) -> None:
        """An agent has finished a training episode of `steps` decisions."""

    def on_validation(self, trainer: Any, result: Mapping[str, Any]) -> None:
        """`result` has `mean_score`, `item_rates` and `episodes`."""
