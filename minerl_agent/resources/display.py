"""Minecraft draws every frame in a window, so a machine with no screen needs a virtual one."""

import os
import shutil
import sys

from mlagents_wrapper.envs.ports import attached_ports
from mlagents_wrapper.support.errors import UserError

XVFB_REMEDY = "Install xvfb (sudo apt install xvfb xauth), or set DISPLAY."


def launches_game() -> bool:
    """False where an instance manager launches it, or it is already running."""
    return not (os.environ.get("MINERL_INSTANCE_MANAGER_REMOTE") or attached_ports())


def has_display() -> bool:
    return sys.platform != "linux" or bool(os.environ.get("DISPLAY"))


def has_xvfb() -> bool:
    return all(map(shutil.which, ("xvfb-run", "xauth")))


def ensure_display() -> None:
    """With no display, the adapter has minerl start each game under xvfb, which must be there."""
    if launches_game() and not has_display() and not has_xvfb():
        raise UserError(f"Minecraft needs a display, and there is none. {XVFB_REMEDY}")
