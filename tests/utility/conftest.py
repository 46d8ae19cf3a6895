import os
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


@pytest.fixture
def checkout(tmp_path):
    """A copy of the scripts, under a path with spaces."""
    shutil.copytree(ROOT / "utility", tmp_path / "my agent" / "utility")
    return tmp_path / "my agent"


@pytest.fixture
def stand_in(tmp_path, monkeypatch):
    """Writes a shell script that takes a program's place: first on the PATH, or in `folder`."""
    programs = tmp_path / "bin"
    programs.mkdir()
    monkeypatch.setenv("PATH", f"{programs}{os.pathsep}{os.environ['PATH']}")

    def write(name, script, folder=programs):
        (folder / name).write_text(f"#!/bin/sh\n{script}\n")
        (folder / name).chmod(0o755)

    return write
