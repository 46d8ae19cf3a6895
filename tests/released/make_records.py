"""Writes one small file of each format that came after those of make.py. Run it as that file says."""

import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np

from tests.helpers.streams import busy_episode, write_stream
from trainers import BCTrainer, demo_to_buffer, load_demonstration

SMALL = "--set=max_steps=64 --set=buffer_size=32 --set=batch_size=16 --set=num_envs=2 --set=num_workers=0"
WRAPPER = {"frame_skip": 4, "dead_reckoning": True, "inventory_thresholds": [1]}


def command(arguments):
    subprocess.run([sys.executable, "-m", "minerl_agent", *arguments.split(), *SMALL.split()], check=True)


def make_runs():
    command("train --env FrozenLake-v1 --train-dir first --set=hidden_units=4")
    command("fine-tune first --train-dir tuned")
    dagger = "--set=trainer=online_bc --set=brain_to_imitate=tuned --set=hidden_units=4"
    command(f"train --env FrozenLake-v1 --train-dir dagger {dagger}")
    shutil.rmtree("first")
    Path("dagger/run/config.yaml").unlink()  # it names its teacher by this machine's path


def make_model_with_a_memory():
    folder = write_stream(Path("streams"), episode=busy_episode(60))
    brain, buffer = demo_to_buffer(folder, 1, settings=WRAPPER)
    parameters = {"max_steps": 10, "batch_size": 4, "learning_rate": 0.01, "precision": "float32"}
    network = {"hidden_units": 4, "vis_encode_type": "foveal_cnn"}
    trainer = BCTrainer(brain, parameters | network, demonstrations=buffer)
    trainer.update_policy()
    trainer.policy.save("memory.npz")
    last = load_demonstration(folder, settings=WRAPPER)[1][-1]
    probabilities = np.hstack(list(trainer.policy.action_probabilities(last).values()))
    vectors = buffer.update_buffer["vector_obs"][:]
    np.savez_compressed("expected.npz", vectors=vectors, probabilities=probabilities)


if __name__ == "__main__":
    make_runs()
    make_model_with_a_memory()
    for pattern in ("**/events.*", "**/.lock"):
        for path in Path().glob(pattern):
            path.unlink()
    for checkpoints in Path().glob("*/run/*/checkpoints"):
        for path in sorted(checkpoints.iterdir())[:-1]:
            path.unlink()
