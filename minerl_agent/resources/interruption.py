"""Turns SIGTERM, SIGHUP and Ctrl-C into a request to save and stop."""

import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager


class Interruption:
    def __init__(self) -> None:
        self.signal_number = 0

    def __call__(self) -> bool:
        return self.signal_number != 0

    def deferred(self) -> AbstractContextManager[None]:
        """The first signal is only noted. A second Ctrl-C stops at once."""
        return _handling(self._note, signal.SIGINT, signal.SIGTERM, signal.SIGHUP)

    def _note(self, number: int, _frame: object) -> None:
        if self() and number == signal.SIGINT:
            raise KeyboardInterrupt
        self.signal_number = number


def exiting_on_signals() -> AbstractContextManager[None]:
    """Makes SIGTERM and SIGHUP run our clean-up, which by default they skip."""
    return _handling(lambda number, _: sys.exit(128 + number), signal.SIGTERM, signal.SIGHUP)


@contextmanager
def _handling(handler: Callable[[int, object], None], *numbers: int) -> Iterator[None]:
    earlier = {}
    if threading.current_thread() is threading.main_thread():  # no other thread may set a handler
        for number in numbers:
            if signal.getsignal(number) is not signal.SIG_IGN:  # as under nohup, which must keep working
                earlier[number] = signal.signal(number, handler)
    try:
        yield
    finally:
        for number, restored in earlier.items():
            signal.signal(number, restored)
