"""Turns a person's recording into play that the live game would accept.

docs/reference/repair.md has the method.
"""

from typing import NamedTuple

import numpy as np

from mlagents_wrapper.crafting import RECIPES
from mlagents_wrapper.dataset.repair import crafts, smelts
from mlagents_wrapper.dataset.repair.changes import LAG, Changes, Command, without_blanks
from mlagents_wrapper.dataset.repair.equips import EQUIP, equips
from mlagents_wrapper.dataset.repair.lives import split_at_deaths
from mlagents_wrapper.dataset.repair.pitch import first_pitch
from mlagents_wrapper.dataset.repair.replay import replay
from mlagents_wrapper.encoding.ticks import Episode
from mlagents_wrapper.support.errors import StreamError
from mlagents_wrapper.tasks import ITEM_ACTIONS, Task

# A person's run has hundreds of each.
_MOST_CHANGES = 30_000
_MOST_COMMANDS = 10_000


class Repaired(NamedTuple):
    episode: Episode
    first_pitch: float = 0.0
    was_live: bool = True
    """Its labels were live commands already, so nothing was changed."""


def repair(episode: Episode, task: Task, hands: np.ndarray | None = None, ours: bool = False) -> Repaired:
    """`hands` indexes HELD_ITEMS for each observation.

    `ours` says that the labels are the commands that `record` sent. They are then kept, failed ones too,
    unless the inventory gains something that they cannot have made.
    """
    if ours and _labels_make_every_gain(episode, task):
        return Repaired(episode)
    if not task.items:
        return Repaired(episode, first_pitch(episode.actions.camera), was_live=False)
    repaired = _with_live_items(episode, task, hands)
    if _was_live(episode, repaired, task):
        return Repaired(episode)
    return Repaired(repaired, first_pitch(episode.actions.camera), was_live=False)


def _was_live(recorded: Episode, repaired: Episode, task: Task) -> bool:
    """Whether the repair found only what the labels and the inventory already said."""
    labels, commands = recorded.actions.items, repaired.actions.items
    made_something = commands[:, EQUIP + 1 :].any()
    flickered = _total_change(repaired.inventory) < _total_change(recorded.inventory)
    has_spare_labels = np.count_nonzero(labels) > np.count_nonzero(commands)
    if not made_something or flickered or has_spare_labels:
        return False
    return _all_labelled(repaired, labels, task)


def _total_change(inventory: np.ndarray) -> int:
    return int(np.abs(np.diff(inventory, axis=0)).sum())


def _labels_make_every_gain(episode: Episode, task: Task) -> bool:
    """Whether, at one batch a label, enough had been asked for by the time of each gain of a made item."""
    gains = np.diff(episode.inventory.astype(np.int64), axis=0).clip(0)
    gains[:LAG] = 0  # their commands may be from before the recording began
    for item in set(crafts.NEVER_FOUND) & set(task.items):
        verb, _, makes = RECIPES[item]
        asked = episode.actions.items[:, list(ITEM_ACTIONS).index(verb)] == ITEM_ACTIONS[verb].index(item)
        if (gains[:, task.items.index(item)].cumsum() > makes * asked.cumsum()).any():
            return False
    return True


def _with_live_items(episode: Episode, task: Task, hands: np.ndarray | None) -> Episode:
    """The episode with the item actions and the inventory that live play would have had."""
    inventory = without_blanks(episode.inventory)
    items, live = _replay_lives(episode._replace(inventory=inventory), task)
    if "equip" in task.item_actions:
        items[:, EQUIP] = equips(episode.actions, hands, live, task)
    rewards = _moved_rewards(episode.rewards, inventory, live, task)
    return Episode(episode.actions._replace(items=items), rewards, live, episode.compass)


def _replay_lives(episode: Episode, task: Task) -> tuple[np.ndarray, np.ndarray]:
    """The item actions and the inventory. Each life's are found from that life alone."""
    changed = int(np.count_nonzero(np.diff(episode.inventory, axis=0)))
    _require_at_most(_MOST_CHANGES, changed, "changes to its inventory")
    items = []
    inventory = [episode.inventory[:1]]
    found = 0
    for life in split_at_deaths(episode):
        changes = Changes(life, task)
        _add_unseen_goal(changes, life.rewards, task)
        commands = _commands(changes, task)
        found += len(commands)
        _require_at_most(_MOST_COMMANDS, found, "crafts, smelts and places")
        sent, counts = replay(life.inventory[0], changes, commands)
        items.append(sent)
        inventory.append(counts[1:])
    return np.vstack(items), np.vstack(inventory)


