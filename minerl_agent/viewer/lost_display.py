"""Xlib ends the process when its display or window goes, without running any of Python's clean-up."""

import ctypes
import logging
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from minerl_agent.viewer.session import Session

log = logging.getLogger("minerl_agent")


@contextmanager
def saving_if_x11_fails(session: Session) -> Iterator[None]:
    """Xlib is called only between ticks, so the run that its handlers save is whole."""

    @ctypes.CFUNCTYPE(ctypes.c_int)
    def save_and_exit() -> int:
        try:
            folder = session.save()
            log.error("The display has gone. %s", f"The run is in {folder}." if folder else "Start again.")
        except Exception as error:
            log.error("The display has gone, and the run could not be saved: %s", error)
        finally:
            os._exit(1)  # a handler may not return, and no exception can pass through Xlib

    xlib = ctypes.CDLL("libX11.so.6")  # the one that SDL has loaded
    with ExitStack() as restore:
        for set_handler in (xlib.XSetIOErrorHandler, xlib.XSetErrorHandler):
            set_handler.argtypes, set_handler.restype = [ctypes.c_void_p], ctypes.c_void_p
            restore.callback(set_handler, set_handler(save_and_exit))
        yield
