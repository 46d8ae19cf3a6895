"""The mistakes that a user's own env can hold."""

from itertools import count
from pathlib import Path

import gymnasium
import numpy as np
import pytest

from mlagents_wrapper.support.errors import UserError
from mlagents_wrapper.workers.env_group import gymnasium_spec
from mlagents_wrapper.workers.env_pool import EnvPool
from mlagents_wrapper.workers.processes import InlineWorker, Worker
from tests.helpers.team_toys import Gifts

SEEN = np.zeros(2, np.float32)


class Plain(gymnasium.Env):
    observation_space, action_space = gymnasium.spaces.Box(0, 1, (2,)), gymnasium.spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        self.steps, self.world = 0, seed
        return SEEN, {}

    def step(self, action):
        self.steps += 1
        return SEEN, self.reward(), self.steps == 60, False, {}

    def reward(self):
        return np.ones(1)


class OldSpace:
    """As old gym's are, it is no gymnasium.Space."""


def toy(**parts):
    name = f"Users{next(NUMBERS)}-v0"
    gymnasium.register(name, type("Toy", (Plain,), parts))
    return name


def team(**parts):
    name = f"team{next(NUMBERS)}_parallel_env"
    globals()[name] = type("Toy", (Gifts,), parts)
    return f"{__name__}:{name}"


def scores(env_id, envs=1, episodes=4, worker=InlineWorker):
    finished = []
    with EnvPool(gymnasium_spec(env_id), envs, envs, start_worker=worker) as pool:
        pool.start(iter(range(episodes)))
        while turn := pool.receive():
            finished += turn.finished.values()
            pool.respond(turn, np.zeros((len(turn.info.agents), 1), int))
    return [episode.score for episode in finished]


def in_arrays(self, actions):
    seen, rewards, *rest = Gifts.step(self, actions)
    return seen, {name: np.array([reward]) for name, reward in rewards.items()}, *rest


NUMBERS = count()
BUGGY = toy(reward=lambda self: {}[self.world] if self.steps == 55 else 0)


def test_a_reward_in_an_array_of_one_counts():
    assert scores(toy()) == [60] * 4
    assert scores(team(step=in_arrays)) == scores(team())


@pytest.mark.parametrize(
    ("env_id", "message"),
    [
        (toy(reset=lambda self, **_: SEEN), "old gym's reset"),
        (toy(reset=lambda self: (SEEN, {})), "reset must take `seed=None"),
        (toy(step=lambda self, action: (SEEN, 0, False, {})), "old gym's step"),
        (toy(observation_space=OldSpace()), "OldSpace as a space. Make its spaces with gymnasium.spaces"),
        (toy(action_space=OldSpace()), "OldSpace as a space"),
        (toy(reward=lambda self: SEEN), "reward must be one number"),
        (toy(reward=lambda self: None), "reward must be one number, and is None"),
        (toy(reward=lambda self: np.nan), "reward must be one number, and is nan"),
        (toy(__init__=lambda self: 1 / 0), r"ZeroDivisionError at .*test_users_envs\.py:\d+"),
        (team(reset=lambda self, **_: Gifts.reset(self)[0]), "old gym's reset"),
        (team(step=lambda self, actions: Gifts.step(self, actions)[:4]), "old gym's step"),
        (team(action_space=lambda self, agent: OldSpace()), "OldSpace as a space"),
    ],
)
def test_what_cannot_pass_is_explained_in_one_line_and_never_retried(caplog, env_id, message):
    with pytest.raises(UserError, match=message) as error:
        scores(env_id)
    assert "\n" not in str(error.value) and not caplog.messages


@pytest.mark.parametrize(
    ("env_id", "envs", "worker"), [(BUGGY, 3, InlineWorker), (f"{__name__}:{BUGGY}", 1, Worker)]
)
def test_a_bug_stops_the_pool_when_it_strikes_again(caplog, env_id, envs, worker):
    with pytest.raises(UserError, match=rf"came again.* KeyError at .*{Path(__file__).name}:\d+"):
        scores(env_id, envs, worker=worker)
    assert len(caplog.messages) == 1


@pytest.mark.parametrize(("kind", "ticks"), [(RuntimeError, {5, 150}), (ConnectionError, {5, 6, 7})])
def test_a_rare_error_or_a_lost_connection_is_recovered_from(kind, ticks):
    played = count()

    def reward(self):
        if next(played) in ticks:
            raise kind
        return 1

    assert scores(toy(reward=reward)) == [60] * 4
