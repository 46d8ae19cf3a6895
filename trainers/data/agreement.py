"""How well a clone's choices agree with the demonstrated ones. Nothing here imports TensorFlow."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from mlagents_wrapper.brain import BrainParameters, is_discrete, settings_of
from mlagents_wrapper.encoding.actions import branches, turn_degrees
from mlagents_wrapper.tasks import ITEM_ACTIONS, TASKS, TICKS_PER_SECOND, get_task
from trainers.data.held_out import Split
from trainers.data.minibatches import Steps

WINDOW_TICKS = TICKS_PER_SECOND
_MAKING = ("craft", "nearbyCraft", "nearbySmelt")
_TURNS = {"up": ("pitch", -1), "down": ("pitch", 1), "left": ("yaw", -1), "right": ("yaw", 1)}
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
    choice: int

    @property
    def name(self) -> str:
        return f"{self.verb} {self.item}"


def count_matches(demonstrated: np.ndarray, chosen: np.ndarray) -> int:
    """The most pairs of ticks, one from each, that lie within the window. No tick is in two pairs."""
    waiting, matches = sorted(chosen.tolist(), reverse=True), 0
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
    accuracy, baseline = {}, {}
    names = brain.vector_action_descriptions if is_discrete(brain) else []
    for branch, name in zip(range(steps.actions.shape[-1]), names, strict=False):
        if (scored := held & _could_choose(steps, name, "none")).any():
            demonstrated = steps.actions[scored, branch]
            usual = 0 if _choices(brain) else np.bincount(demonstrated).argmax()
            accuracy[name] = float(np.mean(predicted.likeliest[scored, branch] == demonstrated))
            baseline[name] = float(np.mean(demonstrated == usual))
    return {"loss": -float(predicted.log_prob[held].mean()), "accuracy": accuracy, "baseline": baseline}


def held_out_report(brain: BrainParameters, steps: Steps, split: Split, predict: Predict) -> dict[str, Any]:
    """As docs/held-out.md describes it. With nothing held out, it has only `never_chosen`."""
    report: dict[str, Any] = {}
    if len(entries := np.flatnonzero(split.held.any(axis=1))):
        part, held, predicted = steps.at(entries), split.held[entries], predict(entries)
        report = step_scores(brain, part, held, predicted)
        report["streams"] = [_describe(brain, steps, *each) for each in split.first_ticks.items()]
        if _choices(brain):
            once = held & part.first_offset
            report["item_actions"] = _item_scores(brain, steps, part, once, predicted.chosen)
            report["turns"] = _turn_scores(brain, part, once, predicted.chosen)
    matched = {name for name, scores in report.get("item_actions", {}).items() if scores["matched"]}
    never = {name: count for name, count in _never_chosen(brain, steps, predict) if name not in matched}
    return report | {"never_chosen": never}


def _describe(brain: BrainParameters, steps: Steps, episode: int, first_tick: int) -> dict[str, Any]:
    if not steps.sources:
        return {"name": f"episode {episode}", "env": brain.brain_name}
    name, env_id, ticks = steps.sources[episode]
    return {"name": name, "env": env_id, "first_tick": first_tick, "ticks": ticks - first_tick}


def _choices(brain: BrainParameters) -> dict[str, tuple[str, ...]]:
    """Empty unless the branches are the codec's. Another project's .demo file may name a MineRL task."""
    ours = branches(TASKS[brain.brain_name], settings_of(brain)) if brain.brain_name in TASKS else {}
    sizes = list(zip(brain.vector_action_descriptions, brain.vector_action_space_size, strict=False))
    return ours if sizes == [(name, len(choices)) for name, choices in ours.items()] else {}


def _item_actions(brain: BrainParameters) -> Iterator[_ItemAction]:
    for branch, (verb, items) in enumerate(_choices(brain).items()):
        if verb in ITEM_ACTIONS:
            yield from (_ItemAction(verb, items[i], branch, i) for i in range(1, len(items)))


def _could_choose(steps: Steps, verb: str, item: str) -> np.ndarray:
    """A Treechop player cannot craft, so a mixed-in stream says nothing about crafting."""
    if verb not in ITEM_ACTIONS or not steps.sources:
        return steps.real
    offered = [item in get_task(source.env_id).item_actions.get(verb, ()) for source in steps.sources]
    return steps.real & np.array(offered)[steps.episode, None]


def _item_scores(
    brain: BrainParameters, everything: Steps, steps: Steps, scored: np.ndarray, chosen: np.ndarray
) -> dict[str, dict[str, Any]]:
    """Of those that any kept stream shows, or the clone chooses."""
    found = {}
    for action in _item_actions(brain):
        possible = scored & _could_choose(steps, action.verb, action.item)
        taken = ((each[..., action.branch] == action.choice) & possible for each in (steps.actions, chosen))
        scores = _match(steps, *taken)
        if scores["chosen"] or _demonstrated(everything, action).any():
            found[action.name] = scores
    return found


def _turn_scores(
    brain: BrainParameters, steps: Steps, scored: np.ndarray, chosen: np.ndarray
) -> dict[str, dict[str, Any]]:
    signs, found = np.sign(turn_degrees(settings_of(brain))), {}
    for direction, (axis, sign) in _TURNS.items():
        branch = brain.vector_action_descriptions.index(axis)
        turned = ((signs[each[..., branch]] == sign) & scored for each in (steps.actions, chosen))
        found[direction] = _match(steps, *turned)
    return found


def _match(steps: Steps, demonstrated: np.ndarray, chosen: np.ndarray) -> dict[str, Any]:
    # Episodes are laid end to end, more than a window apart, so that no pair spans two.
    ticks = steps.tick + steps.episode[:, None].astype(np.int64) * (int(steps.tick.max()) + WINDOW_TICKS + 1)
    count, tries = int(demonstrated.sum()), int(chosen.sum())
    matched = count_matches(ticks[demonstrated], ticks[chosen])
    return {
        "count": count,
        "chosen": tries,
        "matched": matched,
        "precision": matched / tries if tries else None,
        "recall": matched / count if count else None,
    }


def _demonstrated(steps: Steps, action: _ItemAction) -> np.ndarray:
    return (steps.actions[..., action.branch] == action.choice) & steps.first_offset & steps.real


def _never_chosen(brain: BrainParameters, steps: Steps, predict: Predict) -> Iterator[tuple[str, int]]:
    """Each craft or smelt that the clone chooses on none of the steps that show it, and their number."""
    for action in _item_actions(brain):
        shown = _demonstrated(steps, action)
        if action.verb not in _MAKING or not len(entries := np.flatnonzero(shown.any(axis=1))):
            continue
        parts = (entries[i : i + _ENTRIES_AT_ONCE] for i in range(0, len(entries), _ENTRIES_AT_ONCE))
        if not any(action.choice in predict(part).chosen[shown[part], action.branch] for part in parts):
            yield action.name, int(shown.sum())
