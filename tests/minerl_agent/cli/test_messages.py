"""Faults of the machine, which get one message and no traceback."""

import os
import signal
import subprocess
import sys

import numpy as np
import pytest

from minerl_agent.cli import commands
from minerl_agent.cli.summaries import describe_training
from mlagents_wrapper.workers.parallel import parallel_map
from tests.helpers.command_line import refusal_of

TOO_MANY_BYTES = 2**60


def allocate_in_numpy(*_):
    np.empty(TOO_MANY_BYTES, np.uint8)


def allocate_in_tensorflow(*_):
    from trainers.runtime.backend import tf

    tf.fill([TOO_MANY_BYTES // 4], 1.0)


def lose_a_worker(*_):
    list(parallel_map(signal.raise_signal, [(signal.SIGKILL,)] * 2, 2))


@pytest.mark.parametrize("work", [allocate_in_numpy, allocate_in_tensorflow, lose_a_worker])
def test_running_out_of_memory(capfd, monkeypatch, work):
    monkeypatch.setattr(commands, "train", work)
    assert "not enough memory" in refusal_of(capfd, "train")


@pytest.mark.parametrize("name", ["trainers/__init__.py", "trainers.py"])
def test_another_trainers_package_is_named_and_not_run(project, name):
    (theirs := project / name).parent.mkdir(exist_ok=True)
    theirs.write_text("1 / 0")
    environment = os.environ | {"PYTHONPATH": os.pathsep.join([str(project), *sys.path])}
    arguments = [sys.executable, "-m", "minerl_agent", "train"]
    done = subprocess.run(arguments, env=environment, capture_output=True, text=True, check=False)
    assert done.returncode == 1 and str(theirs) in done.stderr and len(done.stderr.splitlines()) == 1


def test_training_says_which_model_it_published():
    result = {"env": "E", "backend": "sim", "seconds": 1, "demo_steps": 2, "env_steps": 3}
    lines = describe_training(result | {"model": {"reason": "It is the clone."}}).splitlines()
    assert lines == [describe_training(result), "It is the clone."]
