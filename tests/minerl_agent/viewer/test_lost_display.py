"""`play` in a process of its own, which Xlib ends."""

import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

from tests.helpers.screens import virtual_screen


@pytest.mark.parametrize("lost", ["display", "window"])
def test_the_run_is_saved(lost):
    pytest.importorskip("pygame")
    with virtual_screen() as (server, screen):
        environment = os.environ | {"DISPLAY": screen, "SDL_VIDEODRIVER": "x11"}

        def does(events):
            command = ["xdotool", *events.split()]
            return subprocess.run(
                command, env=environment, capture_output=True, text=True, check=False
            ).stdout

        def window():
            return does("getmouselocation").partition("window:")[2]

        def sees(heading):
            deadline = time.monotonic() + 90
            while heading not in does(f"getwindowname {window()}"):
                assert time.monotonic() < deadline and play.poll() is None
                time.sleep(0.1)

        arguments = [sys.executable, "-m", "minerl_agent", "play"]
        with subprocess.Popen(arguments, env=environment, stderr=subprocess.PIPE, text=True) as play:
            try:
                sees("Paused")
                does(f"windowfocus --sync {window()} click 1")
                sees("playing")
                does("keydown w sleep 0.5 keyup w key Escape")
                sees("Paused")
                if lost == "display":
                    server.terminate()
                else:
                    does(f"windowclose {window()}")
                message = play.communicate(timeout=60)[1]
            finally:
                play.kill()
    (stream,) = Path("played").glob("*/*")
    assert np.load(stream / "rendered.npz")["action$forward"].any()
    assert play.returncode == 1 and stream.name in message and "Traceback" not in message
