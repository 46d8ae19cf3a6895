"""Checks of this machine. What only the real game needs gets the status `needed` when it is lacking."""

import os
import platform
import re
import shutil
import sys
from collections.abc import Iterator
from importlib import metadata
from pathlib import Path

from minerl_agent.configuration.run_settings import RunSettings
from minerl_agent.doctor.finding import Finding, Status, ask, last_line
from minerl_agent.resources.display import XVFB_REMEDY, has_display, has_xvfb, launches_game
from mlagents_wrapper.dataset.discovery import default_data_root, find_streams, streams_of_task
from mlagents_wrapper.dataset.pruning import entries
from mlagents_wrapper.envs.minerl_adapter import why_unavailable
from mlagents_wrapper.support.errors import UserError
from mlagents_wrapper.support.files import cache_root
from mlagents_wrapper.tasks import get_task

_ENVIRONMENT = "READTHEDOCS=1 micromamba create -f environment.yml, then activate it."
_COUNT_GPUS = (
    "from trainers.runtime.backend import tf, working_gpu; print(tf.__version__, int(bool(working_gpu())))"
)
# With that variable set, the import would call the instance manager.
_IMPORT_MINERL = "import os; os.environ.pop('MINERL_INSTANCE_MANAGER_REMOTE', None); import minerl"
# For the cache: the quick preset's needs, and with human data the diamond preset's.
_QUICK_GIGABYTES = 3
_DIAMOND_GIGABYTES = 18


def check_python() -> Finding:
    if sys.version_info[:2] <= (3, 13):
        return Finding("Python", "ok", platform.python_version())
    return Finding("Python", "warning", f"{platform.python_version()} is newer than our pins", _ENVIRONMENT)


def check_tensorflow() -> Iterator[Finding]:
    answer = ask(sys.executable, "-c", _COUNT_GPUS)
    if answer.returncode:
        reason = last_line(answer.stderr) or f"exit status {answer.returncode}"
        yield Finding("TensorFlow", "error", reason, "pip install --constraint constraints.txt .")
        return
    version, gpus = last_line(answer.stdout).split()
    yield Finding("TensorFlow", "ok", version)
    if gpus == "0" and "GPU" in ask("nvidia-smi", "--list-gpus").stdout:
        # With no logging set up, working_gpu's warning is a plain line on standard error.
        reason = last_line(answer.stderr) or "there is one, but TensorFlow does not find it"
        yield Finding("GPU", "warning", reason, _gpu_remedy())
    else:
        yield Finding("GPU", "ok", "none; training uses the CPU" if gpus == "0" else f"{gpus} in use")


def _gpu_remedy() -> str:
    try:
        cudnn = metadata.version("nvidia-cudnn-cu12")
    except metadata.PackageNotFoundError:
        return "pip install '.[gpu]'"
    return (
        f"cuDNN {cudnn} is installed. A P100 or V100 needs one before 9.11, and every card needs a driver "
        "for CUDA 12. TensorFlow does not support the K80."
    )


def check_minerl(needed: Status) -> Finding:
    try:
        versions = {name: metadata.version(name) for name in ("minerl", "gym")}
    except metadata.PackageNotFoundError as error:
        return Finding("minerl", needed, f"{error.name} is not installed", _ENVIRONMENT)
    found = ", ".join(f"{name} {version}" for name, version in versions.items())
    fix = "READTHEDOCS=1 pip install minerl==0.4.4 gym==0.17.3"
    if not versions["minerl"].startswith("0."):
        return Finding("minerl", needed, f"{found}: minerl 1.0 has other tasks", fix)
    # Earlier releases import only through the adapter, which restores the names that they use.
    if versions["minerl"] < "0.4":
        return Finding("minerl", "ok", found)
    answer = ask(sys.executable, "-c", _IMPORT_MINERL)
    if answer.returncode:
        reason = last_line(answer.stderr)
        if "shared object" in reason:
            fix = "Install apt.txt's packages."
        return Finding("minerl", needed, f"{found}: {reason}", fix)
    return Finding("minerl", "ok", found)


def check_game(needed: Status) -> list[Finding]:
    if not launches_game():
        return [Finding("Minecraft", "ok", "launched elsewhere, so Java and the display are not checked")]
    return [_build(needed), _java(needed), _display(needed)]


def _build(needed: Status) -> Finding:
    if obstacle := why_unavailable():
        return Finding("Minecraft", needed, str(obstacle), "utility/build_minecraft.sh")
    return Finding("Minecraft", "ok", "built")


def _java(needed: Status) -> Finding:
    version = re.search(r'version "([^"]+)"', ask("java", "-version").stderr)
    if version and version[1].startswith("1.8."):
        return Finding("Java", "ok", version[1])
    detail = f"{version[1] if version else 'none'} is on the PATH, and Minecraft needs Java 8"
    return Finding("Java", needed, detail, _ENVIRONMENT)


def _display(needed: Status) -> Finding:
    if has_display():
        return Finding("Display", "ok", os.environ.get("DISPLAY") or "the desktop")
    if has_xvfb():
        return Finding("Display", "ok", "none, so Minecraft will run under xvfb")
    return Finding("Display", needed, "none, and no xvfb", XVFB_REMEDY)


def check_data(settings: RunSettings) -> Finding:
    """Missing data is only a warning: testing needs none, and the embedded world records its own."""
    root = settings.data_root or default_data_root()
    task = get_task(settings.env)
    fix = "minerl-agent download, or name the dataset's folder with --data-root."
    try:
        streams = streams_of_task(find_streams(root, task), task)
    except (UserError, OSError):
        streams = []
    if human := sum(not stream.simulated for stream in streams):
        return Finding("Data", "ok", f"{human} human {settings.env} streams in {root}")
    return Finding("Data", "warning", f"no human {settings.env} streams in {root}", fix)


def check_disk(settings: RunSettings, has_human_data: bool) -> list[Finding]:
    wanted = _QUICK_GIGABYTES
    if has_human_data and settings.imitation.demonstrations.extra:
        cached = sum(entry.size for entry in entries()) // 10**9
        wanted = max(wanted, _DIAMOND_GIGABYTES - cached)
    return [
        _room("train folder", settings.train_dir, "--train-dir", 1),
        _room("cache", cache_root(), "MINERL_AGENT_CACHE", wanted),
    ]


def _room(use: str, folder: Path, setting: str, wanted: int) -> Finding:
    folder = folder.expanduser().absolute()
    existing = next(path for path in (folder, *folder.parents) if os.path.exists(path))  # noqa: PTH110  (never raises)
    if not (existing.is_dir() and os.access(existing, os.W_OK)):
        return Finding("Disk", "error", f"the {use}, {folder}, is not writable", f"Move it with {setting}.")
    free = shutil.disk_usage(existing).free / 1e9
    detail = f"{free:.1f} GB free for the {use}, {folder}"
    if free < wanted:
        return Finding("Disk", "warning", detail, f"Make {wanted} GB free, or move it with {setting}.")
    return Finding("Disk", "ok", detail)
