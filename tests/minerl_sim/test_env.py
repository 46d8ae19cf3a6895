import copy
import subprocess
import sys

import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env, data_equivalence

import minerl_sim
from mlagents_wrapper.support.errors import UserError
from tests.minerl_sim.sandbox import Sandbox


@pytest.fixture
def env():
    env = minerl_sim.make("MineRLObtainDiamond-v0")
    env.reset(seed=0)
    return env


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("env_id", ["MineRLObtainDiamond-v0", "MineRLNavigateDense-v0"])
def test_gymnasiums_checker_accepts_it(env_id):
    env = minerl_sim.make(env_id)
    check_env(env, skip_render_check=True)
    assert env.action_space.contains(env.action_space.noop())


def test_a_mistyped_key_and_an_unknown_option_get_one_warning_each(caplog):
    env = minerl_sim.make("MineRLTreechop-v0")
    for _ in range(2):
        env.reset(seed=0, options={"biome": "desert"})
        env.step({"foward": 1, "craft": "planks"})
    assert caplog.messages == [
        "reset takes inventory, depth and textures, and ignores 'biome'.",
        "The action 'foward' is ignored. The nearest is 'forward'.",
    ]


def test_importing_the_package_does_not_load_numba():
    subprocess.run(
        [sys.executable, "-c", "import sys, minerl_sim; assert 'numba' not in sys.modules"], check=True
    )


def test_an_unknown_task_is_refused_by_name():
    with pytest.raises(UserError, match="Pong-v0"):
        minerl_sim.make("Pong-v0")


def test_a_seed_fixes_the_episode_whether_or_not_it_is_drawn(env):
    env.action_space.seed(0)
    actions = [env.action_space.sample() for _ in range(100)]

    def last_observation(seed, step):
        env.reset(seed=seed)
        for action in actions:
            step(action)
        return env.step(actions[0])[0]

    drawn = last_observation(3, env.step)
    assert data_equivalence(drawn, last_observation(3, env.step_unseen), exact=True)
    assert not data_equivalence(drawn, last_observation(4, env.step_unseen), exact=True)


@pytest.mark.parametrize("step", ["step", "step_unseen"])
def test_observations_never_change_once_returned(step):
    env = Sandbox(log=2).env
    first = [getattr(env, step)({"craft": craft})[0] for craft in ("planks", "none", "none")][-1]
    kept = copy.deepcopy(first)
    second = [getattr(env, step)({"craft": "planks", "camera": (30, 30)})[0] for _ in range(3)][-1]
    assert data_equivalence(first, kept, exact=True)
    assert (first["inventory"]["planks"], second["inventory"]["planks"]) == (4, 8)


def test_the_held_item_is_reported_as_minerl_does():
    env = Sandbox(log=1, stone_pickaxe=1).env
    env.step({"craft": "planks"})
    for equip, name, most in (
        ("none", "other", -1),
        ("stone_pickaxe", "stone_pickaxe", 131),
        ("air", "air", 0),
    ):
        observation = [env.step({"equip": each})[0] for each in (equip, "none", "none")][-1]
        assert observation["equipped_items"]["mainhand"] == {"damage": 0, "maxDamage": most, "type": name}
        assert env.observation_space.contains(observation)


def test_a_missing_button_stays_held():
    box = Sandbox()
    box.env.step({"forward": 1})
    for _ in range(20):
        box.env.step_unseen({})
    assert box.position[2] > 4


@pytest.mark.parametrize(
    ("key", "value"), [("craft", "sword"), ("equip", 3), ("camera", [np.nan, 0]), ("camera", [1, 2, 3])]
)
def test_a_bad_action_is_named(env, key, value):
    with pytest.raises(UserError, match=key):
        env.step({key: value})


def test_the_limit_truncates_and_draws_the_last_frame(env):
    steps = [env.step_unseen({"camera": (0, 0.01)}) for _ in range(18000)]
    assert [step[2:] for step in steps[-2:]] == [(False, False, {}), (False, True, {})]
    assert steps[-2][0]["pov"] is steps[0][0]["pov"]
    assert not np.array_equal(steps[-1][0]["pov"], steps[0][0]["pov"])
    with pytest.raises(RuntimeError, match="reset"):
        env.step({})
