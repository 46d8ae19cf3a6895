"""Runs the command line inside the test's process, which saves importing TensorFlow each time."""

import json

import pytest

from minerl_agent.cli import main

TINY = """
batch_size: 8
buffer_size: 16
learning_rate: 1.0e-3
max_steps: 40
hidden_units: 16
num_envs: 2
num_workers: 1
episodes: 2
wrapper: {frame_skip: 100}
cloning: {max_steps: 20, batch_size: 4}
"""


def run(capfd, *arguments):
    capfd.readouterr()
    with pytest.raises(SystemExit) as exit_info:
        main([str(argument) for argument in arguments])
    return exit_info.value.code, *capfd.readouterr()


def result_of(capfd, *arguments):
    status, out, err = run(capfd, *arguments, "--json")
    assert status == 0, err
    return json.loads(out)


def refusal_of(capfd, *arguments):
    status, out, err = run(capfd, *arguments)
    assert (status, out) == (1, "")
    assert "Traceback" not in err
    return err
