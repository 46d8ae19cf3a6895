"""Which milestone items an episode has reached."""

from collections.abc import Collection

from mlagents_wrapper.tasks import Task


def reached(task: Task, seen: Collection[str], score: float, asked_for: Collection[str] = ()) -> set[str]:
    """The items `seen` in the inventory, and those that the rest of the `score` has paid for.

    The inventory lags, so an episode's last item may never show, and the diamond has no slot. Where two
    items pay the same, it is the one that the agent last `asked_for`.
    """
    items = task.milestones.keys() & seen
    unexplained = score - sum(task.milestones[item] for item in items)
    unseen = [item for item in task.milestones if item not in items]
    for item in sorted(unseen, key=lambda item: (-task.milestones[item], item not in asked_for)):
        if task.milestones[item] <= unexplained:
            items.add(item)
            unexplained -= task.milestones[item]
    return items
