"""A forecast of all the reward that an episode has left, with no discount, refitted to all play so far.

A discounted reward pays for hurrying, even into a dead end. The forecast falls as the dead end nears.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from trainers.data.returns import gae
from trainers.data.rollout import Rollout
from trainers.networks.layers import Batch, Stack, dense, mlp, named_weights
from trainers.runtime.backend import tf
from trainers.runtime.compiled import compiled
from trainers.runtime.optimizer import Adam
from trainers.trainer import Trainer

_STRIDE = 8  # decisions between the states that are kept
_LAMBDA = 0.985  # for each stride
_UNITS = 128
_BATCH = 512
_RATE = 1e-3
_DROPOUT = 0.1  # or it learns each episode by its inventory
_SWEEPS = 2
_DECISIONS_PER_STEP = 1000  # of the newest rollout, for each gradient step of a sweep


class _Trajectory(NamedTuple):
    states: np.ndarray
    """With the one after its last step."""
    rewards: np.ndarray
    """Between each state and the next."""
    ends_episode: bool


class Forecast:
    """It reads only some `columns` of the vector. Checkpoints keep its weights, and not the play."""

    def __init__(self, trainer: Trainer, name: str, columns: slice) -> None:
        self._columns = columns
        self._rng = trainer.rng
        self._trajectories: list[_Trajectory] = []
        self._network = Stack([mlp("hidden", _UNITS, 2, self._rng), dense("total", 1, self._rng, gain=0.1)])
        self._network(tf.zeros((2, trainer.policy.network.layout["vector_obs"].shape[0]))[:, columns])
        weights = named_weights(self._network)
        self._optimizer = Adam(weights, max_gradient_norm=1)
        trainer.keep_in_checkpoints(name, weights | self._optimizer.state())
        self._predict = compiled(lambda batch: {"totals": self._totals(batch["states"])})
        self._train = compiled(self._gradient_step)

    def changes(self, rollout: Rollout) -> np.ndarray:
        """How far each step raised the forecast, which is 0 after a terminal state."""
        before = self._of(rollout["vector_obs"][:, self._columns])
        after = np.roll(before, -1)
        after[rollout.is_last] = self._of(rollout.ends["vector_obs"][:][:, self._columns])
        after[rollout.is_terminal] = 0
        return after - before

    def fit(self, rollout: Rollout, rewards: np.ndarray) -> None:
        self._keep(rollout, rewards)
        states = np.concatenate([trajectory.states[:-1] for trajectory in self._trajectories])
        for _ in range(_SWEEPS):
            returns = np.concatenate([self._returns(trajectory) for trajectory in self._trajectories])
            for _ in range(max(rollout.steps // _DECISIONS_PER_STEP, 1)):
                rows = self._rng.integers(len(states), size=_BATCH)
                kept = self._rng.random((_BATCH, states.shape[1]), np.float32) >= _DROPOUT
                self._train(
                    {"states": states[rows] * (kept / np.float32(1 - _DROPOUT)), "returns": returns[rows]}
                )

    def _keep(self, rollout: Rollout, rewards: np.ndarray) -> None:
        vectors = rollout["vector_obs"]
        last_vectors = rollout.ends["vector_obs"][:]
        ends_episode = rollout.ends["ends_episode"][:]
        for i, (start, stop) in enumerate(pairwise([0, *rollout.ends["stop"][:]])):
            states = np.vstack([vectors[start:stop:_STRIDE], last_vectors[i]])[:, self._columns]
            sums = np.add.reduceat(rewards[start:stop], np.arange(0, stop - start, _STRIDE))
            self._trajectories.append(_Trajectory(states.astype(np.float16), sums, ends_episode[i]))

    def _returns(self, trajectory: _Trajectory) -> np.ndarray:
        totals = self._of(trajectory.states)
        if trajectory.ends_episode:
            totals[-1] = 0
        is_last = np.zeros(len(trajectory.rewards), bool)  # `gae` needs no mark on the last of all
        return totals[:-1] + gae(trajectory.rewards, totals[:-1], totals[1:], is_last, 1, _LAMBDA)

    def _of(self, states: np.ndarray) -> np.ndarray:
        return self._predict({"states": states.astype(np.float32)})["totals"]

    def _totals(self, states: tf.Tensor) -> tf.Tensor:
        return self._network(states)[:, 0]

    def _gradient_step(self, batch: Batch) -> dict[str, tf.Tensor]:
        with tf.GradientTape() as tape:
            loss = tf.reduce_mean(tf.square(self._totals(batch["states"]) - batch["returns"]))
        self._optimizer.step(tape.gradient(loss, self._optimizer.trained), _RATE, loss)
        return {}
