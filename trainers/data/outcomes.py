"""What followed a step, for a user's trainer or auxiliary loss. Play and demonstrations both give it."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from mlagents_wrapper.brain import FieldSpec
from mlagents_wrapper.support.errors import UserError
from trainers.data.buffer import AgentBuffer
from trainers.data.returns import gae

NEXT = "next_"
RETURNS = "discounted_returns"


def spelt_out(keys: Iterable[str], observed: Iterable[str]) -> list[str]:
    """`next_observation` stands for a key for each part of the observation."""
    spelt = []
    for key in keys:
        if key == "next_observation":
            spelt += [NEXT + part for part in observed if part != "memory"]
        else:
            spelt.append(key)
    return spelt


def outcome_layout(keys: Iterable[str], observed: Mapping[str, FieldSpec]) -> dict[str, FieldSpec]:
    offered = dict.fromkeys(("rewards", "done", RETURNS), FieldSpec((), np.float32))
    offered |= {NEXT + key: spec for key, spec in observed.items() if key != "memory"}
    layout = {}
    for key in spelt_out(keys, observed):
        if key not in offered:
            raise UserError(f"There is no outcome {key!r}. Ask for {', '.join(offered)} or next_observation.")
        layout[key] = offered[key]
    return layout


def discounted_returns(rewards: np.ndarray, is_last: np.ndarray, gamma: float) -> np.ndarray:
    """With no critic, the advantage is the discounted sum of the rewards up to the last step."""
    nothing = np.zeros_like(rewards)
    return gae(rewards, nothing, nothing, is_last, gamma, lambd=1)


def next_observations(batch: Mapping[str, Any]) -> dict[str, Any]:
    """The same arrays, under the keys that a network reads."""
    return {key.removeprefix(NEXT): values for key, values in batch.items() if key.startswith(NEXT)}


def is_derived(key: str) -> bool:
    """Whether it is worked out from the order of a Buffer's rows."""
    return key in ("done", RETURNS) or key.startswith(NEXT)


class RecordedOutcomes:
    """Of demonstrations in order. Nothing follows a run's last step, so it is `done`, and its own next."""

    def __init__(
        self, fields: AgentBuffer, layout: Mapping[str, FieldSpec], begins: np.ndarray, gamma: float
    ) -> None:
        """`begins` marks the entries that begin a run. An entry is a step, or a sequence padded in front."""
        self._fields = fields
        self._layout = layout
        self._ends = np.append(begins[1:], True)
        rewards = fields["rewards"][:].reshape(len(begins), -1)
        done = np.zeros(rewards.shape, bool)
        done[:, -1] = self._ends
        returns = discounted_returns(rewards.ravel(), done.ravel(), gamma)
        self._numbers = {"done": done, RETURNS: returns.reshape(rewards.shape)}

    def take(self, entries: np.ndarray) -> dict[str, np.ndarray]:
        batch = {}
        for key, (shape, dtype) in self._layout.items():
            rows = self._numbers[key][entries] if key in self._numbers else self._next(key, entries, shape)
            steps = self._numbers["done"].shape[1] * len(entries)
            batch[key] = rows.reshape(steps, *shape).astype(dtype)
        return batch

    def _next(self, key: str, entries: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
        field = self._fields[key.removeprefix(NEXT)]
        sequences = len(entries), self._numbers["done"].shape[1], *shape
        ends = self._ends[entries]
        own = field.take(entries).reshape(sequences)
        after = field.take(np.where(ends, entries, entries + 1)).reshape(sequences)[:, :1]
        after[ends] = own[ends, -1:]
        return np.concatenate([own[:, 1:], after], axis=1)
