"""Each benchmark's tiny mode, so that none rots. `speed ray` runs on the cluster of test_ray.py."""

import json
import re
import runpy
import sys
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest

from benchmarks.crafter_score import crafter_score
from tests.helpers.command_line import result_of

ROOT = Path(__file__).parents[1]
# Each command, and words that it prints after a figure has been measured.
COMMANDS = {
    "ablations mirror=false": "Effect",
    "against_sb3 speed": "async_updates",
    "animation MODEL": "scored",
    "atari RECORDINGS --against-sb3": "Qbert, the people: 7125.00",
    "choice": "80 better",
    "crafter_score": "over all",
    "gathering": "on one core",
    "human_play": "of 26 are in tolerance",
    "label_repair": "crafts and smelts reproduced",
    "loading": "warm",
    "process_pools": "16 envs, loky",
    "recipe clone": "in the embedded world",
    "recording": "kept steps a second",
    "robustness MODEL": "compressed",
    "skills MODEL": "Deaths",
    "speed slow_envs": "that they could give",
    "stored_episodes MODEL": "The critic explains",
    "toolkit dagger expert_data_CartPole-v1.pkl": "DAgger, 4 units",
    "training": "ticks a second",
    "world": "wrapper",
}
PACKAGES = {"sb3": "stable_baselines3", "atari": "ale_py", "crafter_score": "crafter"}


def test_every_benchmark_is_listed():
    runnable = {path.stem for path in ROOT.glob("benchmarks/*.py") if "__main__" in path.read_text()}
    assert runnable == {command.split()[0] for command in COMMANDS}


@pytest.mark.filterwarnings("ignore:.*found in sys.modules")
@pytest.mark.parametrize("command", COMMANDS)
def test_it_runs(command, tmp_path, monkeypatch, capfd, request):
    name, *arguments = command.replace("MODEL", str(ROOT / "tests/released/3a202f8/train")).split()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    for word, package in PACKAGES.items():
        if word in command and not find_spec(package):
            pytest.skip(f"needs {package}, of the benchmarks extra")
    if name == "atari":
        arguments[0] = str(request.getfixturevalue("shared_data") / "atari")
    if name == "toolkit":
        flags = "--env CartPole-v1 --player random --episodes 1 --set num_workers=0 --output"
        result_of(capfd, "record", *flags.split(), arguments[-1])
    monkeypatch.setattr(sys, "argv", [name, *arguments, "--tiny"])
    runpy.run_module(f"benchmarks.{name}", run_name="__main__", alter_sys=True)
    out = capfd.readouterr().out
    assert COMMANDS[command] in out and re.search(r"\d", out) and "nan" not in out.split()


def test_crafters_experts_get_their_published_score(shared_data):
    scores = []
    for run in json.loads((shared_data / "crafter/human_scores.json").read_text()):
        counts = {key: values for key, values in run.items() if key.startswith("achievement_")}
        episodes = [dict(zip(counts, row, strict=True)) for row in zip(*counts.values(), strict=True)]
        scores.append(crafter_score(episodes))
    assert (round(np.mean(scores), 1), round(np.std(scores), 1)) == (50.5, 6.8)
