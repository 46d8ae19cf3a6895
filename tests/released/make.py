"""Writes one small file of each stored format. Run it with a release's code, in a new, empty folder:

    PYTHONPATH=RELEASE python make.py

A release's folder is never made again: later code must open it as it is.
"""

import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np

from tests.helpers.streams import busy_episode, frame_numbers, hands_holding, write_stream
from trainers import Policy, demo_to_buffer, load_demonstration

CONFIG = """\
backend: sim
wrapper: {frame_skip: 100, camera_bins: [2, 5, 10, 22.5], inventory_thresholds: [1, 4]}
hidden_units: 4
optimizer: muon
chain_branches: true
flag_extra_runs: true
normalize_images: true
use_previous_action: [pitch, yaw]
precision: float32
cloning: {max_steps: 20, batch_size: 4}
batch_size: 8
buffer_size: 16
learning_rate: 1.0e-3
max_steps: 32
summary_freq: 16
validation: {episodes: 1}
stall_ticks: 500
num_envs: 1
num_workers: 0
episodes: 2
"""


def command(arguments):
    subprocess.run(
        [sys.executable, "-m", "minerl_agent", *arguments.split(), "--config", "run.yaml"], check=True
    )


def rows_of(path, prefix):
    return {f"{prefix}/{key}": field[:] for key, field in demo_to_buffer(path, 1)[1].update_buffer.items()}


def main():
    Path("run.yaml").write_text(CONFIG)
    hands = hands_holding(*["air"] * 30, *["wooden_pickaxe"] * 31)
    write_stream(Path("streams"), "v3_simulated_teacher-0", busy_episode(60), hands=hands)
    expected = rows_of("streams", "stream")
    expected["stream/visual_obs0"] = frame_numbers(expected["stream/visual_obs0"])

    second = write_stream(Path("streams"), "v3_simulated_teacher-1", busy_episode(60, seed=1))
    command("run --data-root streams")
    shutil.rmtree(second)
    command("export")
    for name in ("play.demo", "play.h5", "play.pkl", "play-v0"):
        command(f"record --player train --episodes 1 --length 3 --output {name}")
    expected |= rows_of("play.demo", "demo")
    policy = Policy.load("train", precision="float32")
    choices = [policy.get_action(step).action[0] for step in load_demonstration("play.demo")[1]]
    np.savez_compressed("expected.npz", **expected, choices=choices)

    kept = {
        *Path("train").glob("**/*.json*"),
        *Path("train").glob("model.*"),
        *Path("train").glob("run/validated/0.npz"),
        Path("train/test/best.mp4"),
        max(Path().glob("**/ppo/*/*.npz")),
    }
    kept.discard(Path("train/test/typical.replay.json"))
    for path in sorted(Path("train").rglob("*"), reverse=True):
        if path.is_file() and path not in kept:
            path.unlink()
        elif path.is_dir() and not any(path.iterdir()):
            path.rmdir()


if __name__ == "__main__":
    main()