def _require_at_most(limit: int, count: int, what: str) -> None:
    if count > limit:
        raise StreamError(f"it has {count:,} {what}, and the limit for repairing labels is {limit:,}")


def _commands(changes: Changes, task: Task) -> list[Command]:
    """The commands that explain the changes. Unambiguous ones go first, or they might pass for flickers."""
    blocks = task.item_actions["place"][1:]
    if "craft" not in task.item_actions:
        return list(crafts.places(changes, blocks))
    changes.cancel_rollbacks()
    instant = crafts.CRAFTED
    if smelts.smelts_are_instant(changes):
        instant = (*instant, "iron_ingot")
    commands = list(crafts.evident_crafts(changes, instant))
    commands += crafts.places(changes, blocks)
    taken = smelts.charcoal_taken(changes)
    changes.cancel_flickers()
    commands += crafts.obscured_crafts(changes, instant)
    commands += crafts.places(changes, blocks)
    commands += crafts.unlabelled_stations(changes, commands)
    commands += smelts.smelts(changes, taken + smelts.ingots_taken(changes), commands)
    commands += crafts.leftover_crafts(changes)
    always = np.ones(len(changes.rows), bool)
    for item in crafts.NEVER_FOUND:  # any gain left is a dropped item being picked up again
        changes.cancel_returns(item, always, always)
    return commands


def _add_unseen_goal(changes: Changes, rewards: np.ndarray, task: Task) -> None:
    """A craft that ends the episode is rewarded, but may never show in the inventory."""
    if task.goal not in RECIPES or changes[task.goal].any():
        return
    rewarded = np.flatnonzero(rewards >= task.goal_reward)
    if len(rewarded) and rewarded[-1] >= len(rewards) - 1 - LAG:
        changes.rows[rewarded[-1]] += [crafts.effect_of(task.goal)[item] for item in task.items]


def _moved_rewards(rewards: np.ndarray, recorded: np.ndarray, live: np.ndarray, task: Task) -> np.ndarray:
    """Moves each crafted milestone's reward to the tick of its repaired command."""
    moved = rewards.copy()
    for item in task.milestones.keys() & RECIPES.keys():
        column = task.items.index(item)
        held_recorded = np.flatnonzero(recorded[1:, column])
        held_live = np.flatnonzero(live[1:, column])
        if len(held_recorded) and len(held_live) and moved[held_recorded[0]] >= task.milestones[item]:
            moved[held_recorded[0]] -= task.milestones[item]
            moved[held_live[0]] += task.milestones[item]
    return moved


def _all_labelled(repaired: Episode, labels: np.ndarray, task: Task) -> bool:
    """Whether each command has a label of its own, on its tick or just before."""
    unused = labels.copy()
    commands = repaired.actions.items
    for tick, column in np.argwhere(commands):
        choice = commands[tick, column]
        start = max(tick - LAG, 0)
        found = np.flatnonzero(unused[start : tick + 1, column] == choice)
        if len(found):
            unused[start + found[0], column] = 0
        elif column != EQUIP or not _just_made(repaired, ITEM_ACTIONS["equip"][choice], start, tick, task):
            return False
    return True


def _just_made(episode: Episode, tool: str, start: int, tick: int, task: Task) -> bool:
    """Live, a new tool lands in an empty hand with no `equip`."""
    if tool not in task.items:
        return False
    counts = episode.inventory[:, task.items.index(tool)]
    return bool(counts[tick + 1] > counts[start])


def count_repairs(recorded: Episode, repaired: Repaired) -> dict[str, object]:
    """For each verb, the labels before and the commands after; and the other corrections."""
    before, after = recorded.actions.items, repaired.episode.actions.items
    return {
        "labels": {
            verb: {
                "recorded": int(np.count_nonzero(before[:, column])),
                "repaired": int(np.count_nonzero(after[:, column])),
            }
            for column, verb in enumerate(ITEM_ACTIONS)
            if (before[:, column] != after[:, column]).any()
        },
        "inventory_ticks": int((recorded.inventory != repaired.episode.inventory).any(axis=1).sum()),
        "first_pitch": round(repaired.first_pitch, 1),
    }
