"""Runs a benchmark's function on the last release's code and on this tree's, in turns."""

import inspect
import json
import os
import statistics
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from mlagents_wrapper.support.files import cache_root

RELEASE = "3a202f8"
ROOT = Path(__file__).parents[1]


def release_tree() -> Path:
    """Exported from git, once. It stays in the cache, so that its world is compiled only once too."""
    if not (tree := cache_root() / "releases" / RELEASE).exists():
        archive = subprocess.run(
            ["git", "archive", RELEASE], cwd=ROOT, check=True, capture_output=True
        ).stdout
        (partial := tree.with_suffix(".unpacking")).mkdir(parents=True, exist_ok=True)
        subprocess.run(["tar", "-x", "-C", partial], input=archive, check=True)
        partial.rename(tree)
    return tree


def run_on(tree: Path, function: Callable[..., float], *arguments: Any) -> float:
    """Only the function's own source is run, so it must import what it needs from either tree."""
    script = (
        f"{inspect.getsource(function)}\nprint({function.__name__}(*{json.loads(json.dumps(arguments))!r}))"
    )
    environment = os.environ | {"PYTHONPATH": str(tree)}
    output = subprocess.check_output([sys.executable, "-P", "-c", script], env=environment, text=True)
    return float(output.split()[-1])


def against_release(
    function: Callable[..., float], *arguments: Any, rounds: int = 3, tiny: bool = False
) -> str:
    """The medians of the rates that it returns, and their ratio. `tiny` runs it once, here, on this tree."""
    if tiny:
        return f"{function(*arguments):,.0f}"
    pairs = [[run_on(tree, function, *arguments) for tree in (ROOT, release_tree())] for _ in range(rounds)]
    ours, theirs = map(statistics.median, zip(*pairs, strict=True))
    ratios = ", ".join(f"{a / b:.2f}" for a, b in pairs)
    return f"{ours:,.0f}, against {theirs:,.0f} for the release: {ours / theirs:.2f}× (rounds: {ratios})"
