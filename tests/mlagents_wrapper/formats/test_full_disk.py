"""A limit on the size of files stands in for a full disk. It is set in a process that may crash."""

import errno
import resource
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from minerl_agent.cli.output import mistakes_as_messages
from mlagents_wrapper.formats.demo.writer import write_demo
from mlagents_wrapper.formats.hdf5 import write_hdf5
from mlagents_wrapper.formats.pickles.rollouts import write_rollouts
from mlagents_wrapper.formats.trajectory import trajectory
from mlagents_wrapper.formats.video_writer import write_video
from mlagents_wrapper.tasks import DEFAULT_ENV
from mlagents_wrapper.wrapper import MineRLToMLAgentWrapper


def fill(folder):
    frames = np.random.default_rng(0).integers(256, size=(6, 64, 64, 3), dtype=np.uint8)
    episodes = [trajectory([frames], np.zeros((6, 1)), np.zeros((5, 12), int), np.zeros(5), True)] * 2
    brain, path = MineRLToMLAgentWrapper.get_brain_params(DEFAULT_ENV), Path(folder, "out")
    hard = resource.getrlimit(resource.RLIMIT_FSIZE)[1]
    for write in (write_hdf5, write_demo, write_rollouts, lambda *_: write_video(path, [*frames] * 5)):
        resource.setrlimit(resource.RLIMIT_FSIZE, (hard, hard))
        write(path, brain, episodes)
        size = path.stat().st_size
        path.unlink()
        for max_bytes in (0, 1000, size // 2, size - 1):
            resource.setrlimit(resource.RLIMIT_FSIZE, (max_bytes, hard))
            with pytest.raises(OSError, match="File too large"):
                write(path, brain, episodes)


def test_every_writer_raises_one_error_and_leaves_nothing(tmp_path):
    script = f"from tests.mlagents_wrapper.formats.test_full_disk import fill; fill({str(tmp_path)!r})"
    ended = subprocess.run([sys.executable, "-c", script], capture_output=True, cwd=Path(__file__).parents[3])
    assert (ended.returncode, ended.stderr.decode()) == (0, "")
    assert not list(tmp_path.iterdir())


def test_the_message_names_the_fix(capfd):
    with pytest.raises(SystemExit), mistakes_as_messages():
        raise OSError(errno.ENOSPC, "No space left on device")
    assert "Make room" in capfd.readouterr().err
