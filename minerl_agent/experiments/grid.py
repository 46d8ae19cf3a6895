"""Reads `--grid key=value,value`, and names a folder for each combination."""

import hashlib
import math
import re
from collections.abc import Sequence
from itertools import product

import yaml

from minerl_agent.configuration.yaml_text import parse_yaml
from mlagents_wrapper.support.base_settings import brief
from mlagents_wrapper.support.errors import UserError

_MOST_RUNS = 10_000
_LONGEST_NAME = 120
_NOT_IN_A_GRID = {
    "seed": "Use --seeds for their number, and --seed for the first.",
    "train_dir": "Each run gets a folder in --output.",
    "episodes": "All runs are tested on the same worlds; use --episodes.",
    "ray_address": "A sweep runs on one cluster; use --set.",
}


def combinations(grid: Sequence[str], seeds: int) -> list[dict[str, str]]:
    """Values stay as they were typed, for `--set` to read."""
    axes: dict[str, list[str]] = {}
    for text in grid:
        key, values = _axis(text)
        if key in axes:
            raise UserError(f"--grid names {brief(key)} twice. Give all its values at once, with commas.")
        axes[key] = values
    runs = seeds * math.prod(map(len, axes.values()))
    if runs > _MOST_RUNS:
        raise UserError(f"This sweep has {runs:,} runs, and the most is {_MOST_RUNS:,}. Split it up.")
    keys = sorted(axes)  # so that the flags' order changes no name, and a section is set before its keys
    return [dict(zip(keys, values, strict=True)) for values in product(*(axes[key] for key in keys))]


def _axis(text: str) -> tuple[str, list[str]]:
    key, _, values = map(str.strip, text.partition("="))
    if not key or not values:
        raise UserError(
            f"--grid takes key=value,value, such as --grid learning_rate=1e-4,3e-4; got {brief(text)!r}."
        )
    if key in _NOT_IN_A_GRID:
        raise UserError(f"--grid cannot vary {key}. {_NOT_IN_A_GRID[key]}")
    source = f"[{values}]"
    parse_yaml(source, f"--grid {brief(key)}")  # for its limits and messages
    root = yaml.compose(source, yaml.SafeLoader)
    if not isinstance(root, yaml.SequenceNode) or not root.value:
        raise UserError(f"--grid {brief(key)} takes values with commas between them; got {brief(values)!r}.")
    return key, [source[node.start_mark.index : node.end_mark.index] for node in root.value]


def folder_name(combination: dict[str, str], seed: int) -> str:
    """Such as `learning_rate-1e-4_seed-0`. A hash keeps names apart that had to be changed or cut."""
    whole = "_".join(f"{key}-{value}" for key, value in combination.items())
    name = re.sub(r"[^\w.-]+", "_", whole, flags=re.ASCII)[:_LONGEST_NAME].strip("_.-")
    if name != whole:
        name += "-" + hashlib.sha256(ascii(combination).encode()).hexdigest()[:6]
    return f"{name}_seed-{seed}" if name else f"seed-{seed}"
