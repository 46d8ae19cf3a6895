"""Sums up the numbers that an env gave in each episode's last `info`, such as Crafter's achievements."""

from collections.abc import Mapping, Sequence
from statistics import fmean


def summarise_info(infos: Sequence[Mapping[str, float]]) -> dict[str, dict[str, float]]:
    """A mean is of the `episodes` that have the key. An episode without it is not above zero."""
    summary = {}
    for key in sorted({key for info in infos for key in info}):
        values = [info[key] for info in infos if key in info]
        summary[key] = {
            "mean": fmean(values),
            "above_zero": sum(value > 0 for value in values) / len(infos),
            "episodes": len(values),
        }
    return summary
