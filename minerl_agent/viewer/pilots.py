"""Who plays while the person watches: a model or the teacher, a tick at a time."""

from collections import deque
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from minerl_agent.recording.styles import HUMAN
from mlagents_wrapper.brain import settings_of
from mlagents_wrapper.encoding.action_table import action_table
from mlagents_wrapper.encoding.actions import decode_actions, encode_actions
from mlagents_wrapper.encoding.ticks import actions_from_dicts, actions_to_dicts
from mlagents_wrapper.tasks import get_task
from mlagents_wrapper.wrapper import MineRLToMLAgentWrapper

if TYPE_CHECKING:
    from minerl_sim.env import WorldEnv
    from minerl_sim.teacher import Teacher
    from trainers.policy import Policy

Action = dict[str, Any]
_observe = MineRLToMLAgentWrapper.create_brain_info


class BranchOdds(NamedTuple):
    name: str
    probabilities: np.ndarray
    chosen: int
    choice: str


class TeacherPilot:
    name = "The scripted teacher"
    ticks_to_decision = 1

    def __init__(self, style: str) -> None:
        self._style = style

    def begin(self, env: "WorldEnv", world: int, observation: Any) -> None:
        self._env = env
        self._world = world
        self._teacher: Teacher | None = None
        if self._style == HUMAN:
            env.lift_time_limit()

    def act(self) -> Action | None:
        """None once it has given up."""
        if self._teacher is None:
            from minerl_sim.teacher import Teacher  # numba is slow to import

            self._teacher = Teacher(self._env, self._world, self._style)
            seen = self._teacher.perception
            seen.last_gain = seen.now  # its patience starts here
        return self._teacher.act()

    def observe(self, action: Action, observation: Any, own: bool) -> None:
        if not own:  # its script and map are now out of date, so it starts afresh
            self._teacher = None

    def odds(self) -> list[BranchOdds]:
        return []


class ModelPilot:
    """It sees every tick, also the person's, so its state and memory are right when it gets control back."""

    name = "The model"

    def __init__(self, policy: "Policy") -> None:
        self._policy = policy
        self._brain = policy.brain
        self._task = get_task(self._brain.brain_name)
        self._settings = settings_of(self._brain)

    @property
    def ticks_to_decision(self) -> int:
        return len(self._planned) or self._settings.frame_skip

    def begin(self, env: "WorldEnv", world: int, observation: Any) -> None:
        self._rng = np.random.default_rng(world)
        self._policy.reset_memories()
        self._memory: np.ndarray | None = None
        self._latest = _observe(observation, 0, self._brain)
        self._decision = self._latest.previous_vector_actions
        self._persons: list[Action] = []
        self._decide()

    def act(self) -> Action | None:
        if not self._planned:
            self._decide()
        return self._planned.popleft()

    def observe(self, action: Action, observation: Any, own: bool) -> None:
        self._latest = _observe(observation, 0, self._brain, action=action, previous=self._latest)
        if not own:
            self._planned.clear()
            self._persons.append(action)
        if not self._planned and (own or len(self._persons) == self._settings.frame_skip):
            self._decide()

    def _decide(self) -> None:
        if self._persons:  # its previous action is what was played, and not what it proposed
            played = actions_from_dicts(self._persons)
            self._decision = encode_actions(played, self._task, self._settings).actions[-1:]
            self._persons.clear()
        # The memory travels with the input, so that `odds` can ask about this decision after it is made.
        self._seen = replace(self._latest, previous_vector_actions=self._decision, memories=self._memory)
        self._decision, self._memory, *_ = self._policy.get_action(self._seen, self._rng)
        ticks = decode_actions(self._decision, self._task, self._settings)
        self._planned = deque(actions_to_dicts(ticks, self._task))
        self._odds: list[BranchOdds] = []

    def odds(self) -> list[BranchOdds]:
        """The probabilities behind the latest decision. Turns are sorted by angle."""
        if not self._odds:
            given = self._policy.action_probabilities(self._seen, self._decision)
            table = action_table(self._task.env_id, self._settings)
            for branch, chosen in zip(table.branches, self._decision[0].tolist(), strict=True):
                order = np.argsort(table.camera[branch.rows].sum(axis=1), kind="stable").tolist()
                shares = given[branch.name][0, order]
                self._odds.append(
                    BranchOdds(branch.name, shares, order.index(chosen), branch.choices[chosen])
                )
        return self._odds


Pilot = TeacherPilot | ModelPilot
