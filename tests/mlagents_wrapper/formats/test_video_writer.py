import io
from pathlib import Path

import numpy as np
import pytest

from mlagents_wrapper.formats.video_writer import write_video


class InterruptedFile(io.FileIO):
    def write(self, data):
        raise KeyboardInterrupt


def test_an_interrupt_during_a_write_stops_the_video_and_leaves_nothing(tmp_path, monkeypatch):
    monkeypatch.setattr(Path, "open", lambda path, mode: InterruptedFile(str(path), mode))
    with pytest.raises(KeyboardInterrupt):
        write_video(tmp_path / "video.mp4", np.zeros((3, 64, 64, 3), np.uint8))
    assert not list(tmp_path.iterdir())
