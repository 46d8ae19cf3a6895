"""An X server with no monitor."""

import shutil
import subprocess
from contextlib import contextmanager

import pytest


@contextmanager
def virtual_screen():
    """Yields its process, and its name for DISPLAY."""
    if not all(map(shutil.which, ("Xvfb", "xdotool"))):
        pytest.skip("needs Xvfb and xdotool")
    arguments = ["Xvfb", "-displayfd", "1", "-screen", "0", "1260x680x24", "-nolisten", "tcp", "-noreset"]
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
        try:
            yield server, f":{server.stdout.readline().strip()}"
        finally:
            server.terminate()
