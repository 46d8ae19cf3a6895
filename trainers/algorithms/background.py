"""`async_updates`: a thread trains the policy, while a copy of it plays on."""

from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager

from trainers.policy import Policy


class BackgroundUpdates:
    def __init__(self, policy: Policy) -> None:
        self._policy = policy
        self._actor = policy.copy()
        self._thread: ThreadPoolExecutor | None = None
        self._update: Future[None] | None = None

    @contextmanager
    def acting(self) -> Iterator[Policy]:
        """Gives the copy to play with. Updates can be started until the block ends."""
        self._actor.take_weights(self._policy)
        self._actor.reset_memories()
        with ThreadPoolExecutor(1) as self._thread:
            try:
                yield self._actor
            finally:
                self._thread = None

    @property
    def is_acting(self) -> bool:
        return self._thread is not None

    @property
    def has_update(self) -> bool:
        """Whether an update was started, and the copy has not taken its weights yet."""
        return self._update is not None

    def start(self, update: Callable[[], None]) -> None:
        assert self._thread is not None
        self._update = self._thread.submit(update)

    def wait(self) -> None:
        """Until the policy's weights hold still. The copy keeps its own."""
        if self._update is not None:
            self._update.result()

    def finish(self, wait: bool) -> bool:
        """Gives the copy the weights of an update that has ended. Returns whether there was one."""
        update = self._update
        if update is None or not (wait or update.done()):
            return False
        self._update = None
        update.result()
        self._actor.take_weights(self._policy)
        return True
