"""How many get from each item to the next, and when: a test's episodes beside the demonstrations."""

from collections import Counter
from collections.abc import Mapping, Sequence
from statistics import median
from typing import Any, NamedTuple

from minerl_agent.train_folder import RunState
from mlagents_wrapper.tasks import TASKS, TICKS_PER_SECOND


class Stage(NamedTuple):
    ticks: list[int]
    """When each of those that reached the item did."""
    total: int
    kept_on: float | None
    """Of those that reached the item before, the share that reached this one."""
    lost: int
    """How many reached the item before, and neither this one nor a later one."""

    @property
    def median(self) -> str:
        return clock(median(self.ticks)) if self.ticks else "-"


class Funnels(NamedTuple):
    groups: dict[str, dict[str, Stage]]
    worst: str | None
    """The item at which the first group loses the most."""
    longest: int


def clock(ticks: float) -> str:
    minutes, seconds = divmod(int(ticks // TICKS_PER_SECOND), 60)
    return f"{minutes}:{seconds:02}"


def funnel(items: Sequence[str], runs: Sequence[Mapping[str, int]]) -> dict[str, Stage]:
    """`runs` has the tick of each milestone, for each episode or stream."""
    stages = {}
    earlier = runs
    for index, item in enumerate(items):
        reached = [run for run in runs if item in run]
        kept_on = sum(item in run for run in earlier) / len(earlier) if earlier else None
        lost = sum(run.keys().isdisjoint(items[index:]) for run in earlier)
        stages[item] = Stage([run[item] for run in reached], len(runs), kept_on, lost)
        earlier = reached
    return stages


def funnels(items: Sequence[str], groups: Mapping[str, Sequence[Mapping[str, int]]]) -> Funnels | None:
    staged = {name: funnel(items, runs) for name, runs in groups.items() if runs}
    if not items or not staged:
        return None
    first = next(iter(staged.values()))
    worst = max(items, key=lambda item: first[item].lost)
    ticks = [tick for runs in groups.values() for run in runs for tick in run.values()]
    return Funnels(staged, worst if first[worst].lost else None, max([1, *ticks]))


def _demonstrated_milestones(state: RunState, env_id: str) -> list[Mapping[str, int]]:
    return [
        stream["milestones"]
        for stream in state.streams
        if stream["kept"]
        and "milestones" in stream
        and TASKS[stream["env"]].sparse_id == TASKS[env_id].sparse_id
    ]


def diagnosis(result: dict[str, Any], state: RunState | None) -> dict[str, Any] | None:
    """Returns None for a result with no episode logs, such as a Gymnasium env's."""
    if "dead_ends" not in result:
        return None
    episodes = result["episodes"]
    items = list(result["item_rates"])
    groups = {"Test episodes": [episode["milestones"] for episode in episodes]}
    if state and "custom_start" not in result:
        groups["Demonstrations"] = _demonstrated_milestones(state, result["env"])
    failures: Counter[str] = Counter()
    for episode in episodes:
        failures.update(episode["failed_actions"])
    return {
        "funnels": funnels(items, groups),
        "endings": Counter(episode["ending"] for episode in episodes).most_common(),
        "failures": [
            (action, count, sum(action in episode["failed_actions"] for episode in episodes))
            for action, count in failures.most_common(8)
        ],
    }
