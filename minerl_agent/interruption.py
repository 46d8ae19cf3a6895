"""Turns SIGTERM, SIGHUP and Ctrl-C into a request to save and stop."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


class Interruption:
    def __init__(self) -> None:
        self.signal_number = 0

    def __call__(self) -> bool:
        return self.signal_number != 0

    @contextmanager
    def deferred(self) -> Iterator[None]:
        """The first signal is only noted. A second Ctrl-C stops at once."""
        in_main_thread = threading.current_thread() is threading.main_thread()
        # An ignored signal, as under nohup, stays ignored.
        handled = [s for s in _SIGNALS if in_main_thread and signal.getsignal(s) is not signal.SIG_IGN]
        earlier = {number: signal.signal(number, self._note) for number in handled}
        try:
            yield
        finally:
            for number, handler in earlier.items():
                signal.signal(number, handler)

    def _note(self, number: int, _frame: object) -> None:
        if self() and number == signal.SIGINT:
            raise KeyboardInterrupt
        self.signal_number = number
