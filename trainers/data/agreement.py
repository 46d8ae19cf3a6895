"""How well a clone's choices agree with the demonstrated ones. Nothing here imports TensorFlow."""

from collections.abc import Callable, Iterator
from itertools import compress
from typing import Any, NamedTuple

import numpy as np

from mlagents_wrapper.brain import BrainParameters, branch_names, continuous_size
from mlagents_wrapper.encoding.action_table import ActionTable, table_of
from mlagents_wrapper.tasks import ITEM_ACTIONS, TICKS_PER_SECOND, get_task
from trainers.data.held_out import Split
from trainers.data.minibatches import Steps

WINDOW_TICKS = TICKS_PER_SECOND
_MAKING = ("craft", "nearbyCraft", "nearbySmelt")
_TURNS = {"up": (0, -1), "down": (0, 1), "left": (1, -1), "right": (1, 1)}  # camera axis and sign
_ENTRIES_AT_ONCE = 32


class Predictions(NamedTuple):
    """Each array leads with (entries, sequence length)."""

    log_prob: np.ndarray
    likeliest: np.ndarray
    """A chained branch is given the demonstrated choices of those before it."""
    chosen: np.ndarray
    """The likeliest, given the clone's own choices."""


Predict = Callable[[np.ndarray], Predictions]
"""From entries of the buffer."""


class _ItemAction(NamedTuple):
    verb: str
    item: str
    branch: int
    choices: list[int]
    """Those of the branch that take it. An action set may have several."""

    @property
    def name(self) -> str:
        return f"{self.verb} {self.item}"

    def taken_in(self, actions: np.ndarray) -> np.ndarray:
        return np.isin(actions[..., self.branch], self.choices)


def count_matches(demonstrated: np.ndarray, chosen: np.ndarray) -> int:
    """The most pairs of ticks, one from each, that lie within the window. No tick is in two pairs."""
    waiting = sorted(chosen.tolist(), reverse=True)
    matches = 0
    for tick in sorted(demonstrated.tolist()):
        while waiting and waiting[-1] < tick - WINDOW_TICKS:
            waiting.pop()
        if waiting and waiting[-1] <= tick + WINDOW_TICKS:
            waiting.pop()
            matches += 1
    return matches


def step_scores(
    brain: BrainParameters, steps: Steps, held: np.ndarray, predicted: Predictions
) -> dict[str, Any]:
    """The `loss` on the `held` steps, and each discrete branch's `accuracy` and `baseline`.

    The baseline always chooses none or, outside MineRL, the commonest choice.
    """
    accuracy = {}
    baseline = {}
    table = table_of(brain)
    names = branch_names(brain)
    for branch, name in enumerate(names[: steps.actions.shape[-1]], start=continuous_size(brain)):
        usable = _could_use(steps, table, branch) if table else steps.real
        scored = held & usable
        if not scored.any():
            continue
        demonstrated = steps.actions[scored, branch].astype(int)
        usual = 0 if table else np.bincount(demonstrated).argmax()
        accuracy[name] = float(np.mean(predicted.likeliest[scored, branch] == demonstrated))
        baseline[name] = float(np.mean(demonstrated == usual))
    return {"loss": -float(predicted.log_prob[held].mean()), "accuracy": accuracy, "baseline": baseline}


def held_out_report(brain: BrainParameters, steps: Steps, split: Split, predict: Predict) -> dict[str, Any]:
    """As docs/reference/reports.md describes it. With nothing held out, it has only `never_chosen`."""
    report: dict[str, Any] = {}
    entries = np.flatnonzero(split.held.any(axis=1))
    if len(entries):
        part = steps.at(entries)
        held = split.held[entries]
        predicted = predict(entries)
        report = step_scores(brain, part, held, predicted)
        report["streams"] = [_describe(brain, steps, *each) for each in split.first_ticks.items()]
        table = table_of(brain)
        if table:
            once = held & part.first_offset
            report["item_actions"] = _item_scores(brain, steps, part, once, predicted.chosen)
            report["turns"] = _turn_scores(table, part, once, predicted.chosen)
    matched = {name for name, scores in report.get("item_actions", {}).items() if scores["matched"]}
    never = {name: count for name, count in _never_chosen(brain, steps, predict) if name not in matched}
    return report | {"never_chosen": never}


