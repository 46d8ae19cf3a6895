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
    """By default these two end the process without running any clean-up."""
    return _handling(lambda number, _: sys.exit(128 + number), signal.SIGTERM, signal.SIGHUP)


@contextmanager
def _handling(handler: Callable[[int, object], None], *numbers: int) -> Iterator[None]:
    in_main_thread = threading.current_thread() is threading.main_thread()
    # An ignored signal, as under nohup, stays ignored.
    handled = [n for n in numbers if in_main_thread and signal.getsignal(n) is not signal.SIG_IGN]
    earlier = {number: signal.signal(number, handler) for number in handled}
    try:
        yield
    finally:
        for number, restored in earlier.items():
            signal.signal(number, restored)
