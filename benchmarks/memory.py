"""The memory of a training run with ten times the quick preset's cloning and PPO steps. Linux only."""

import argparse
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil

from benchmarks.loading import anonymous_megabytes
from benchmarks.options import TINY_RUN, parse
from minerl_agent.configuration.flags import Flags
from minerl_agent.configuration.precedence import load_settings
from minerl_agent.train_folder import TrainFolder

TIMES = 10


def megabytes_with_workers(pid: int) -> float:
    total = 0.0
    for process in (parent := psutil.Process(pid), *parent.children(recursive=True)):
        with suppress(OSError, StopIteration):  # it has just ended
            total += anonymous_megabytes(process.pid)
    return total


def main() -> None:
    changes = [f"--set={each}" for each in TINY_RUN] * parse(
        argparse.ArgumentParser(description=__doc__)
    ).tiny
    quick = load_settings(Flags("quick"), "quick")
    samples: dict[str, list[float]] = {"bc": [], "ppo": []}
    with tempfile.TemporaryDirectory() as folder:
        training = subprocess.Popen(
            [
                sys.executable, "-m", "minerl_agent", "train", "--config", "quick", "--backend", "sim",
                "--train-dir", folder, "--set", f"max_steps={TIMES * quick.optimization.max_steps}",
                "--set", f"cloning.max_steps={TIMES * quick.cloning.max_steps}", *changes,
            ]
        )  # fmt: skip
        while training.poll() is None:
            if state := TrainFolder(Path(folder)).read_state():
                samples["ppo" if state.cloned else "bc"].append(megabytes_with_workers(training.pid))
            time.sleep(0.5 if changes else 1)
    if training.returncode:
        sys.exit(training.returncode)
    for stage, values in samples.items():
        peaks = ", ".join(f"{max(part):,.0f}" for part in np.array_split(values, 5) if len(part))
        print(f"{stage}: the peak MB in each fifth of {len(values):,} s: {peaks}")


if __name__ == "__main__":
    main()
