"""Keeps a pool within the limits on instances and ticks, across kills and resumed runs."""

from minerl_agent.train_folder import RunState, TrainFolder
from mlagents_wrapper.workers.env_pool import Usage

# Ticks are saved as spent a little ahead of play. A kill loses the unplayed part of that reservation.
_RESERVATIONS_IN_A_BUDGET = 400
_SMALLEST_RESERVATION = 50
_LARGEST_RESERVATION = 20_000


class InstanceLimit(Usage):
    """The evaluator counts every instance ever started. `limit` is None where nobody does."""

    def __init__(self, limit: int | None, ticks: int = 0, instances: int = 0) -> None:
        super().__init__(ticks)
        self._limit = limit
        self.instances = instances

    def may_launch(self) -> bool:
        if self._limit is not None and self.instances >= self._limit:
            return False
        self.instances += 1
        return True


class SavedUsage(InstanceLimit):
    """Writes ticks and instances to disk before they are spent, so that a kill cannot rewind them."""

    def __init__(self, folder: TrainFolder, state: RunState, max_ticks: int, limit: int | None) -> None:
        super().__init__(limit, state.ticks, state.instances)
        self._folder = folder
        self._state = state
        self._max_ticks = max_ticks

    def reserve_ticks(self, count: int) -> None:
        super().reserve_ticks(count)
        if self.ticks > self._state.ticks:
            ahead = max(self._max_ticks // _RESERVATIONS_IN_A_BUDGET, _SMALLEST_RESERVATION)
            reserved = min(self.ticks + min(ahead, _LARGEST_RESERVATION), self._max_ticks)
            self._write(max(reserved, self.ticks))

    def may_launch(self) -> bool:
        allowed = super().may_launch()
        self._write(self._state.ticks)
        return allowed

    def close(self) -> None:
        """Give back what was reserved and not spent."""
        self._write(self.ticks)

    def _write(self, ticks: int) -> None:
        self._state.ticks = ticks
        self._state.instances = self.instances
        self._folder.write_state(self._state)
