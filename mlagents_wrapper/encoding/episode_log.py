"""An episode's milestones, failed item actions and ending, from only what MineRL's `step` returns."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from mlagents_wrapper.brain import EpisodeRecord
from mlagents_wrapper.crafting import RECIPES
from mlagents_wrapper.tasks import Task, milestones_reached

_LAG_TICKS = 3  # the inventory shows a change one or two ticks late
_CLOCK_SLACK_TICKS = 20  # the real game's own clock may end a mission just before gym's limit
_PRODUCTS_FIRST = {item: -rank for rank, item in enumerate(RECIPES)}
TREECHOP_LOGS = 64


class Attempt(NamedTuple):
    verb: str
    item: str
    tick: int


class EpisodeLog:
    """Fills in an EpisodeRecord. An attempt that is still pending when the episode ends is not counted."""

    def __init__(
        self, episode: EpisodeRecord, task: Task, inventory: list[int], given: Mapping[str, int] | None = None
    ) -> None:
        """`given` is a custom start's inventory, which counts toward the goal and is never paid for."""
        self._given = given or {}
        self._pending: list[Attempt] = []
        self._episode, self._task = episode, task
        self._counts = [0] * len(task.items)
        self._seen: set[str] = set()
        self._note_tick(0, inventory, 0.0)

    def note(
        self, asked: Sequence[tuple[str, str]], inventories: list[list[int]], rewards: list[float]
    ) -> None:
        """The decision just played: its (verb, item) actions, and each of its ticks' results."""
        first = self._episode.steps - len(rewards) + 1
        self._pending += [Attempt(verb, item, first) for verb, item in asked]
        for tick, (counts, reward) in enumerate(zip(inventories, rewards, strict=True), first):
            if reward or counts != self._counts:
                self._note_tick(tick, counts, reward)
            while self._pending and self._pending[0].tick + _LAG_TICKS <= tick:
                self._give_up(self._pending.pop(0))

    def end(self, last_reward: float, max_reached: bool) -> None:
        task, episode = self._task, self._episode
        if task.has_compass:  # the dense variant adds that tick's movement, which may be negative
            won = last_reward > 0.9 * task.goal_reward
        elif task.items:
            won = task.goal in episode.items
        else:
            won = episode.score + self._given.get("log", 0) >= TREECHOP_LOGS
        if won:
            episode.ending = "goal"
        elif max_reached or episode.steps >= task.max_steps - _CLOCK_SLACK_TICKS:
            episode.ending = "time limit"
        else:
            episode.ending = "death"
        if episode.ending == "death" and not episode.inventory and episode.history[-1][0] == episode.steps:
            episode.inventory = episode.history[-2][2]  # the dead drop what they hold

    def _note_tick(self, tick: int, counts: list[int], reward: float) -> None:
        task, episode = self._task, self._episode
        asked_for = [attempt.item for attempt in self._pending if attempt.verb not in ("place", "equip")]
        if counts != self._counts:
            self._counts = counts
            before = episode.inventory
            episode.inventory = {item: n for item, n in zip(task.items, counts, strict=True) if n}
            self._seen.update(episode.inventory)
            if self._pending:
                self._settle(before, episode.inventory)
        episode.add_reward(reward)
        episode.history.append((tick, episode.score, episode.inventory))
        if task.milestones and reward >= task.goal_reward:
            self._seen.add(task.goal)
        milestones_seen = self._seen & task.milestones.keys()
        if reward or milestones_seen - episode.items:
            unpaid = sum(task.milestones.get(item, 0) for item in self._given.keys() & self._seen)
            score = 0 if task.dense else episode.score + unpaid  # a dense score does not tell items apart
            episode.items = milestones_reached(task, self._seen, score, [*asked_for, *episode.items])
            episode.milestones = {
                item: episode.milestones.get(item, tick) for item in task.milestones if item in episode.items
            }

    def _settle(self, before: dict[str, int], after: dict[str, int]) -> None:
        """Drop the attempts that explain this change. Undoing each uncovers the others of the same tick."""
        change = Counter(after)
        change.subtract(before)
        placing = [attempt for attempt in self._pending if attempt.verb == "place"]
        making = [attempt for attempt in self._pending if attempt.verb not in ("place", "equip")]
        for attempt in sorted(making, key=lambda attempt: _PRODUCTS_FIRST[attempt.item]):
            _, needs, makes = RECIPES[attempt.item]
            placed_at_once = any(other.item == attempt.item for other in placing) and all(
                change[need] <= -count for need, count in needs.items()
            )
            if change[attempt.item] > 0 or placed_at_once:
                self._pending.remove(attempt)
                change[attempt.item] -= makes
                change.update(needs)
        for attempt in placing:
            if change[attempt.item] < 0:
                self._pending.remove(attempt)
                change[attempt.item] += 1

    def _give_up(self, attempt: Attempt) -> None:
        """An `equip` changes no count, so it is taken to work if the tool is there."""
        verb, item, _ = attempt
        if verb != "equip" or (item != "air" and item not in self._episode.inventory):
            failed = self._episode.failed_actions
            name = f"{verb} {item}"
            failed[name] = failed.get(name, 0) + 1