def _describe(brain: BrainParameters, steps: Steps, episode: int, first_tick: int) -> dict[str, Any]:
    if not steps.sources:
        return {"name": f"episode {episode}", "env": brain.brain_name}
    name, env_id, ticks, _ = steps.sources[episode]
    return {"name": name, "env": env_id, "first_tick": first_tick, "ticks": ticks - first_tick}


def _item_actions(brain: BrainParameters) -> Iterator[_ItemAction]:
    table = table_of(brain)
    if table is None:
        return
    for column, (verb, items) in enumerate(ITEM_ACTIONS.items()):
        for number, branch in enumerate(table.branches):
            for index, item in enumerate(items[1:], start=1):
                choices = np.flatnonzero(table.items[branch.rows, column] == index).tolist()
                if choices:
                    yield _ItemAction(verb, item, number, choices)


def _could_use(steps: Steps, table: ActionTable, branch: int) -> np.ndarray:
    """The steps whose task has any of the branch's keys. Every task has the buttons and the camera."""
    rows = table.branches[branch].rows
    if table.buttons[rows].any() or table.camera[rows].any():
        return steps.real
    verbs = compress(ITEM_ACTIONS, table.items[rows].max(axis=0))
    return np.any([_could_choose(steps, verb, "none") for verb in verbs], axis=0)


def _could_choose(steps: Steps, verb: str, item: str) -> np.ndarray:
    """A Treechop player cannot craft, so a mixed-in stream says nothing about crafting."""
    if not steps.sources:
        return steps.real
    offered = [item in get_task(source.env_id).item_actions.get(verb, ()) for source in steps.sources]
    return steps.real & np.array(offered)[steps.episode, None]


def _item_scores(
    brain: BrainParameters, everything: Steps, steps: Steps, scored: np.ndarray, chosen: np.ndarray
) -> dict[str, dict[str, Any]]:
    """The scores of each item action that any kept stream shows, or that the clone chooses."""
    found = {}
    for action in _item_actions(brain):
        possible = scored & _could_choose(steps, action.verb, action.item)
        scores = _match(steps, action.taken_in(steps.actions) & possible, action.taken_in(chosen) & possible)
        if scores["chosen"] or _demonstrated(everything, action).any():
            found[action.name] = scores
    return found


def _turn_scores(
    table: ActionTable, steps: Steps, scored: np.ndarray, chosen: np.ndarray
) -> dict[str, dict[str, Any]]:
    found = {}
    for direction, (axis, sign) in _TURNS.items():
        turns = np.sign(table.camera[:, axis]) == sign
        demonstrator_turns = turns[steps.actions + table.offsets].any(axis=-1)
        clone_turns = turns[chosen + table.offsets].any(axis=-1)
        found[direction] = _match(steps, demonstrator_turns & scored, clone_turns & scored)
    return found


def _match(steps: Steps, demonstrated: np.ndarray, chosen: np.ndarray) -> dict[str, Any]:
    # Episodes are laid end to end, more than a window apart, so that no pair spans two.
    episode_ticks = int(steps.tick.max()) + WINDOW_TICKS + 1
    ticks = steps.tick + steps.episode[:, None].astype(np.int64) * episode_ticks
    count = int(demonstrated.sum())
    tries = int(chosen.sum())
    matched = count_matches(ticks[demonstrated], ticks[chosen])
    return {
        "count": count,
        "chosen": tries,
        "matched": matched,
        "precision": matched / tries if tries else None,
        "recall": matched / count if count else None,
    }


def _demonstrated(steps: Steps, action: _ItemAction) -> np.ndarray:
    return action.taken_in(steps.actions) & steps.first_offset & steps.real


def _never_chosen(brain: BrainParameters, steps: Steps, predict: Predict) -> Iterator[tuple[str, int]]:
    """Each craft or smelt that the clone chooses on none of the steps that show it, and their number."""
    for action in _item_actions(brain):
        shown = _demonstrated(steps, action)
        entries = np.flatnonzero(shown.any(axis=1))
        if action.verb not in _MAKING or len(entries) == 0:
            continue
        parts = (entries[i : i + _ENTRIES_AT_ONCE] for i in range(0, len(entries), _ENTRIES_AT_ONCE))
        if not any(action.taken_in(predict(part).chosen[shown[part]]).any() for part in parts):
            yield action.name, int(shown.sum())
