"""What `parallel_map` promises beyond its results, checked from a script as a user would write it."""

import os
import signal
import subprocess
import sys
import time
from contextlib import ExitStack, suppress
from pathlib import Path

import psutil
import pytest

from mlagents_wrapper.support.errors import UserError
from mlagents_wrapper.tasks import get_task
from mlagents_wrapper.workers.parallel import ordered_map

JOBS = """
import time
from pathlib import Path
from mlagents_wrapper.support.files import atomic_write

def job(name):
    print("from a worker", flush=True)
    with atomic_write(Path("out", name)):
        time.sleep(0 if name == "quick" else 100)
"""
SCRIPT = """
import sys
from pathlib import Path
from jobs import job
from mlagents_wrapper.workers.parallel import parallel_map

print("once", flush=True)
try:
    results = parallel_map(job, [("quick",), ("a",), ("b",)], 3)
    next(results)
    Path("ready").touch()
    sys.stdin.read()
except KeyboardInterrupt:
    pass
results.close()
"""


def wait_until(condition, seconds=20):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def running(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE


def test_results_come_in_order_and_a_user_error_arrives_as_itself():
    assert list(ordered_map(pow, [(2, n) for n in range(9)], 2)) == [2**n for n in range(9)]
    with pytest.raises(UserError, match=r"^Unknown task 'x'"):
        list(ordered_map(get_task, [("MineRLTreechop-v0",), ("x",)], 2))


@pytest.mark.parametrize("end", ["close", "ctrl-c", "ctrl-c while starting", "kill"])
def test_workers_end_promptly_and_leave_nothing(tmp_path, end):
    (script := tmp_path / "script.py").write_text(SCRIPT)
    (tmp_path / "jobs.py").write_text(JOBS)
    (folder := tmp_path / "work").mkdir()
    (folder / "loky.py").write_text("raise SystemExit('the working folder is on the import path')")
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[3])}
    with (
        subprocess.Popen(
            [sys.executable, script], cwd=folder, env=environment, text=True, start_new_session=True, **pipes
        ) as parent,
        ExitStack() as cleanup,
    ):
        cleanup.callback(parent.kill)
        children = psutil.Process(parent.pid).children
        if end == "ctrl-c while starting":
            wait_until(lambda: len(children()) >= 4)  # two of them are resource trackers
        else:
            wait_until(lambda: (folder / "ready").exists() and len(list(folder.glob("out/.*"))) == 2)
        workers = children()
        if end == "kill":
            parent.kill()
        elif end != "close":
            os.killpg(parent.pid, signal.SIGINT)
        out, errors = parent.communicate(timeout=8)
    wait_until(lambda: not any(map(running, workers)), 5)
    assert out == "once\n" and "Traceback" not in errors
    assert {path.name for path in folder.glob("out/*")} <= {"quick"}
